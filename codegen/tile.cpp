#include "codegen/tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace braze::codegen {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;

Tile::Tile(LaneBuilder& builder, ir::KernelOp kernel, Value number)
    : builder_(builder),
      grid_(kernel.getGrid()),
      bits_(number.getType().getIntOrFloatBitWidth()),
      has_fixed_size_(
          llvm::all_of(kernel.getOps<ir::StageOp>(),
                       [](ir::StageOp stage) { return ir::are_constant(*stage.getTile()); })),
      position_(grid_.size(), number) {
  for (std::size_t axis = grid_.size(); axis-- > 1;) {
    const Value count = builder.size(grid_[axis], bits_);
    position_[axis - 1] = arith::DivUIOp::create(builder, position_[axis], count);
    position_[axis] = arith::RemUIOp::create(builder, position_[axis], count);
  }
}

Iteration Tile::with_position(ir::Domain domain, ir::Coordinates& position) const {
  Iteration iteration(std::move(domain), /*narrow_scalars=*/bits_ == 32);
  position.clear();
  for (const auto [count, value] : llvm::zip_equal(grid_, position_)) {
    // A dynamic count gets a range that is one too long. Simplification then cannot assume that
    // there is a single tile, or that the last one is whole. It assumes neither along the outermost
    // axis if tiles have a fixed size, so that range is exact.
    const bool is_exact = count.is_constant() || (position.empty() && has_fixed_size_);
    position.push_back(iteration.add_symbol({0, is_exact ? count - 1 : count}, value));
  }
  return iteration;
}

Value Tile::evaluate(const IndexExpr& e) const {
  ir::Coordinates position;
  return with_position({}, position).emit(builder_, e);
}

llvm::SmallVector<Loop> Tile::loops_of(ir::StageOp stage, llvm::ArrayRef<IndexExpr> position,
                                       Iteration& iteration) const {
  const ir::Domain& domain = iteration.domain();
  llvm::SmallVector<Loop> loops;
  for (const std::int64_t axis : stage.getOrderAttr().asArrayRef()) {
    const IndexExpr origin = (*stage.getOrigin())[axis].substitute(position);
    const ir::Size& extent = stage.getShape()[axis];
    const ir::Size& size = (*stage.getTile())[axis];
    Loop& loop = loops.emplace_back(Loop::whole(axis, size));
    if (origin == 0 && same(size, extent)) continue;
    loop.begin = domain.simplify(max(origin, 0));
    loop.end = origin + size;
    if (loop.varies) {
      ir::Size grain = common_factor(common_factor(size, extent), origin.constant_term());
      for (const auto& term : origin.terms()) grain = common_factor(grain, term.coefficient);
      loop.end = iteration.add_symbol({0, generous_bound(extent)},
                                      iteration.emit(builder_, min(loop.end, extent)), grain);
      continue;
    }
    const ir::Size last = ir::Domain(grid_).range((*stage.getOrigin())[axis] + size).hi;
    if (const auto excess = (last - extent).as_constant(); !excess || *excess > 0) {
      // The outermost extent is an argument in any kernel, so a new batch size finds the same code.
      const IndexExpr limit =
          (*stage.getOrigin())[axis].depends_on(0) || !extent.is_constant()
              ? iteration.add_symbol({1, any_extent_bound},
                                     builder_.argument(extent, builder_.getI64Type()), extent)
              : IndexExpr(extent);
      loop.end = domain.simplify(min(loop.end, limit));
    }
    if (loop.is_constant())
      loop.extent = std::max<std::int64_t>(*(loop.end - loop.begin).as_constant(), 1);
  }
  return loops;
}

}  // namespace braze::codegen
