// Finds memory for the tensors of a fused graph.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/formula_writer.h"
#include "compiler/weights.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

class BufferPlan {
 public:
  /// Fills in the `constants` and `temporary_bytes` of `plan`, and what its outputs may overwrite.
  /// Tensors between kernels share memory where their lives do not overlap.
  BufferPlan(ir::GraphOp graph, const Weights& weights, FormulaWriter& formulas,
             runtime::Plan& plan);

  /// Where a call finds `tensor`, which a kernel uses or gives.
  runtime::BufferRef locate(mlir::Value tensor) const;

 private:
  struct Buffer {
    runtime::BufferRef::Kind kind = {};
    std::size_t index = 0;
    ir::Size byte_offset;
  };

  ir::Size place_temporaries(ir::GraphOp graph);

  FormulaWriter& formulas_;
  llvm::DenseMap<mlir::Value, Buffer> buffers_;
};

}  // namespace braze::compiler
