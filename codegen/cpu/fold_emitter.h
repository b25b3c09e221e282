// The folds in a stage's body. In scalar code a fold spreads its terms over the lanes, and joins
// those at the end. In vector code each lane has a fold of its own.
#pragma once

#include "codegen/cpu/emit_stage.h"
#include "codegen/cpu/vector_loop.h"

namespace braze::codegen::cpu {

/// A `BodyEmitter` with a CPU's folds and loads. The emitter of the stage's own loops derives from
/// it, and supplies the stores.
class FoldEmitter : protected BodyEmitter {
 protected:
  FoldEmitter(const StageContext& context, const ir::Accesses& accesses);
  ~FoldEmitter() = default;

  mlir::Value load(const Iteration& iteration, const Memory& memory, const ir::IndexExpr& offset,
                   mlir::Value condition) override;
  Values emit_fold(ir::FoldOp fold, const Iteration& iteration) override;
  mlir::Value emit_cast(ir::CastOp cast) override;

  /// A fold's totals in scratch: for each of its values, the address of a row with an element for
  /// each position of the stage's vector loop.
  struct Rows {
    Values addresses;
    ir::IndexExpr column;
    /// Whether each element is the parts of a total, which have yet to be joined.
    bool are_parts = false;
  };

  /// Runs `folds` across the lanes, once for each position of the vector loop of the `stage` plan.
  /// They share that loop, so that they share their loads and none leaves the memory idle.
  llvm::SmallVector<Rows, 2> fold_each_position(llvm::ArrayRef<ir::FoldOp> folds,
                                                const LoopPlan& stage, const Iteration& outside);
  /// Runs the loops of `fold` outside the vector loop of the `stage` plan.
  Rows fold_by_rows(ir::FoldOp fold, const LoopPlan& stage, const Iteration& outside);
  /// Reads back what either of those two has left for the positions of `iteration`.
  Values load_totals(ir::FoldOp fold, const Rows& rows, const Iteration& iteration);

  VectorBuilder& builder_;
  Prefetcher& prefetcher_;

 private:
  /// The loops of one fold.
  struct Nest {
    ir::FoldOp fold;
    const LoopPlan& plan;
    BodyTraits::Kind kind;
    /// Null if the terms are added in turn.
    const Totals* totals = nullptr;
  };
  struct Folded {
    Values lanes;
    /// Whether the lanes are parts of one total. Otherwise each is the total of its position.
    bool are_partial;
  };

  Values emit_nest(Nest nest, llvm::ArrayRef<Loop> outer, Iteration iteration,
                   const Values& carried, LoopBody body);
  Values emit_unrolled(Nest nest, llvm::ArrayRef<Loop> outer, const Iteration& iteration,
                       Values carried, LoopBody body);
  Folded fold_to_lanes(ir::FoldOp fold, const Iteration& iteration);
  mlir::Value fold_to_parts(ir::FoldOp fold, const Iteration& iteration);
  mlir::Value emit_in_turn(ir::FoldOp fold, const LoopPlan& plan);
  Values find_winning_lane(ir::FoldOp fold, const Values& lanes);
  Memory row_of(ir::FoldOp fold, unsigned result, mlir::Value address);
  void prefetch_later_rows(ir::FoldOp fold, const Iteration& iteration, const ir::Size& length);
  Values pad_with_identity(ir::FoldOp fold, const Iteration& iteration, const Values& term,
                           mlir::Value fresh, std::int64_t width);

  Scratch& scratch_;
};

}  // namespace braze::codegen::cpu
