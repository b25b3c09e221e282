#include "codegen/tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

#include "codegen/dynamic_extents.h"
#include "ir/analysis/stages.h"

namespace braze::codegen {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;

namespace {

/// Tiles seldom start or stop cutting the innermost axis, so a dynamic kernel may rely on which it
/// is.
bool is_whole_row(ir::StageOp stage, unsigned axis) {
  return axis == innermost_axis(stage) && (*stage.getTile())[axis] == stage.getShape()[axis];
}

}  // namespace

ir::Interval generous_range(std::int64_t extent) {
  // A row this long needs no code for one that is shorter than a vector.
  constexpr std::int64_t long_row = 64;
  // Extents up to this share one bound, under which an offset of a few of them fits 32 bits.
  constexpr std::int64_t usual_limit = 1 << 22;
  return {extent < long_row ? 1 : long_row, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(
                                                std::max<std::int64_t>(extent, usual_limit)))};
}

Tile::Tile(LaneBuilder& builder, ir::KernelOp kernel, const Variation& variation, Value number)
    : builder_(builder),
      grid_(kernel.getGrid()),
      variation_(variation),
      bits_(number.getType().getIntOrFloatBitWidth()) {
  std::size_t rank = grid_.size();
  if (builder.takes_sizes()) {
    for (auto stage : kernel.getOps<ir::StageOp>()) rank = std::max(rank, stage.getShape().size());
  }
  position_.resize(rank, number);
  for (std::size_t axis = rank; axis-- > 1;) {
    const Value count = builder.size(axis < grid_.size() ? grid_[axis] : 1, bits_);
    position_[axis - 1] = arith::DivUIOp::create(builder, position_[axis], count);
    position_[axis] = arith::RemUIOp::create(builder, position_[axis], count);
  }
}

Iteration Tile::with_position(ir::Domain domain, ir::Coordinates& symbols) const {
  Iteration iteration(std::move(domain), /*narrow_scalars=*/bits_ == 32);
  symbols.clear();
  for (const auto [count, value] : llvm::zip_first(grid_, position_)) {
    symbols.push_back(iteration.add_symbol({0, count - 1}, value));
  }
  return iteration;
}

Value Tile::evaluate(const IndexExpr& e) const {
  ir::Coordinates symbols;
  const Iteration iteration = with_position({}, symbols);
  if (!builder_.takes_sizes()) return iteration.emit(builder_, e);

  IndexExpr rest = e - e.constant_term();
  Value total = builder_.size(e.constant_term(), bits_);
  for (const auto [axis, coordinate] : llvm::enumerate(position_)) {
    const std::int64_t factor = e.coefficient(IndexExpr::variable(axis));
    rest = rest - IndexExpr::variable(axis) * factor;
    total = arith::AddIOp::create(
        builder_, total, arith::MulIOp::create(builder_, coordinate, builder_.size(factor, bits_)));
  }
  if (rest == 0) return total;
  return arith::AddIOp::create(builder_, total,
                               builder_.resize(iteration.emit(builder_, rest), bits_));
}

Iteration Tile::enter(ir::StageOp stage) {
  origins_.clear();
  if (builder_.takes_sizes())
    return Iteration(ir::domain_of(stage), /*narrow_scalars=*/bits_ == 32);
  return with_position(ir::domain_of(stage), position_symbols_);
}

