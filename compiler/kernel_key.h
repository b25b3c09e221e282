// The two keys that keep a kernel from being emitted or compiled twice.
//
// Kernels of one graph with the same *kernel key* differ only in their buffers, so one is emitted
// for them all. Kernels of any graphs with the same *object key* share machine code. Their sizes
// may differ, and only emitting a kernel tells which sizes become arguments, so that key is of the
// loops.
#pragma once

#include "codegen/back_end.h"
#include "ir/analysis/structure.h"
#include "runtime/cache/digest.h"

namespace braze::compiler {

ir::Structure kernel_key(ir::KernelOp kernel);

/// `spellings` are those of the loops' context.
runtime::Digest object_key(mlir::ModuleOp loops, const codegen::BackEnd& back_end,
                           ir::Spellings& spellings);

}  // namespace braze::compiler
