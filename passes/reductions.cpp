#include "passes/reductions.h"

#include "ir/dialect/combiners.h"

namespace braze::passes {
namespace {

// The most terms of a reduction that become straight-line code. Taps of windows that overlap are
// dense loads, even at the borders. A plain axis stays a fold, since its length may vary between
// calls.
constexpr std::int64_t longest_unrolled_overlapping = 24;
constexpr std::int64_t longest_unrolled_window = 8;
constexpr std::int64_t longest_unrolled_axis = 2;
/// Windows count as overlapping if their stride is at most this many elements.
constexpr std::int64_t longest_overlapping_stride = 4;

/// Whether a coordinate of `window` moves both with an axis that `op` reduces and with another.
/// This goes by values, since a map may be written in several ways.
bool slides(ir::ReindexOp window, ir::ReduceOp op) {
  const auto shape = ir::shape_of(window);
  const ir::Extents origin(shape.size());
  return llvm::any_of(window.getMap(), [&](const ir::IndexExpr& e) {
    int moving = 0;
    bool is_reduced = false;
    for (const auto [axis, extent] : llvm::enumerate(shape)) {
      ir::Extents last = origin;
      last[axis] = extent - 1;
      if (e.evaluate(last) == e.evaluate(origin)) continue;
      ++moving;
      is_reduced |= llvm::is_contained(op.getAxes(), axis);
    }
    return is_reduced && moving > 1;
  });
}

}  // namespace

ir::Extents reduced_extents(ir::ReduceOp op) {
  return llvm::map_to_vector<6>(
      op.getAxes(), [&](std::int64_t axis) { return ir::shape_of(op.getSource())[axis]; });
}

ir::Coordinates source_position(ir::ReduceOp op, llvm::ArrayRef<ir::IndexExpr> kept,
                                llvm::ArrayRef<ir::IndexExpr> reduced) {
  ir::Coordinates at(kept);
  for (const auto& [axis, coordinate] : llvm::zip_equal(op.getAxes(), reduced))
    at.insert(at.begin() + axis, coordinate);
  return at;
}

ir::Size columns_of(ir::ReduceOp op) {
  return ir::element_count(ir::shape_of(op.getSource()).drop_front(op.getAxes().back() + 1));
}

std::optional<bool> goes_down_columns(ir::ReduceOp op) {
  constexpr double few_terms = 8;
  if (ir::element_count(reduced_extents(op)).estimate() <= few_terms || is_unrolled(op))
    return std::nullopt;
  return op.getWays() ? op.getWays() == 1 : !columns_of(op).is(1);
}

bool is_unrolled(ir::ReduceOp op) {
  const ir::Size length = ir::element_count(reduced_extents(op));
  if (op.getWays().value_or(1) > 1) return false;
  if (ir::finds_position(op.getCombiner())) return length == 1;
  auto window = op.getSource().getDefiningOp<ir::ReindexOp>();
  if (!window || !slides(window, op)) return length <= longest_unrolled_axis;
  if (length <= longest_unrolled_window) return true;
  return length <= longest_unrolled_overlapping &&
         ir::element_count(ir::shape_of(window)) * longest_overlapping_stride >=
             ir::element_count(ir::shape_of(window.getSource())) * length;
}

Blocks::Blocks(ir::Sizes whole, std::int64_t axis, const ir::Size& count, const ir::Size& length)
    : shape(whole), map(ir::identity_coordinates(whole.size() + 1)) {
  shape[axis] = count;
  shape.insert(shape.begin() + axis + 1, length);
  map[axis] = map[axis] * length + map[axis + 1];
  map.erase(map.begin() + axis + 1);
}

ir::Coordinates out_of_blocks(std::size_t rank, std::int64_t axis, const ir::Size& length) {
  ir::Coordinates map = ir::identity_coordinates(rank);
  const ir::IndexExpr position = std::exchange(map[axis], floor_div(map[axis], length));
  map.insert(map.begin() + axis + 1, mod(position, length));
  return map;
}

mlir::Value combine(mlir::OpBuilder& builder, mlir::Location location, ir::Combiner combiner,
                    mlir::Value a, mlir::Value b) {
  const mlir::Type type = a.getType();
  const bool boolean = ir::element_of(a).isInteger(1);
  switch (combiner) {
  case ir::Combiner::sum: return ir::AddOp::create(builder, location, type, a, b);
  case ir::Combiner::product: return ir::MulOp::create(builder, location, type, a, b);
  case ir::Combiner::max:
  case ir::Combiner::loose_max:
    if (boolean) return ir::OrOp::create(builder, location, type, a, b);
    return ir::MaximumOp::create(builder, location, type, a, b);
  default: break;
  }
  if (boolean) return ir::AndOp::create(builder, location, type, a, b);
  return ir::MinimumOp::create(builder, location, type, a, b);
}

}  // namespace braze::passes
