// Arranges each contraction for tiles of registers. One axis of its result, the columns, is cut
// into panels that fill the lanes. Each operand is stored in the order in which it is read, with
// the lanes of a panel side by side.
//
//   %y = braze.contract %x [d0, d2],            %p = braze.reindex %w [d1, d0 * 16 + d2]
//            %w [d2, d1] over [64]        =>    %0 = braze.contract %x [d0, d3], %p [d1, d3, d2]
//                                               %y = braze.reindex %0 [d0, d1 floordiv 16, d1 mod
//                                               16]
//
// Packed weights are hoisted later. Any other operand becomes a stage, where its producers run. A
// window stays in the contraction's map, so a convolution stores its input only once.
//
// Where the target has no such tiles, and for integers, a contraction becomes a sum of products.
// Expects no empty tensors.

#include <llvm/ADT/DenseSet.h>

#include "ir/dialect/tensor_builder.h"
#include "ir/dialect/tensors.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;
using Factor = ir::TensorBuilder::Factor;

/// A panel has this many registers, unless one holds all the columns.
constexpr std::int64_t registers_in_a_panel = 2;

std::size_t count_uses(const Factor& factor, unsigned variable) {
  return llvm::count_if(factor.map, [&](const IndexExpr& e) { return e.depends_on(variable); });
}

/// Whether `variable` picks along one axis of the tensor, or does not matter to it.
bool can_pack(const Factor& factor, unsigned variable) {
  const std::size_t uses = count_uses(factor, variable);
  return uses == 0 || (uses == 1 && llvm::is_contained(factor.map, IndexExpr::variable(variable)));
}

class Packer {
 public:
  Packer(ir::ContractOp op, const llvm::DenseSet<Value>& constants, std::int64_t register_lanes)
      : builder_(op.getLoc(), op),
        extents_(op.extents()),
        shape_(ir::shape_of(op)),
        summed_(op.getSummed()),
        constants_(constants),
        register_lanes_(register_lanes) {
    const ir::Domain domain(extents_);
    a_ = {op.getA(), domain.simplify(op.getAMap())};
    b_ = {op.getB(), domain.simplify(op.getBMap())};
  }

  Value as_sum() {
    const Value products = builder_.contract(a_, b_, extents_, {});
    return builder_.reduce(
        ir::Combiner::sum, products,
        llvm::to_vector(llvm::seq<std::int64_t>(shape_.size(), extents_.size())));
  }

  Value pack() {
    choose_columns();
    const Size columns = column_ ? shape_[*column_] : 1;
    if (column_) width_ = register_lanes_ * (columns > register_lanes_ ? registers_in_a_panel : 1);
    panels_ = ceil_div(columns, width_);

    // The new variables are the other kept axes, the panel, the lane, and the summed axes.
    ir::Extents shape;
    ir::Coordinates back;
    for (const auto [axis, extent] : llvm::enumerate(shape_)) {
      const bool stays = axis != column_ && !extent.is(1);
      renamed_.push_back(stays ? IndexExpr::variable(shape.size()) : 0);
      if (!stays) continue;
      shape.push_back(extent);
      back.push_back(IndexExpr::variable(axis));
    }
    panel_variable_ = shape.size();
    shape.append({panels_, width_});
    llvm::append_range(renamed_, ir::identity_coordinates(summed_.size(), shape.size()));
    const IndexExpr column = column_ ? IndexExpr::variable(*column_) : 0;
    back.append({floor_div(column, width_), mod(column, width_)});

    const Factor a = stored(a_);
    return builder_.reindex(builder_.contract(a, stored(b_), shape, summed_), shape_, back);
  }

 private:
  /// Afterwards `b_` is the operand that rows share. The layout of the result follows from this
  /// choice, and the order of later sums from that, so with weights it ignores the other operand.
  void choose_columns() {
    const auto merit = [&](const Factor& own, const Factor& other, unsigned axis) {
      return std::tuple(shape_[axis] >= register_lanes_, count_uses(other, axis) == 0, &own == &b_,
                        axis);
    };
    std::optional<decltype(merit(a_, b_, 0))> best;
    for (const auto [own, other] : {std::pair(&a_, &b_), std::pair(&b_, &a_)}) {
      if (constants_.contains(other->tensor) && !constants_.contains(own->tensor) &&
          has_columns(*other))
        continue;
      for (const unsigned axis : llvm::seq(shape_.size())) {
        if (is_candidate(*own, axis))
          best = std::max(best, std::optional(merit(*own, *other, axis)));
      }
    }
    if (!best) return;
    column_ = std::get<3>(*best);
    if (!std::get<2>(*best)) std::swap(a_, b_);
  }

