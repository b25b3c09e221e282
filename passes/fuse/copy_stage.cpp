#include "passes/fuse/copy_stage.h"

#include "ir/analysis/memory.h"
#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

ir::StageOp create_copy(mlir::OpBuilder builder, mlir::Value tensor, llvm::StringRef reason) {
  const mlir::Location location = tensor.getLoc();
  const auto shape = ir::shape_of(tensor);
  auto stage = ir::StageOp::create(builder, location, tensor.getType(), shape,
                                   builder.getStringAttr(reason));
  builder.createBlock(&stage.getRegion());
  const mlir::Value element =
      ir::LoadOp::create(builder, location, ir::element_of(tensor), tensor,
                         ir::Domain(shape).simplify(ir::identity_coordinates(shape.size())));
  ir::YieldOp::create(builder, location, element);
  return stage;
}

}  // namespace

ir::StageOp copy_into(ir::KernelOp kernel, const TileCopy& copy) {
  mlir::Value tensor = copy.tensor;
  ir::StageOp stage = create_copy(mlir::OpBuilder::atBlockBegin(kernel.getBody()), tensor,
                                  "reading it in place would be scattered or repeated");
  auto order = ir::memory_order(tensor);
  std::ranges::stable_partition(order, [&](std::int64_t axis) { return axis != copy.innermost; });
  stage.setOrder(order);
  tensor.replaceUsesWithIf(stage.getResult(), [&](mlir::OpOperand& use) {
    return kernel->isAncestor(use.getOwner()) && !stage->isAncestor(use.getOwner());
  });
  return stage;
}

ir::StageOp copy_out(ir::StageOp producer) {
  ir::StageOp stage = create_copy(mlir::OpBuilder::atBlockEnd(producer->getBlock()),
                                  producer.getResult(), "it is needed after its kernel");
  stage.setOrderAttr(producer.getOrderAttr());
  stage.setTileAttr(producer.getTileAttr());
  stage.setOriginAttr(producer.getOriginAttr());
  if (const mlir::Value into = producer.getInto()) {
    stage.getIntoMutable().assign(into);
    producer.getIntoMutable().clear();
  }
  return stage;
}

}  // namespace braze::passes
