// Moves what depends only on weights into nested graphs, which run once instead of in every call.
// The one output of a nested graph defines a new weight.
//
//   %w = braze.constant dense_resource<w>        braze.graph {
//   %t = braze.reindex %w [d1, d0]         =>      %w = braze.constant dense_resource<w>
//   %y = braze.add %x, %t                          %t = braze.reindex %w [d1, d0]
//                                                  braze.output "from_9c2e" %t
//                                                }
//                                                %t = braze.constant dense_resource<from_9c2e>
//                                                %y = braze.add %x, %t
//
// Expects only primitives. By then half floats are widened and multiply-adds are contracted, so
// storing a value and loading it again cannot change its bits.
//
// A value is named by a hash of its nested graph. So every signature of a function gives the same
// name to the same value, and they can share it.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/xxhash.h>
#include <mlir/IR/IRMapping.h>

#include "ir/analysis/structure.h"
#include "ir/dialect/combiners.h"
#include "ir/dialect/symbols.h"
#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"
#include "ir/index/domain.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"
#include "passes/weights/compressed_weights.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// A hoisted value has at most this many times the elements of the weights that it is made from.
/// That admits padding, but not a broadcast, which is cheaper to repeat than to read.
constexpr std::int64_t most_element_growth = 2;
/// A value of over this many bytes does not stay in cache, so calls are bound by reading it, and
/// each copy of it counts. It is stored only if it is no larger than its weights and calls read all
/// of it.
constexpr std::int64_t most_small_bytes = 256 << 10;
/// The most that a tensor of the runtime can have.
constexpr std::size_t most_axes = 12;

struct Amount {
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
};

Amount size_of(Value tensor) {
  const std::int64_t elements = ir::element_count(tensor).example();
  return {elements, elements * ir::element_bytes(tensor.getType())};
}
Amount operator+(Amount a, Amount b) { return {a.elements + b.elements, a.bytes + b.bytes}; }
Amount min(Amount a, Amount b) {
  return {std::min(a.elements, b.elements), std::min(a.bytes, b.bytes)};
}
Amount max(Amount a, Amount b) {
  return {std::max(a.elements, b.elements), std::max(a.bytes, b.bytes)};
}

bool is_weight(mlir::Operation* op) {
  auto constant = llvm::dyn_cast<ir::ConstantOp>(op);
  return constant && ir::weight_name(constant);
}

bool unpacks(mlir::Operation* op) { return op->hasAttr(unpacks_attribute); }

/// Whether `view` has as many elements as its source, in another order.
bool reorders(ir::ReindexOp view) {
  const auto shape = ir::shape_of(view);
  if (size_of(view).elements != size_of(view.getSource()).elements) return false;
  const ir::Domain domain(shape);
  return domain.simplify(ir::linearize(view.getMap(), ir::shape_of(view.getSource()))) !=
         domain.simplify(ir::linearize(ir::identity_coordinates(shape.size()), shape));
}

/// Whether a kernel reads the result of `op` faster from memory than through `op`.
bool saves_work(mlir::Operation* op) {
  if (auto view = llvm::dyn_cast<ir::ReindexOp>(op)) return reorders(view);
  if (auto cast = llvm::dyn_cast<ir::CastOp>(op)) {
    return size_of(cast).bytes <= size_of(cast.getX()).bytes;
  }
  return op->getNumOperands() > 0;
}

/// Whether `op` joins one tensor with a number. The number may follow from a shape, as a mean's
/// count does, and each signature would then store its own result.
bool applies_a_number(mlir::Operation* op) {
  return llvm::isa<ir::Elementwise>(op) && op->getNumOperands() == 2 &&
         llvm::any_of(op->getOperands(), [](Value x) { return size_of(x).elements == 1; });
}

/// Finds the values that could be computed before any call, and which of them are worth storing.
class WeightAnalysis {
 public:
  WeightAnalysis(ir::GraphOp graph, bool sums_like_host) : sums_like_host_(sums_like_host) {
    for (mlir::Operation& op : *graph.getBody()) {
      if (is_weight(&op)) all_weights_ = all_weights_ + size_of(op.getResult(0));
      if (is_selection(&op)) selected_[op.getOperand(0)] += size_of(op.getResult(0)).elements;
    }
    for (mlir::Operation& op : *graph.getBody()) {
      if (!can_run_early(&op)) continue;
      for (const Value result : op.getResults()) {
        sources_.insert({result, min(size_of(result), source_of(&op))});
      }
    }
  }

  bool reads_weights(Value value) const { return sources_.lookup(value).elements > 0; }

  bool should_hoist(Value value, bool is_read_whole) const {
    if (!reads_weights(value) || ir::shape_of(value).size() > most_axes) return false;
    if (is_packed(value) || llvm::any_of(value.getUsers(), unpacks))
      return !is_weight(value.getDefiningOp());
    if (!saves_work(value.getDefiningOp())) return false;
    const Amount size = size_of(value);
    const Amount source = sources_.lookup(value);
    if (size.elements > most_element_growth * source.elements) return false;
    return size.bytes <= most_small_bytes || (size.bytes <= source.bytes && is_read_whole &&
                                              !applies_a_number(value.getDefiningOp()));
  }

