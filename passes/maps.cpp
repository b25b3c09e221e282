#include "passes/maps.h"

namespace braze::passes {

using ir::IndexExpr;

ir::Coordinates clamped(llvm::ArrayRef<IndexExpr> map, ir::Sizes shape, const ir::Domain& domain) {
  ir::Coordinates result;
  for (const auto& [e, extent] : llvm::zip_equal(map, shape))
    result.push_back(extent.is(1) ? 0 : domain.simplify(ir::clamp(e, 0, extent - 1)));
  return result;
}

ir::Coordinates inside(llvm::ArrayRef<IndexExpr> at, ir::Sizes shape, const ir::Domain& domain) {
  ir::Coordinates condition;
  for (const auto& [e, extent] : llvm::zip_equal(at, shape)) {
    for (const IndexExpr& margin : {e, IndexExpr(extent - 1) - e}) {
      if (!domain.range(margin).at_least(0)) condition.push_back(margin);
    }
  }
  return condition;
}

ir::Coordinates broadcast_position(mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  const auto shape = ir::shape_of(tensor);
  ir::Coordinates position(at.take_back(shape.size()));
  for (auto [coordinate, extent] : llvm::zip_equal(position, shape)) {
    if (extent == 1) coordinate = 0;
  }
  return position;
}

Origin origin_of(mlir::Value tensor, ir::Coordinates at, Past past) {
  constexpr int longest_search = 16;
  for (int depth = 0; depth < longest_search; ++depth) {
    mlir::Operation* op = tensor.getDefiningOp();
    const auto whole = llvm::find_if(op->getOperands(), [&](mlir::Value x) {
      return same(ir::shape_of(x), ir::shape_of(tensor));
    });
    if (auto view = llvm::dyn_cast<ir::ReindexOp>(op)) {
      tensor = view.getSource();
      at = ir::compose(view.getMap(), at);
    } else if ((past == Past::views ? llvm::isa<ir::CastOp>(op) : llvm::isa<ir::Elementwise>(op)) &&
               whole != op->operand_end()) {
      tensor = *whole;
    } else {
      break;
    }
  }
  return {tensor, std::move(at)};
}

ir::Domain with_index(ir::Sizes shape, const ir::Size& extent) {
  ir::Domain domain(shape);
  domain.add_variable({0, extent - 1});
  return domain;
}

ir::Coordinates clamped_map(ir::UpdateOp op) {
  return clamped(op.getMap(), ir::shape_of(op),
                 with_index(ir::shape_of(op.getValues()), op.getExtent()));
}

ir::Axes ordered_axes(ir::UpdateOp op) {
  const ir::Sizes shape = ir::shape_of(op.getValues());
  const ir::Coordinates map = clamped_map(op);
  const auto is_apart = [&](std::size_t axis, const IndexExpr& shift) {
    return shape[axis].is(1) || llvm::is_contained(map, IndexExpr::variable(axis) + shift);
  };
  // If the index changes only along axes that are apart, it shifts the others as a whole.
  const ir::Sizes indices = ir::shape_of(op.getIndices());
  const bool shifts = llvm::all_of(llvm::seq(indices.size()), [&](std::size_t axis) {
    return indices[axis].is(1) || is_apart(axis + shape.size() - indices.size(), 0);
  });
  return ir::Axes(llvm::make_filter_range(llvm::seq(std::ssize(shape)), [&](std::size_t axis) {
    return !is_apart(axis, 0) && !(shifts && is_apart(axis, IndexExpr::variable(shape.size())));
  }));
}

}  // namespace braze::passes
