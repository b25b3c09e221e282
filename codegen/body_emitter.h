// The operations in a stage's body, for any target. A target supplies the loops and the accesses.
#pragma once

#include "codegen/iteration.h"
#include "codegen/scalar/elementwise.h"
#include "codegen/shape_history.h"
#include "codegen/stage_indices.h"

namespace braze::codegen {

struct Memory {
  /// A pointer, or a vector of them.
  mlir::Value address;
  /// As held in registers. Booleans are bytes in memory.
  mlir::Type element;
  /// Whether a load may run up to a register past the last element. Scratch has room for that.
  bool padded = false;
  /// A number of bytes that `address` is known to be a multiple of.
  std::int64_t alignment = 1;
  /// Whether it is known that nothing writes here while the kernel runs.
  bool read_only = false;
  /// Whether stores should go past the caches.
  bool streamed = false;
};

/// What a stage needs of the kernel around it.
struct StageContext {
  llvm::function_ref<Memory(mlir::Value tensor)> memory_of;
  /// Emits the code that makes the call fail with `message`.
  llvm::function_ref<void(llvm::StringRef message)> report_fault;
  /// Empty unless the builder takes sizes as arguments.
  Variation variation = {};
};

class BodyEmitter {
 protected:
  BodyEmitter(LaneBuilder& builder, const Arithmetic& arithmetic, const StageContext& context,
              const StageIndices& indices)
      : context_(context), indices_(indices), builder_(builder), arithmetic_(arithmetic) {}
  ~BodyEmitter() = default;

  /// `offset` is an expression of the stage's variables. A null `condition` holds in every lane.
  virtual mlir::Value load(const Iteration& iteration, const Memory& memory,
                           const ir::IndexExpr& offset, mlir::Value condition) = 0;
  virtual void store(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
                     mlir::Value condition, mlir::Value value) = 0;
  virtual mlir::Value emit_fold(ir::FoldOp fold, const Iteration& iteration) = 0;

  /// Returns what the block yields, if anything.
  mlir::Value emit_block(mlir::Block& block, Iteration iteration);

  /// Whether the result depends on the order of the terms.
  static bool is_inexact(ir::FoldOp fold);
  mlir::Value identity(ir::FoldOp fold, std::int64_t width);
  /// `b` may be a scalar where `a` is a vector.
  mlir::Value combine(ir::FoldOp fold, mlir::Value a, mlir::Value b);

  const StageContext& context_;
  const StageIndices& indices_;

 private:
  mlir::Value emit_op(mlir::Operation* op, Iteration& iteration);
  mlir::Value emit_iota(mlir::Operation* op, const Iteration& iteration);
  mlir::Value emit_fetch(ir::FetchOp fetch, const Iteration& iteration);
  mlir::Value emit_bind(ir::BindOp bind, Iteration& iteration);
  mlir::Value emit_switch(ir::SwitchOp choice, const Iteration& iteration);
  mlir::Value emit_arms(ir::SwitchOp choice, std::size_t first, std::size_t last,
                        const Iteration& iteration);

  LaneBuilder& builder_;
  Arithmetic arithmetic_;
  /// The latest code for each of the stage's scalars.
  llvm::DenseMap<mlir::Value, mlir::Value> values_;
};

}  // namespace braze::codegen