ir::Coordinates Tile::origin_of(ir::StageOp stage, Iteration& iteration, std::int64_t grain) {
  if (!builder_.takes_sizes()) return ir::compose(*stage.getOrigin(), position_symbols_);
  const auto [known, is_new] = origins_.try_emplace(stage, *stage.getOrigin());
  if (!is_new) return known->second;
  const ir::Domain grid(grid_);
  // Never a point, which would be folded into the code.
  const auto around = [&](const IndexExpr& e) {
    const ir::Interval range = grid.range(e);
    return ir::Interval{range.lo - 1, range.hi + 1};
  };
  for (const std::int64_t axis : dynamic_axes(stage, variation_)) {
    if (is_whole_row(stage, axis)) continue;
    IndexExpr& origin = known->second[axis];
    const Value value = dynamic_span(stage, axis).origin;
    if (grain > 1 && axis == innermost_axis(stage) && grid.simplify(mod(origin, grain)) == 0) {
      const Value grains = arith::DivSIOp::create(builder_, value, builder_.integer(grain, bits_));
      origin = iteration.add_counter(around(floor_div(origin, grain)), grains) * grain;
    } else {
      origin = iteration.add_symbol(around(origin), value);
    }
  }
  return known->second;
}

Tile::DynamicSpan Tile::dynamic_span(ir::StageOp stage, unsigned axis) {
  const std::tuple key(axis, (*stage.getOrigin())[axis], (*stage.getTile())[axis],
                       stage.getShape()[axis]);
  for (const DynamicSpan& span : spans_) {
    if (span.axis_origin_tile_extent == key) return span;
  }
  const Value origin = evaluate((*stage.getOrigin())[axis]);
  const Value extent = builder_.size(stage.getShape()[axis], bits_);
  const auto inside = [&](Value position) -> Value {
    const Value above = arith::MaxSIOp::create(builder_, position, builder_.integer(0, bits_));
    return arith::MinSIOp::create(builder_, above, extent);
  };
  const Value after =
      arith::AddIOp::create(builder_, origin, builder_.size((*stage.getTile())[axis], bits_));
  return spans_.emplace_back(DynamicSpan{key, origin, inside(origin), inside(after)});
}

llvm::SmallVector<Loop> Tile::loops_of(ir::StageOp stage, Iteration& iteration) {
  const ir::Coordinates origins =
      builder_.takes_sizes() ? ir::Coordinates(*stage.getOrigin()) : origin_of(stage, iteration);
  const auto dynamic =
      builder_.takes_sizes() ? dynamic_axes(stage, variation_) : llvm::SmallVector<std::int64_t>();
  const ir::Domain& domain = iteration.domain();
  llvm::SmallVector<Loop> loops;
  for (const std::int64_t axis : stage.getOrderAttr().asArrayRef()) {
    const IndexExpr& origin = origins[axis];
    if (llvm::is_contained(dynamic, axis)) {
      const ir::Interval range = generous_range(stage.getShape()[axis]);
      Loop& loop =
          loops.emplace_back(Loop{static_cast<unsigned>(axis), 0, 0, range.hi, /*varies=*/true});
      if (is_whole_row(stage, axis)) {
        loop.end = iteration.add_symbol(range, builder_.size(stage.getShape()[axis], bits_));
      } else {
        const DynamicSpan span = dynamic_span(stage, axis);
        loop.begin = iteration.add_symbol({0, range.hi}, span.begin);
        loop.end = iteration.add_symbol({0, range.hi}, span.end);
      }
      continue;
    }
    const std::int64_t extent = stage.getShape()[axis];
    const std::int64_t size = (*stage.getTile())[axis];
    Loop loop{static_cast<unsigned>(axis), domain.simplify(max(origin, 0)), origin + size, size};
    if (domain.range(loop.end).hi > extent) {
      // The outermost extent is an argument in any kernel, so a new batch size finds the same code.
      const IndexExpr limit =
          (*stage.getOrigin())[axis].depends_on(0)
              ? iteration.add_symbol({1, std::int64_t{1} << 47},
                                     builder_.argument(extent, builder_.getI64Type()))
              : extent;
      loop.end = domain.simplify(min(loop.end, limit));
    }
    if (loop.is_constant()) {
      loop.extent = std::max<std::int64_t>((loop.end - loop.begin).constant_term(), 1);
    }
    loops.push_back(loop);
  }
  return loops;
}

}  // namespace braze::codegen
