#include "passes/fuse/copy_stage.h"

#include "ir/analysis/stages.h"

namespace braze::passes {

llvm::SmallVector<std::int64_t> memory_order(mlir::Value tensor) {
  const auto shape = ir::shape_of(tensor);
  const ir::IndexExpr offset =
      ir::Domain(shape).simplify(ir::memory_offset(tensor, ir::identity_coordinates(shape.size())));
  const auto stride = [&](std::int64_t axis) {
    const double finest = ir::finest_stride(offset, axis);
    return finest > 0 ? finest : std::numeric_limits<double>::infinity();
  };
  auto order = llvm::to_vector(llvm::seq(std::ssize(shape)));
  llvm::sort(order, [&](std::int64_t a, std::int64_t b) {
    return std::pair(-stride(a), a) < std::pair(-stride(b), b);
  });
  return order;
}

ir::StageOp copy_into(ir::KernelOp kernel, mlir::Value tensor) {
  const auto shape = ir::shape_of(tensor);
  auto builder = mlir::ImplicitLocOpBuilder::atBlockBegin(tensor.getLoc(), kernel.getBody());
  auto stage = ir::StageOp::create(
      builder, tensor.getType(), shape,
      builder.getStringAttr("reading it in place would be scattered or repeated"),
      builder.getDenseI64ArrayAttr(memory_order(tensor)), /*tile=*/nullptr, /*origin=*/nullptr);
  tensor.replaceUsesWithIf(
      stage.getResult(), [&](mlir::OpOperand& use) { return kernel->isAncestor(use.getOwner()); });
  builder.createBlock(&stage.getRegion());
  const mlir::Value element =
      ir::LoadOp::create(builder, ir::element_of(tensor), tensor,
                         ir::Domain(shape).simplify(ir::identity_coordinates(shape.size())));
  ir::YieldOp::create(builder, element);
  return stage;
}

}  // namespace braze::passes
