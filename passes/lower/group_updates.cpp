// Sorts the positions of a long update by their indices, so that a GPU's threads can share them.
//
// Positions that may meet in an element must take their turns in order, which leaves a scatter of
// 100,000 rows of 64 with 64 threads. After a stable sort, those that do meet are neighbours, and
// still in order. Each such run then needs only one thread, and the results keep every bit.
//
//   indices  7 2 7 5 2            indices    2 2 5 7 7
//   values   a b c d e      =>    values     b e d a c
//                                 follows    . x . . x

#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/maps.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;

/// An index and its position each take half of the word that is sorted.
constexpr std::int64_t half_word = 32;
constexpr std::int64_t most_in_half_a_word = UINT32_MAX;

/// Whether two positions that differ only along the `ordered` axes meet just where their indices
/// are equal.
bool meets_by_index(ir::UpdateOp op, const ir::Axes& ordered) {
  const ir::Sizes shape = ir::shape_of(op.getValues());
  const unsigned index = shape.size();
  ir::Coordinates moved;
  ir::Extents extents;
  for (const auto& [at, extent] : llvm::zip_equal(clamped_map(op), ir::shape_of(op))) {
    if (llvm::any_of(ordered, [&](std::int64_t axis) { return at.depends_on(axis); })) return false;
    if (!at.depends_on(index)) continue;
    moved.push_back(at);
    extents.push_back(extent);
  }
  const ir::Domain domain = with_index(shape, op.getExtent());
  return domain.simplify(ir::linearize(moved, extents)) ==
         domain.simplify(IndexExpr::variable(index));
}

class Grouper {
 public:
  Grouper(ir::UpdateOp op, const ir::Axes& ordered)
      : builder_(op.getLoc(), op), op_(op), turn_axis_(ordered.front()) {
    for (const auto [axis, extent] : llvm::enumerate(ir::shape_of(op.getValues()))) {
      const bool is_ordered = llvm::is_contained(ordered, axis);
      axes_.push_back(is_ordered ? turn_axis_ : shape_.size());
      if (!is_ordered || axis == turn_axis_) shape_.push_back(extent);
      if (is_ordered) turns_.push_back(extent);
    }
    shape_[turn_axis_] = ir::element_count(turns_);
  }

  Value group() {
    const Value words = sorted_words();
    words.getDefiningOp()->setAttr(barrier_attribute,
                                   builder_.getStringAttr("a run may reach any part of it"));
    const Value index = high_half(words);
    const Value turn =
        builder_.cast(builder_.apply<ir::AndOp>(words, builder_.number(most_in_half_a_word, words)),
                      builder_.getI64Type());
    const IndexExpr found = IndexExpr::variable(shape_.size());
    const Value values =
        builder_.gather(op_.getValues(), shape_, old_position(found), turn, shape_[turn_axis_]);

    const auto neighbour = [&](std::int64_t step) {
      return builder_.reindex_axis(index, turn_axis_, shape_[turn_axis_],
                                   IndexExpr::variable(turn_axis_) + step, builder_.integer(-1));
    };
    Value valid = builder_.apply<ir::LessOp>(index, builder_.integer(op_.getExtent()));
    Value follows = builder_.splat(builder_.getBoolAttr(false));
    if (op_.getCombiner()) {
      follows = builder_.apply<ir::AndOp>(valid, builder_.apply<ir::EqualOp>(index, neighbour(-1)));
    } else {
      // Only the last of a run leaves a trace.
      valid = builder_.apply<ir::AndOp>(valid, builder_.apply<ir::NotEqualOp>(index, neighbour(1)));
    }
    ir::Coordinates variables = old_position(IndexExpr::variable(turn_axis_));
    variables.push_back(found);
    return ir::UpdateOp::create(builder_, op_.getType(), op_.getBase(),
                                ir::compose(clamped_map(op_), variables), index, op_.getExtent(),
                                values, valid, follows, op_.getCombinerAttr());
  }

