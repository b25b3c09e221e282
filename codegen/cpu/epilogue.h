// Runs the stage after a contraction on its tiles of registers, so that the sums are never stored.
#pragma once

#include "codegen/cpu/emit_stage.h"

namespace braze::codegen::cpu {

/// Whether `next`, which follows `stage` in a kernel, can be its epilogue. It must be short, be the
/// only user, and take each of a tile's sums once, with the lanes side by side in all that it
/// touches.
bool is_epilogue(ir::StageOp stage, ir::StageOp next);

class Epilogue final : BodyEmitter {
 public:
  /// `accesses` and `iteration` are those of `stage`, for which `is_epilogue` holds.
  Epilogue(const StageContext& context, ir::StageOp contraction, ir::StageOp stage,
           const ir::Accesses& accesses, Iteration iteration);

  /// Emits the stage for one row of `sums`. `position` has a value for each axis of the contraction
  /// but the lanes.
  void emit(llvm::ArrayRef<mlir::Value> position, mlir::Value sums);
  /// Prefetches the memory that `emit` will touch there.
  void prefetch(llvm::ArrayRef<mlir::Value> position);

 private:
  Iteration iteration_at(llvm::ArrayRef<mlir::Value> position, std::int64_t columns);
  mlir::Value load(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
                   mlir::Value condition) override;
  void store(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
             mlir::Value condition, mlir::Value value) override;
  Values emit_fold(ir::FoldOp fold, const Iteration& iteration) override;

  VectorBuilder& builder_;
  ir::StageOp contraction_;
  ir::StageOp stage_;
  Iteration iteration_;
  /// The columns in each panel but the last, and in that.
  std::int64_t width_;
  std::int64_t last_width_;
  mlir::Value sums_;
};

}  // namespace braze::codegen::cpu
