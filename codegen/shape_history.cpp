#include "codegen/shape_history.h"

#include "ir/stages.h"

namespace braze::codegen {
namespace {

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

Variation ShapeHistory::observe(ir::KernelOp kernel, std::size_t position) {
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
  if (record.first.size() != numbers.size()) {
    record = {llvm::map_to_vector<0>(numbers, std::mem_fn(&Number::value)),
              llvm::BitVector(numbers.size())};
  }
  Variation variation;
  for (const auto [i, number] : llvm::enumerate(numbers)) {
    if (number.value != record.first[i] || ((presumed_ >> (i % 64)) & 1) != 0) record.varies.set(i);
    if (!record.varies[i]) continue;
    if (llvm::isa<ir::StageOp>(number.op)) {
      variation.extents.insert({number.op, number.variable});
    } else {
      variation.constants.insert(number.op);
    }
  }
  return variation;
}

}  // namespace braze::codegen
