// The operations in a stage's body, for any target. A target supplies the loops and the accesses.
#pragma once

#include "codegen/iteration.h"
#include "codegen/kernel_frame.h"
#include "codegen/stage_indices.h"

namespace braze::codegen {

/// A sum that is not spread further starts afresh this often, which bounds its rounding error.
inline constexpr std::int64_t sum_block = 64;

class BodyEmitter {
 protected:
  BodyEmitter(LaneBuilder& builder, const Arithmetic& arithmetic, KernelFrame& frame,
              const StageIndices& indices)
      : frame_(frame), indices_(indices), builder_(builder), arithmetic_(arithmetic) {}
  ~BodyEmitter() = default;

  /// `offset` is an expression of the stage's variables. A null `condition` holds in every lane.
  virtual mlir::Value load(const Iteration& iteration, const Memory& memory,
                           const ir::IndexExpr& offset, mlir::Value condition) = 0;
  virtual void store(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
                     mlir::Value condition, mlir::Value value) = 0;
  virtual mlir::Value emit_fold(ir::FoldOp fold, const Iteration& iteration) = 0;

  /// Returns what the block yields, if anything.
  mlir::Value emit_block(mlir::Block& block, Iteration iteration);
  /// The body of `stage` at one position, and the store of what it yields.
  void emit_position(ir::StageOp stage, const Iteration& iteration);

  /// How a fold makes a total of no terms, and how it joins two totals.
  struct Totals {
    std::function<mlir::Value()> start;
    std::function<mlir::Value(mlir::Value, mlir::Value)> join;
  };
  Totals in_registers(ir::FoldOp fold, std::int64_t width);
  /// A loop that gives each `block` of its steps a total of its own, and joins that to `total`.
  mlir::Value emit_blocked_sum(const Totals& totals, mlir::Value begin, mlir::Value end,
                               mlir::Value block, mlir::Value total, LaneBuilder::Step step);

  /// Whether the result depends on the order of the terms.
  static bool is_inexact(ir::FoldOp fold);
  mlir::Value identity(ir::FoldOp fold, std::int64_t width);
  /// `b` may be a scalar where `a` is a vector.
  mlir::Value combine(ir::FoldOp fold, mlir::Value a, mlir::Value b);

  KernelFrame& frame_;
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
