#pragma once

#include "ir/dialect/ops.h"

namespace braze::passes {

/// Makes a stage that copies `tensor` in the order of its memory, and has the stages of `kernel`
/// read that instead. The stage comes first in the kernel, and has no tile yet.
ir::StageOp copy_into(ir::KernelOp kernel, mlir::Value tensor);

}  // namespace braze::passes
