// Lays out a thread's scratch memory: the tensors of stages, and after them the rows of folds.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/kernel_frame.h"

namespace braze::codegen::cpu {

/// The box that holds a tile of `stage`. Rows that are read across may be longer than the tile's.
ir::Extents scratch_shape(ir::StageOp stage);

class Scratch {
 public:
  /// Locates each stage's tensor, at or after `start`. Tensors that are filled `once` keep their
  /// memory. The others reuse that of tensors with no reader left, so less has to stay in cache.
  Scratch(VectorBuilder& builder, KernelFrame& frame, mlir::Value start,
          llvm::ArrayRef<ir::StageOp> once, llvm::ArrayRef<ir::StageOp> in_each_tile);

  /// The address of memory that lasts until the next stage starts.
  mlir::Value take(const ir::Size& bytes);
  void start_stage() { next_ = scratch_bytes_; }

 private:
  mlir::Value address(const ir::Size& offset, const ir::Size& bytes);

  VectorBuilder& builder_;
  KernelFrame& frame_;
  mlir::Value start_;
  ir::Size scratch_bytes_;
  ir::Size next_;
};

}  // namespace braze::codegen::cpu