 private:
  bool can_run_early(mlir::Operation* op) const {
    // A scatter has no value apart from the caller's memory, and a fault must come from a call.
    if (!mlir::isPure(op) || llvm::isa<ir::ScatterOp>(op)) return false;
    if (ir::has_symbols(op) || unpacks(op)) return false;
    if (auto gather = llvm::dyn_cast<ir::GatherOp>(op); gather && gather.getFault()) return false;
    // Whether a value can run early depends on which numbers are symbols, and its bits must not.
    if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
        reduce && !sums_like_host_ && !is_unrolled(reduce) &&
        ir::depends_on_order(reduce.getCombiner(), ir::element_of(reduce)))
      return false;
    // Only its own target knows how a contraction was packed.
    if (llvm::isa<ir::ContractOp>(op) && !sums_like_host_ &&
        !llvm::cast<ir::ContractOp>(op).getSummed().empty())
      return false;
    // A part of a weight, such as the first rows of a table of positions, tends to follow the
    // arguments' shapes, so each signature would store its own. The parts of a split add up to the
    // whole, and rarely do.
    if (is_selection(op) && reads_weights(op->getOperand(0)) &&
        selected_.lookup(op->getOperand(0)) < size_of(op->getOperand(0)).elements) {
      return false;
    }
    return llvm::all_of(op->getOperands(), [&](Value x) { return sources_.contains(x); });
  }

  Amount source_of(mlir::Operation* op) const {
    if (is_weight(op)) return size_of(op->getResult(0));
    Amount source;
    for (const Value operand : op->getOperands()) {
      const Amount part = sources_.lookup(operand);
      source = llvm::isa<ir::ConcatOp>(op) ? min(source + part, all_weights_) : max(source, part);
    }
    return source;
  }

  /// For each value that needs no argument, how much weight data it carries. That is zero for one
  /// made only of numbers and coordinates, and never more than the value's own size.
  llvm::DenseMap<Value, Amount> sources_;
  /// For each value, the total number of elements that selections take from it.
  llvm::DenseMap<Value, std::int64_t> selected_;
  Amount all_weights_;
  bool sums_like_host_;
};

/// The values to hoist, each after its operands. The walk goes from users to producers, so it picks
/// the last value of each chain that is worth storing.
llvm::SmallVector<Value> choose_values(ir::GraphOp graph, bool sums_like_host) {
  const WeightAnalysis analysis(graph, sums_like_host);
  // For each value that calls need, whether they read all of it.
  llvm::DenseMap<Value, bool> needed;
  llvm::SmallVector<Value> hoisted;
  for (mlir::Operation& op : llvm::reverse(*graph.getBody())) {
    bool is_read_whole = true;
    if (op.getNumResults() == 1) {
      const auto need = needed.find(op.getResult(0));
      if (need == needed.end()) continue;
      is_read_whole = need->second;
      if (analysis.should_hoist(op.getResult(0), is_read_whole)) {
        hoisted.push_back(op.getResult(0));
        continue;
      }
    }
    for (const Value operand : op.getOperands())
      needed[operand] |= is_read_whole && !is_selection(&op);
  }
  return llvm::to_vector(llvm::reverse(hoisted));
}

/// Clones `value` and all that it depends on. The order is depth first, since the outer graph's
/// order may depend on its other operations.
void clone_with_operands(mlir::OpBuilder& builder, Value value, mlir::IRMapping& clones) {
  llvm::SmallVector<Value> stack = {value};
  while (!stack.empty()) {
    const Value top = stack.back();
    const std::size_t depth = stack.size();
    if (!clones.contains(top)) {
      for (const Value operand : llvm::reverse(top.getDefiningOp()->getOperands())) {
        if (!clones.contains(operand)) stack.push_back(operand);
      }
      if (stack.size() > depth) continue;
      builder.clone(*top.getDefiningOp(), clones);
    }
    stack.pop_back();
  }
}

void hoist_weights(ir::GraphOp graph, bool sums_like_host) {
  if (llvm::none_of(llvm::make_pointer_range(*graph.getBody()), is_weight)) return;
  auto outer = mlir::OpBuilder::atBlockBegin(graph.getBody());
  ir::Spellings spellings;
  for (Value value : choose_values(graph, sums_like_host)) {
    auto nested = ir::GraphOp::create(outer, value.getLoc(), graph.getVersion());
    auto inner = mlir::OpBuilder::atBlockBegin(&nested.getRegion().emplaceBlock());
    mlir::IRMapping clones;
    clone_with_operands(inner, value, clones);
    auto output = ir::OutputOp::create(inner, value.getLoc(), inner.getStringAttr(""),
                                       clones.lookup(value), /*layout=*/nullptr);
    const llvm::XXH128_hash_t hash =
        llvm::xxh3_128bits(llvm::arrayRefFromStringRef(portable_structure_of(nested, spellings)));
    const std::string name = llvm::formatv("from_{0:x-16}{1:x-16}", hash.high64, hash.low64);
    output.setName(name);
    const auto type = llvm::cast<mlir::RankedTensorType>(value.getType());
    value.replaceAllUsesWith(
        ir::ConstantOp::create(outer, value.getLoc(), ir::weight_reference(type, name)));
  }
  erase_unused(graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_hoist_weights(bool sums_like_host) {
  return make_graph_pass("braze-hoist-weights", "Compute what depends only on weights once",
                         [=](ir::GraphOp graph) { hoist_weights(graph, sums_like_host); });
}

}  // namespace braze::passes