 private:
  /// The position among the old values of a new one, whose turn was `turn`.
  ir::Coordinates old_position(const IndexExpr& turn) const {
    const ir::Coordinates parts = ir::delinearize(turn, turns_);
    const IndexExpr* part = parts.begin();
    return llvm::map_to_vector<6>(axes_, [&](unsigned axis) {
      return axis == turn_axis_ ? *part++ : IndexExpr::variable(axis);
    });
  }

  /// Each index above its turn, in ascending order along the turns. Invalid positions come last.
  Value sorted_words() {
    const Value extent = builder_.integer(op_.getExtent());
    const Value inside = builder_.apply<ir::MinimumOp>(
        builder_.apply<ir::MaximumOp>(op_.getIndices(), builder_.integer(0)),
        builder_.integer(op_.getExtent() - 1));
    const Value keys = builder_.apply<ir::WhereOp>(op_.getValid(), inside, extent);
    const ir::Coordinates at =
        ir::compose(ir::broadcast_map(ir::shape_of(keys), ir::shape_of(op_.getValues())),
                    old_position(IndexExpr::variable(turn_axis_)));
    // Axes that the indices do not vary along share one sort.
    ir::Extents shape(shape_);
    for (auto [axis, length] : llvm::enumerate(shape)) {
      const auto varies = [&](const IndexExpr& e) { return e.depends_on(axis); };
      if (axis != turn_axis_ && llvm::none_of(at, varies)) length = 1;
    }
    const mlir::Type word = builder_.getIntegerType(64, /*isSigned=*/false);
    const Value high = builder_.cast(builder_.reindex(keys, shape, at), word);
    const Value words = builder_.apply<ir::OrOp>(
        builder_.apply<ir::ShiftLeftOp>(high, builder_.number(half_word, high)),
        builder_.cast(builder_.iota(shape, IndexExpr::variable(turn_axis_)), word));
    const Value rows = swap_with_last(words);
    return swap_with_last(ir::SortOp::create(builder_, rows.getType(), rows));
  }

  Value swap_with_last(Value x) {
    ir::Extents shape(ir::shape_of(x));
    ir::Coordinates map = ir::identity_coordinates(shape.size());
    std::swap(shape[turn_axis_], shape.back());
    std::swap(map[turn_axis_], map.back());
    return builder_.reindex(x, shape, map);
  }

  Value high_half(Value words) {
    return builder_.cast(builder_.apply<ir::ShiftRightOp>(words, builder_.number(half_word, words)),
                         builder_.getI64Type());
  }

  ir::TensorBuilder builder_;
  ir::UpdateOp op_;
  /// The ordered axes merge into this one.
  unsigned turn_axis_;
  /// The extents of those axes.
  ir::Extents turns_;
  /// The new values' shape, and the axis of it that each old one becomes.
  ir::Extents shape_;
  llvm::SmallVector<unsigned> axes_;
};

void group_updates(ir::GraphOp graph, const SerialLimits& limits) {
  for (auto op : llvm::to_vector(graph.getOps<ir::UpdateOp>())) {
    const ir::Axes ordered = ordered_axes(op);
    Size turns = 1;
    for (const std::int64_t axis : ordered) turns *= ir::shape_of(op.getValues())[axis];
    const double threads = ir::element_count(op.getValues()).estimate() / turns.estimate();
    if (turns.example() <= limits.longest_update || threads >= limits.enough_threads ||
        !meets_by_index(op, ordered) || turns > most_in_half_a_word ||
        op.getExtent() > most_in_half_a_word) {
      continue;
    }
    op.replaceAllUsesWith(Grouper(op, ordered).group());
    op.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_group_updates(const SerialLimits& limits) {
  return make_graph_pass("braze-group-updates", "Sort the positions of long updates by index",
                         [=](ir::GraphOp graph) { group_updates(graph, limits); });
}

}  // namespace braze::passes
