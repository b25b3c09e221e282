// What metrics, profilers and debuggers say about a kernel.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::compiler {

/// A name made of the kernel's first few kinds of operation, as in `braze_fma_maximum_reduce_max`.
std::string readable_name(ir::KernelOp kernel);

/// The elements that the kernel writes to outputs and to the tensors between kernels.
ir::Size elements_written(ir::KernelOp kernel);
/// Whether it takes two buffers, and copies elements from one to the same offsets in the other.
bool only_copies(ir::KernelOp kernel);

/// About how many floating-point operations the kernel does. A multiply-add counts as two, and any
/// other function as one.
std::int64_t flop_count(ir::KernelOp kernel);

/// How many times the bodies of the kernel's stages and folds run, which its cost grows with.
ir::Size iteration_count(ir::KernelOp kernel);

/// The number of lanes in the widest vector that a kernel's `loops` compute with or store.
int widest_lanes(mlir::Operation* loops);

}  // namespace braze::compiler
