#include "passes/fuse/tile_regions.h"

#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using Kind = IndexExpr::Kind;

/// Whether `span` is worth keeping in place of a whole axis of `extent`. A tile whose size is a
/// formula may happen to be the whole axis, and must still get the code of one that is not.
bool is_worth_keeping(const Span& span, const Size& extent) {
  const bool is_tile = span.origin.has_variables() && !span.size.is_constant();
  return is_tile ? span.size.example() <= 2 * extent.example()
                 : span.size.example() < extent.example();
}

/// Finds a span that holds every value of an expression, while a stage runs over its box.
class Reach {
 public:
  Reach(const StageSummary& stage, const Box& box, const ir::Domain& grid)
      : domain_(stage.domain), box_(box), grid_(grid) {}

  Span of(const IndexExpr& e) const {
    if (e.kind() == Kind::variable) return e.id() < box_.size() ? box_[e.id()] : everything(e);
    if (e.kind() == Kind::sum) return of_sum(e);

    const Span a = of(e.lhs());
    const Span b = of(e.rhs());
    if (a.size.is(1) && b.size.is(1)) {
      return {grid_.simplify(
          e.map_operands([&](const IndexExpr& x) { return x == e.lhs() ? a.origin : b.origin; }))};
    }
    const Span span = of_nonlinear(e, a, b);
    return is_worth_keeping(span, everything(e).size) ? span : everything(e);
  }

 private:
  Span everything(const IndexExpr& e) const {
    const ir::Interval range = domain_.range(e);
    return {range.lo, range.size()};
  }

  Span of_sum(const IndexExpr& e) const {
    Span total{e.constant_term()};
    for (const auto& [atom, coefficient] : e.terms()) {
      const Span term = scaled(of(atom), coefficient);
      total = {total.origin + term.origin, total.size + term.size - 1};
    }
    return total;
  }

  Span of_nonlinear(const IndexExpr& e, const Span& a, const Span& b) const {
    if (e.kind() == Kind::floor_div || e.kind() == Kind::mod) {
      const Size quotients = quotient_count(a, e.divisor());
      if (e.kind() == Kind::mod && !assume_at_most(quotients, 1)) return everything(e);
      if (e.kind() == Kind::mod) return {grid_.simplify(mod(a.origin, e.divisor())), a.size};
      return {grid_.simplify(floor_div(a.origin, e.divisor())), quotients};
    }
    // The rest follow one operand, but for a border. Widen its span by the most that they differ.
    if (e.kind() == Kind::abs) {
      const ir::Interval range = domain_.range(e.lhs());
      return range.hi.example() >= -range.lo.example() ? widened(a, 0, -2 * range.lo)
                                                       : widened(scaled(a, -1), 0, 2 * range.hi);
    }
    const ir::Interval excess = domain_.range(e.rhs() - e.lhs());
    if (e.kind() == Kind::max) {
      return excess.hi.example() <= -excess.lo.example() ? widened(a, 0, excess.hi)
                                                         : widened(b, 0, -excess.lo);
    }
    return excess.hi.example() >= -excess.lo.example() ? widened(a, -excess.lo, 0)
                                                       : widened(b, excess.hi, 0);
  }

  static Span scaled(const Span& span, const Size& factor) {
    const IndexExpr end = factor < 0 ? span.origin + (span.size - 1) : span.origin;
    return {end * factor, ((span.size - 1) * abs(factor)) + 1};
  }

  static Span widened(const Span& span, Size below, const Size& above) {
    below = std::max<Size>(below, 0);
    return {span.origin - below, span.size + below + std::max<Size>(above, 0)};
  }

  /// The most distinct quotients that the span's values have, in any tile.
  static Size quotient_count(const Span& span, const Size& divisor) {
    Size step = divisor;
    for (const auto& term : span.origin.terms()) step = common_factor(step, term.coefficient);
    const Size latest = divisor - step + mod(span.origin.constant_term(), step);
    return floor_div(latest + span.size - 1, divisor) + 1;
  }

  const ir::Domain& domain_;
  const Box& box_;
  const ir::Domain& grid_;
};

/// What a tile's stages ask of one axis of a producer.
class Need {
 public:
  void add(IndexExpr coordinate, const Size& extent, const Reach& reach, const ir::Domain& grid) {
    // A box is cut to its tensor anyway, so a clamp to the tensor need not widen it.
    if (coordinate.kind() == Kind::min && coordinate.rhs() == extent - 1) unclamp(coordinate);
    if (coordinate.kind() == Kind::max && coordinate.rhs() == 0) unclamp(coordinate);
    const Span next = reach.of(coordinate);
    span_ = span_ ? hull(*span_, next, grid) : next;
  }

