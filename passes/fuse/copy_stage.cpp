#include "passes/fuse/copy_stage.h"

#include "ir/analysis/stages.h"

namespace braze::passes {

ir::StageOp copy_into(ir::KernelOp kernel, mlir::Value tensor) {
  const auto shape = ir::shape_of(tensor);
  auto builder = mlir::ImplicitLocOpBuilder::atBlockBegin(tensor.getLoc(), kernel.getBody());
  auto stage = ir::StageOp::create(
      builder, tensor.getType(), shape,
      builder.getStringAttr("reading it in place would be scattered or repeated"));
  stage.setOrder(ir::memory_order(tensor));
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
