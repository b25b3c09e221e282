#include "codegen/shape_history.h"

#include "ir/analysis/stages.h"

namespace braze::codegen {
namespace {

/// The history starts afresh after this many kinds of kernel, which bounds its memory.
constexpr std::size_t most_records = 4096;

/// An extent or a constant, and where it is.
struct Number {
  std::int64_t value;
  mlir::Operation* op;
  unsigned variable = 0;
};

/// Knowing that a float bound is not NaN changes which of two zeros a maximum gives.
bool may_vary(ir::ConstantOp constant) {
  const bool bounds =
      llvm::any_of(constant->getUsers(), llvm::IsaPred<ir::MaximumOp, ir::MinimumOp>);
  return !constant.getType().isInteger(1) && !(bounds && constant.getType().isFloat());
}

}  // namespace

std::int64_t bits_of(mlir::TypedAttr number) {
  const auto real = llvm::dyn_cast<mlir::FloatAttr>(number);
  return (real ? real.getValue().bitcastToAPInt()
               : llvm::cast<mlir::IntegerAttr>(number).getValue())
      .getSExtValue();
}

llvm::DenseSet<mlir::Operation*> distinguishing_constants(ir::GraphOp graph) {
  if (llvm::hasSingleElement(graph.getOps<ir::KernelOp>())) return {};
  // Kernels with the same operations and shapes, each as the list of its constants.
  std::map<std::size_t, llvm::SmallVector<llvm::SmallVector<ir::ConstantOp, 0>, 1>> families;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    llvm::SmallVector<ir::ConstantOp, 0> constants;
    llvm::hash_code kind = 0;
    kernel.walk([&](mlir::Operation* op) {
      auto constant = llvm::dyn_cast<ir::ConstantOp>(op);
      if (constant && constant.getType().isFloat() && may_vary(constant))
        constants.push_back(constant);
      kind = llvm::hash_combine(kind, op->getName(), constants.size());
      if (auto stage = llvm::dyn_cast<ir::StageOp>(op))
        kind = llvm::hash_combine(kind, stage.getShapeAttr());
    });
    families[kind].push_back(std::move(constants));
  }

  llvm::DenseSet<mlir::Operation*> distinguishing;
  for (auto& [kind, kernels] : families) {
    for (const std::size_t i : llvm::seq(kernels.front().size())) {
      const auto ith = llvm::map_to_vector(kernels, [&](auto& constants) { return constants[i]; });
      const auto differs = [&](ir::ConstantOp constant) {
        return constant.getValue() != ir::ConstantOp(ith.front()).getValue();
      };
      if (llvm::any_of(ith, differs)) distinguishing.insert(ith.begin(), ith.end());
    }
  }
  return distinguishing;
}

bool ShapeHistory::Record::add(llvm::ArrayRef<std::int64_t> numbers) {
  const bool is_new = first.size() != numbers.size();
  if (is_new) *this = {llvm::to_vector<0>(numbers), llvm::BitVector(numbers.size())};
  for (const auto [i, number] : llvm::enumerate(numbers)) {
    if (number != first[i]) varies.set(i);
  }
  return is_new;
}

llvm::SmallVector<std::int64_t> ShapeHistory::observe(ir::GraphOp graph) {
  llvm::SmallVector<std::int64_t> extents;
  for (auto input : graph.getOps<ir::InputOp>()) llvm::append_range(extents, ir::shape_of(input));
  const std::lock_guard lock(mutex_);
  inputs_.add(extents);
  return llvm::map_to_vector(inputs_.varies.set_bits(), [&](unsigned i) { return extents[i]; });
}

Variation ShapeHistory::observe(ir::KernelOp kernel, std::size_t position,
                                llvm::ArrayRef<std::int64_t> likely) {
  llvm::SmallVector<Number> numbers;
  llvm::hash_code structure = position;
  kernel.walk([&](mlir::Operation* op) {
    if (auto stage = llvm::dyn_cast<ir::StageOp>(op)) {
      const ir::Domain domain = ir::domain_of(stage);
      for (const unsigned variable : llvm::seq(domain.variable_count())) {
        numbers.push_back({domain.range(ir::IndexExpr::variable(variable)).size(), op, variable});
      }
    } else if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) {
      if (may_vary(constant)) numbers.push_back({bits_of(constant.getValue()), op});
    }
    structure = llvm::hash_combine(structure, op->getName().getStringRef(), numbers.size());
  });

  const std::lock_guard lock(mutex_);
  if (records_.size() == most_records) records_.clear();
  Record& record = records_[structure];
  const bool is_new = record.add(llvm::map_to_vector(numbers, std::mem_fn(&Number::value)));
  Variation variation;
  for (const auto [i, number] : llvm::enumerate(numbers)) {
    const bool is_likely = is_new && llvm::isa<ir::StageOp>(number.op) && number.value > 1 &&
                           llvm::is_contained(likely, number.value);
    if (!record.varies[i] && !is_likely && ((presumed_ >> (i % 64)) & 1) == 0) continue;
    if (llvm::isa<ir::StageOp>(number.op)) {
      variation.extents.insert({number.op, number.variable});
    } else {
      variation.constants.insert(number.op);
    }
  }
  return variation;
}

}  // namespace braze::codegen