  Span span(const Size& extent, const ir::Domain& grid) const {
    if (!span_) return {0, extent};
    Span span = *span_;
    if (clamped_) {
      // A span that is wholly outside must still hold the edge that it is clamped to.
      const ir::Interval origins = grid.range(span.origin);
      if (!origins.at_least(1 - span.size)) span.origin = max(span.origin, 1 - span.size);
      if (!origins.at_most(extent - 1)) span.origin = min(span.origin, extent - 1);
    }
    return is_worth_keeping(span, extent) ? span : Span{0, extent};
  }

 private:
  void unclamp(IndexExpr& coordinate) {
    coordinate = IndexExpr(coordinate.lhs());
    clamped_ = true;
  }

  static Span hull(const Span& a, const Span& b, const ir::Domain& grid) {
    const ir::Interval shift = grid.range(b.origin - a.origin);
    const Size first = std::min<Size>(shift.lo, 0);
    return {a.origin + first, std::max(a.size, shift.hi + b.size) - first};
  }

  std::optional<Span> span_;
  bool clamped_ = false;
};

/// Widens `box` along the axes that no tile moves along, and says whether the tiles then write each
/// element once.
bool cover(Box& box, ir::Sizes shape, ir::Sizes grid) {
  ir::Coordinates origin;
  ir::Extents sizes;
  for (auto [span, extent] : llvm::zip_equal(box, shape)) {
    if (!span.origin.has_variables()) span = {0, extent};
    origin.push_back(span.origin);
    sizes.push_back(span.size);
  }
  return ir::tiles_partition(shape, origin, sizes, grid);
}

}  // namespace

bool Group::computes(mlir::Value tensor) const {
  return llvm::any_of(stages, [&](auto* stage) { return stage->op == tensor.getDefiningOp(); });
}

bool Group::is_scratch(mlir::Value tensor) const {
  return computes(tensor) && stages.front()->op != tensor.getDefiningOp() &&
         (copies_kept_out || !llvm::is_contained(kept, tensor));
}

Box needed_box(mlir::Value tensor, const Group& group, llvm::ArrayRef<Box> boxes,
               const ir::Domain& grid) {
  const auto shape = ir::shape_of(tensor);
  llvm::SmallVector<Need, 6> needs(shape.size());
  for (const auto& [own, user] : llvm::zip_first(boxes, group.stages)) {
    for (const TensorUse& access : user->uses) {
      if (access.tensor != tensor) continue;
      Box box = own;
      if (user->run_axis) box[*user->run_axis] = {0, user->shape[*user->run_axis]};
      const Reach reach(*user, box, grid);
      for (auto [need, extent, coordinates] : llvm::zip_equal(needs, shape, access.coordinates)) {
        for (const IndexExpr& coordinate : coordinates) need.add(coordinate, extent, reach, grid);
      }
    }
  }
  Box result;
  for (const auto& [need, extent] : llvm::zip_equal(needs, shape)) {
    result.push_back(need.span(extent, grid));
  }
  return result;
}

bool can_cut(const Group& group, std::size_t axis) {
  return llvm::all_of(llvm::ArrayRef(group.stages).take_front(group.roots), [&](auto* root) {
    return axis < root->shape.size() && !llvm::is_contained(root->whole_axes, std::int64_t(axis)) &&
           same(root->shape[axis], group.stages.front()->shape[axis]);
  });
}

double needed_bytes(mlir::Value tensor, const Group& group, const TileRegions& regions) {
  auto bytes = static_cast<double>(ir::element_bytes(tensor.getType()));
  for (const Span& span : needed_box(tensor, group, regions.boxes, ir::Domain(regions.grid)))
    bytes *= span.size.estimate();
  return bytes;
}

TileRegions infer_regions(const Group& group, ir::Sizes tile) {
  TileRegions regions;
  for (const auto [extent, size] : llvm::zip_equal(group.stages.front()->shape, tile)) {
    regions.grid.push_back(ceil_div(extent, size));
  }
  const ir::Domain grid(regions.grid);

  for (const StageSummary* stage : group.stages) {
    Box box;
    if (regions.boxes.size() >= group.roots) {
      const mlir::Value tensor = stage->op->getResult(0);
      box = needed_box(tensor, group, regions.boxes, grid);
      for (const std::int64_t axis : stage->whole_axes) box[axis] = {0, stage->shape[axis]};
      if (llvm::is_contained(group.kept, tensor))
        regions.is_valid &= cover(box, stage->shape, regions.grid);
    } else {
      for (const auto [axis, extent] : llvm::enumerate(stage->shape)) {
        const bool cut = axis < tile.size() && !regions.grid[axis].is(1);
        box.push_back(cut ? Span{IndexExpr::variable(axis) * tile[axis], tile[axis]}
                          : Span{0, extent});
      }
    }
    regions.boxes.push_back(std::move(box));
  }
  return regions;
}

}  // namespace braze::passes
