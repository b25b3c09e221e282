// What metrics, profilers and debuggers say about a kernel.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::compiler {

/// Its first few kinds of operation, as in `braze_fma_maximum_reduce_max`.
std::string readable_name(ir::KernelOp kernel);

/// To results and to the tensors between kernels.
std::int64_t elements_written(ir::KernelOp kernel);

/// Of the widest vector that a kernel's `loops` compute with or store.
int widest_lanes(mlir::Operation* loops);

}  // namespace braze::compiler
