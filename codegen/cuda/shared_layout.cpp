#include "codegen/cuda/shared_layout.h"

#include "codegen/cuda/schedule.h"
#include "codegen/cuda/target.h"
#include "ir/stages.h"

namespace braze::codegen::cuda {
namespace {

/// The axis that neighbouring threads step along, if the stage has more than one position.
std::optional<unsigned> thread_axis(ir::StageOp stage) {
  for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
    if ((*stage.getTile())[axis] > 1) return axis;
  }
  return std::nullopt;
}

/// Whether some reader's threads step along `axis` of the buffer, and along none inside it. A fold
/// can turn its threads whichever way suits it.
bool is_read_along(ir::StageOp producer, std::int64_t axis) {
  return llvm::any_of(producer->getUsers(), [&](mlir::Operation* user) {
    auto load = llvm::cast<ir::LoadOp>(user);
    const auto variable = thread_axis(load->getParentOfType<ir::StageOp>());
    if (!variable || load->getParentOfType<ir::FoldOp>()) return false;
    for (const std::int64_t inner : llvm::reverse(producer.getOrderAttr().asArrayRef())) {
      if (load.getAt()[inner].depends_on(*variable)) return inner == axis;
    }
    return false;
  });
}

SharedLayout lay_out(ir::KernelOp kernel, bool padded) {
  SharedLayout layout;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    if (!stage.getResult() || !is_buffer(stage.getResult())) continue;
    const std::int64_t bytes = ir::element_bytes(stage.getResult().getType());
    const std::int64_t word = std::max<std::int64_t>(abi::bank_bytes / bytes, 1);
    SharedBuffer& buffer = layout.buffers[stage.getResult()];
    buffer.start = layout.bytes;
    buffer.strides.resize(stage.getShape().size());
    std::int64_t stride = 1;
    for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
      if (padded && stride % (4 * word) == 0 && is_read_along(stage, axis)) stride += word;
      buffer.strides[axis] = stride;
      stride *= (*stage.getTile())[axis];
    }
    layout.bytes =
        llvm::alignTo(layout.bytes + (stride * bytes), abi::bank_count * abi::bank_bytes);
  }
  return layout;
}

}  // namespace

SharedLayout lay_out_buffers(ir::KernelOp kernel, std::int64_t limit) {
  SharedLayout layout = lay_out(kernel, /*padded=*/true);
  return layout.bytes <= limit ? layout : lay_out(kernel, /*padded=*/false);
}

}  // namespace braze::codegen::cuda
