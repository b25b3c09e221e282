// Lays out a thread's scratch memory: the tensors of stages, and after them the rows of folds.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/kernel_frame.h"

namespace braze::codegen::cpu {

class Scratch {
 public:
  /// Locates each stage's tensor, at or after `start`. Tensors that are filled `once` keep their
  /// memory. The others reuse that of tensors with no reader left, so less has to stay in cache.
  Scratch(VectorBuilder& builder, KernelFrame& frame, mlir::Value start,
          llvm::ArrayRef<ir::StageOp> once, llvm::ArrayRef<ir::StageOp> in_each_tile);

  /// The offset of the element `at` of `tensor`, in the scratch of the tile at `position`.
  ir::IndexExpr offset_of(mlir::Value tensor, llvm::ArrayRef<ir::IndexExpr> at,
                          llvm::ArrayRef<ir::IndexExpr> position);

  /// The address of memory that lasts until the next stage starts.
  mlir::Value take(const ir::Size& bytes);
  void start_stage() { next_ = tensor_bytes_; }

 private:
  const ir::Extents& shape_of(ir::StageOp stage);
  mlir::Value address(const ir::Size& offset, const ir::Size& bytes);

  VectorBuilder& builder_;
  KernelFrame& frame_;
  mlir::Value start_;
  llvm::DenseMap<mlir::Operation*, ir::Extents> shapes_;
  /// The bytes that the stages' tensors take.
  ir::Size tensor_bytes_;
  ir::Size next_;
};

}  // namespace braze::codegen::cpu
