// Where many planes are gathered by the same indices, as the channels of a warped image are, stores
// them with the planes innermost. One index then fetches whole vectors, and not one lane. The
// arithmetic on those vectors keeps that layout, and its result is transposed back.
//
//                                              %0 = reindex %x [d0, d1] {braze.innermost = 0}
//   %g = gather %x [d0, d2] by %i         =>   %g = gather %0 [d0, d2] by %i
//   %y = mul %g, %w                            %1 = mul %g, %w
//                                              %y = reindex %1 [d0, d1] {braze.innermost = 0}
//
// Only layouts change, and the order of each sum is fixed already, so no bit of a result does.

#include "ir/dialect/tensor_builder.h"
#include "passes/contractions.h"
#include "passes/graph_pass.h"
#include "passes/lower/arrange_product.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

constexpr std::int64_t least_planes = 8;
constexpr std::int64_t least_indices = 16;
/// A shorter row fits a few registers, whose lanes the indices then permute.
constexpr std::int64_t least_row = 33;
/// The source may have this many times the elements that are gathered, or transposing it is a loss.
constexpr std::int64_t most_unread = 2;

/// An axis, counted from the last, so that it is the same in the operands of a broadcast.
using AxisFromEnd = std::size_t;

bool varies_along(Value tensor, AxisFromEnd axis) {
  const ir::Sizes shape = ir::shape_of(tensor);
  return axis < shape.size() && !shape[shape.size() - 1 - axis].is(1);
}

/// An axis of the result of a gather, and the axis of its source that it runs along.
struct Planes {
  AxisFromEnd in_result;
  AxisFromEnd in_source;
};

/// The planes of `op`, if its indices vary along its rows and choose among the columns of each.
std::optional<Planes> planes_of(ir::GatherOp op) {
  const ir::Sizes shape = ir::shape_of(op);
  const auto map = llvm::to_vector(llvm::reverse(op.getMap()));
  if (!varies_along(op.getIndices(), 0) || map.empty() || !map.front().depends_on(shape.size()))
    return std::nullopt;
  for (const AxisFromEnd axis : llvm::seq<std::size_t>(1, shape.size())) {
    const unsigned variable = shape.size() - 1 - axis;
    const auto* place = llvm::find(map, ir::IndexExpr::variable(variable));
    if (place != map.end() && !varies_along(op.getIndices(), axis) &&
        assume_at_most(least_planes, shape[variable]) &&
        assume_at_most(least_indices, shape.back()) && assume_at_most(least_row, op.getExtent()) &&
        assume_at_most(ir::element_count(op.getSource()), ir::element_count(op) * most_unread))
      return Planes{axis, static_cast<AxisFromEnd>(place - map.begin())};
  }
  return std::nullopt;
}

/// A copy of `tensor` that is stored with `axis` innermost.
Value stored_with(Value tensor, AxisFromEnd axis) {
  ir::TensorBuilder builder(tensor.getLoc(), tensor.getDefiningOp()->getNextNode());
  const ir::Sizes shape = ir::shape_of(tensor);
  const Value copy = builder.reindex(tensor, shape, ir::identity_coordinates(shape.size()));
  copy.getDefiningOp()->setAttr(innermost_attribute,
                                builder.getI64IntegerAttr(shape.size() - 1 - axis));
  return copy;
}

class Transposer {
 public:
  void run(ir::GraphOp graph) {
    Constants constants;
    for (mlir::Operation& op : *graph.getBody()) {
      constants.add(op);
      auto gather = llvm::dyn_cast<ir::GatherOp>(op);
      // Indices that come from no argument are mostly those of a resize, and so near each other.
      if (gather && !constants.contains(gather.getIndices())) try_to_transpose(gather);
      if (const std::optional<AxisFromEnd> axis = inherited_planes(&op))
        planes_[op.getResult(0)] = *axis;
    }
    for (const auto& [tensor, axis] : planes_) transpose_back(tensor, axis);
  }

 private:
  void try_to_transpose(ir::GatherOp op) {
    const std::optional<Planes> planes = planes_of(op);
    if (!planes) return;
    op.getSourceMutable().assign(stored_with(op.getSource(), planes->in_source));
    planes_[op] = planes->in_result;
  }

  /// The planes of the result of `op`, if it can run with lanes across those of its operands.
  std::optional<AxisFromEnd> inherited_planes(mlir::Operation* op) const {
    const auto first =
        llvm::find_if(op->getOperands(), [&](Value operand) { return planes_.contains(operand); });
    if (first == op->operand_end()) return std::nullopt;
    const AxisFromEnd axis = planes_.lookup(*first);
    if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
      const auto planes = static_cast<std::int64_t>(ir::shape_of(*first).size() - 1 - axis);
      if (reduce.getWays() > 1 || llvm::is_contained(reduce.getAxes(), planes)) return std::nullopt;
      return axis - llvm::count_if(reduce.getAxes(), [&](auto other) { return other > planes; });
    }
    const auto suits = [&](Value operand) {
      return !varies_along(operand, axis) || !varies_along(operand, 0) ||
             (planes_.contains(operand) && planes_.lookup(operand) == axis);
    };
    if (!llvm::isa<ir::Elementwise>(op) || !llvm::all_of(op->getOperands(), suits))
      return std::nullopt;
    return axis;
  }

  /// An output transposes what it stores. Other users expect rows, and get a second copy.
  void transpose_back(Value tensor, AxisFromEnd axis) {
    llvm::SmallVector<mlir::OpOperand*> others;
    for (mlir::OpOperand& use : tensor.getUses()) {
      mlir::Operation* user = use.getOwner();
      if (user->getNumResults() == 0 || !planes_.contains(user->getResult(0)) ||
          llvm::isa<ir::GatherOp>(user))
        others.push_back(&use);
    }
    if (others.empty() || axis == 0) return;
    const bool is_output = is_final(tensor);
    const Value across = stored_with(tensor, axis);
    const Value back = is_output ? across : stored_with(across, 0);
    for (mlir::OpOperand* use : others) use->set(back);
  }

  /// The tensors that are computed with lanes across their planes, and the axis of those.
  llvm::MapVector<Value, AxisFromEnd> planes_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_gather_across_planes() {
  return make_graph_pass("braze-gather-across-planes", "Gather many planes with each index",
                         [](ir::GraphOp graph) { Transposer().run(graph); });
}

}  // namespace braze::passes
