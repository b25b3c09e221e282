#include "ir/analysis/memory.h"

#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"

namespace braze::ir {
namespace {

/// The destination or the view that `tensor` is written into, or else `tensor` itself.
mlir::Value storage_of(mlir::Value tensor) {
  StageOp stage = producer_of(tensor);
  return stage && stage.getInto() ? stage.getInto() : tensor;
}

/// The offset in its source of each position of `view`.
IndexExpr offset_in_source(SubviewOp view) {
  return Domain(shape_of(view)).simplify(memory_offset(view.getSource(), view.getMap()));
}

}  // namespace

StageOp producer_of(mlir::Value tensor) {
  if (auto kernel = tensor.getDefiningOp<KernelOp>()) {
    const unsigned position = llvm::cast<mlir::OpResult>(tensor).getResultNumber();
    tensor = kernel.getBody()->getTerminator()->getOperand(position);
  }
  return tensor.getDefiningOp<StageOp>();
}

bool is_scratch(mlir::Value tensor) {
  return tensor.getDefiningOp<StageOp>() &&
         llvm::none_of(tensor.getUsers(), llvm::IsaPred<YieldOp>);
}

bool is_written_by(KernelOp kernel, mlir::Value tensor) {
  return tensor.getParentBlock() == kernel.getBody() ||
         llvm::any_of(tensor.getUsers(), [&](mlir::Operation* user) {
           return llvm::isa<StoreOp, PutOp>(user) && kernel->isAncestor(user);
         });
}

Place place_of(mlir::Value tensor) {
  tensor = storage_of(tensor);
  auto view = tensor.getDefiningOp<SubviewOp>();
  if (!view) return {.buffer = tensor};
  Place place = place_of(view.getSource());
  place.byte_offset += offset_in_source(view).constant_term() * element_bytes(view.getType());
  return place;
}

IndexExpr dense_offset(llvm::ArrayRef<IndexExpr> at, Sizes shape,
                       llvm::ArrayRef<std::int64_t> order) {
  IndexExpr offset;
  for (const std::int64_t axis : order) offset = add_multiple(at[axis], offset, shape[axis]);
  return offset;
}

IndexExpr memory_offset(mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  tensor = storage_of(tensor);
  if (StageOp stage = producer_of(tensor); stage && stage.getOrder()) {
    return dense_offset(at, stage.getShape(), *stage.getOrder());
  }
  if (auto view = tensor.getDefiningOp<SubviewOp>()) {
    const IndexExpr offset = offset_in_source(view);
    return (offset - offset.constant_term()).substitute(at);
  }
  auto memory = tensor.getDefiningOp<CallerMemory>();
  const IndexMapAttr layout = memory ? memory.getLayoutAttr() : nullptr;
  return layout ? layout.getExprs().front().substitute(at) : linearize(at, shape_of(tensor));
}

llvm::SmallVector<std::int64_t> memory_order(mlir::Value tensor) {
  const auto shape = shape_of(tensor);
  const IndexExpr offset =
      Domain(shape).simplify(memory_offset(tensor, identity_coordinates(shape.size())));
  const auto stride = [&](std::int64_t axis) {
    const double finest = finest_stride(offset, axis);
    return finest > 0 ? finest : std::numeric_limits<double>::infinity();
  };
  auto order = llvm::to_vector(llvm::seq(std::ssize(shape)));
  llvm::sort(order, [&](std::int64_t a, std::int64_t b) {
    return std::pair(-stride(a), a) < std::pair(-stride(b), b);
  });
  return order;
}

bool is_dense(mlir::Value tensor) {
  const Sizes shape = shape_of(tensor);
  Coordinates at = identity_coordinates(shape.size());
  for (auto [coordinate, extent] : llvm::zip_equal(at, shape)) {
    if (extent.is(1)) coordinate = 0;
  }
  // Any order would prove it, so the one that is tried needs no conditions.
  const auto order = [&] {
    const Unrecorded unrecorded;
    return memory_order(tensor);
  }();
  return memory_offset(tensor, at) == dense_offset(at, shape, order);
}

}  // namespace braze::ir
