// The operations in a stage's body, for any target. A target supplies the loops and the accesses.
#pragma once

#include "codegen/iteration.h"
#include "codegen/kernel_frame.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen {

/// A sum of floats that adds its terms in order starts a new partial total after this many, which
/// bounds its rounding error.
inline constexpr std::int64_t sum_block = 64;

/// Tags the store that reports a fault. Doing it once is enough, so it may be hoisted out of a
/// loop.
inline constexpr llvm::StringLiteral fault_tag = "fault";

class BodyEmitter {
 protected:
  BodyEmitter(LaneBuilder& builder, const Arithmetic& arithmetic, KernelFrame& frame,
              const ir::Accesses& accesses)
      : frame_(frame), accesses_(accesses), builder_(builder), arithmetic_(arithmetic) {}
  ~BodyEmitter() = default;

  /// `offset` is an expression of the stage's variables. A null `condition` holds in every lane.
  virtual mlir::Value load(const Iteration& iteration, const Memory& memory,
                           const ir::IndexExpr& offset, mlir::Value condition) = 0;
  virtual void store(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
                     mlir::Value condition, mlir::Value value) = 0;
  virtual Values emit_fold(ir::FoldOp fold, const Iteration& iteration) = 0;
  /// A target's own code for `cast`, or null for the usual.
  virtual mlir::Value emit_cast(ir::CastOp /*cast*/) { return {}; }

  /// Returns what the block yields.
  Values emit_block(mlir::Block& block, Iteration iteration);
  /// Emits the body of `stage` at one position, and stores what it yields.
  void emit_position(ir::StageOp stage, const Iteration& iteration);

  /// How a fold makes the totals of no terms, and how it joins two sets of totals.
  struct Totals {
    std::function<Values()> start;
    std::function<Values(const Values&, const Values&)> join;
  };
  Totals in_registers(ir::FoldOp fold, std::int64_t width);
  /// A loop that gives each `block` of its steps a total of its own, and joins that to `total`.
  /// Blocks start at multiples of their length, wherever the loop begins.
  Values emit_blocked_sum(const Totals& totals, mlir::Value begin, mlir::Value end,
                          mlir::Value block, const Values& total, LaneBuilder::Step step);

  /// Whether `fold` is a sum of floats, whose rounding error grows with the length of a run of
  /// terms.
  static bool is_inexact(ir::FoldOp fold);
  Values identity(ir::FoldOp fold, std::int64_t width);
  /// `b` may hold scalars where `a` holds vectors.
  Values combine(ir::FoldOp fold, const Values& a, Values b, TermOrder order = TermOrder::unknown);
  /// `terms` in the lanes of `mask`, and the identity of `fold` in the others.
  Values or_identity(ir::FoldOp fold, mlir::Value mask, Values terms, std::int64_t width);

  /// The latest code for a scalar of the stage.
  mlir::Value code_of(mlir::Value scalar) const { return values_.at(scalar); }

  KernelFrame& frame_;
  const ir::Accesses& accesses_;

 private:
  mlir::Value emit_op(mlir::Operation* op, Iteration& iteration);
  mlir::Value emit_put(ir::PutOp put, const Iteration& iteration);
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
