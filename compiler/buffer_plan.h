#pragma once

#include "ir/dialect/ops.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

using BufferPlan = llvm::DenseMap<mlir::Value, runtime::BufferRef>;

/// Finds memory for each tensor of a fused graph, and fills in the program's `constants`,
/// `temporary_bytes` and `in_place`. Tensors between kernels share memory where their lives do not
/// overlap.
BufferPlan plan_buffers(ir::GraphOp graph, runtime::Plan& program);

}  // namespace braze::compiler
