// Finds memory for the tensors of a fused graph.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/weights.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

class BufferPlan {
 public:
  /// Fills in the `constants` and `temporary_bytes` of `plan`, and what its outputs may overwrite.
  /// Tensors between kernels share memory where their lives do not overlap.
  BufferPlan(ir::GraphOp graph, const Weights& weights, runtime::Plan& plan);

  /// Where a call finds `tensor`, which a kernel uses or gives.
  runtime::BufferRef locate(mlir::Value tensor) const;

 private:
  std::size_t place_temporaries(ir::GraphOp graph);

  llvm::DenseMap<mlir::Value, runtime::BufferRef> buffers_;
};

}  // namespace braze::compiler