  bool is_candidate(const Factor& factor, unsigned axis) const {
    return count_uses(factor, axis) > 0 && can_pack(a_, axis) && can_pack(b_, axis) &&
           shape_[axis] > 1;
  }
  bool has_columns(const Factor& factor) const {
    return llvm::any_of(llvm::seq(shape_.size()),
                        [&](unsigned axis) { return is_candidate(factor, axis); });
  }

  /// The tensor of `factor`, with the axes that later variables move along further inside.
  Factor stored(const Factor& factor) {
    const ir::Sizes from = ir::shape_of(factor.tensor);
    const auto last_variable = [&](std::size_t axis) {
      std::size_t end = extents_.size();
      while (end > 0 && !factor.map[axis].depends_on(end - 1)) --end;
      return std::pair(end, axis);
    };
    auto order = llvm::to_vector(llvm::seq(from.size()));
    std::ranges::sort(order, {}, last_variable);

    const bool has_lanes = column_ && count_uses(factor, *column_) > 0;
    ir::Extents shape;
    ir::Coordinates source(from.size());
    ir::Coordinates map;
    const auto add_axis = [&](const Size& extent, const IndexExpr& at) {
      shape.push_back(extent);
      map.push_back(at);
      return IndexExpr::variable(shape.size() - 1);
    };
    const IndexExpr panel = has_lanes ? add_axis(panels_, IndexExpr::variable(panel_variable_)) : 0;
    std::size_t column_axis = 0;
    for (const std::size_t axis : order) {
      if (has_lanes && factor.map[axis].depends_on(*column_)) {
        column_axis = axis;
      } else if (!from[axis].is(1)) {
        source[axis] = add_axis(from[axis], factor.map[axis].substitute(renamed_));
      }
    }
    // Lanes past the last column repeat it.
    if (has_lanes)
      source[column_axis] =
          (panel * width_) + add_axis(width_, IndexExpr::variable(panel_variable_ + 1));

    // Single elements of an argument are as quick to load in any layout.
    if (!has_lanes && factor.tensor.getDefiningOp<ir::InputOp>())
      return {factor.tensor, ir::compose(factor.map, renamed_)};
    return {builder_.reindex(factor.tensor, shape, source), map};
  }

  ir::TensorBuilder builder_;
  ir::Extents extents_;
  ir::Sizes shape_;
  ir::Sizes summed_;
  const llvm::DenseSet<Value>& constants_;
  std::int64_t register_lanes_;
  Factor a_;
  Factor b_;

  std::optional<unsigned> column_;
  std::int64_t width_ = 1;
  Size panels_;
  /// What each of the old variables becomes, but for the column.
  ir::Coordinates renamed_;
  unsigned panel_variable_ = 0;
};

void pack_contractions(ir::GraphOp graph, std::int64_t register_bytes) {
  if (graph.getOps<ir::ContractOp>().empty()) return;
  // The tensors that depend on no argument.
  llvm::DenseSet<Value> constants;
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    const bool is_constant =
        !llvm::isa<ir::InputOp>(op) &&
        llvm::all_of(op.getOperands(), [&](Value x) { return constants.contains(x); });
    auto contract = llvm::dyn_cast<ir::ContractOp>(op);
    if (!contract) {
      if (is_constant) constants.insert_range(op.getResults());
      continue;
    }
    Packer packer(contract, constants, register_bytes / ir::element_bytes(contract.getType()));
    const bool has_tiles =
        register_bytes > 0 && ir::element_of(contract).isFloat() && !contract.getSummed().empty();
    const Value result = has_tiles ? packer.pack() : packer.as_sum();
    if (is_constant) constants.insert(result);
    contract.replaceAllUsesWith(result);
    contract.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_pack_contractions(std::int64_t register_bytes) {
  return make_graph_pass("braze-pack-contractions", "Arrange contractions for tiles of registers",
                         [=](ir::GraphOp graph) { pack_contractions(graph, register_bytes); });
}

}  // namespace braze::passes
