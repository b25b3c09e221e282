// Chooses how a fold is vectorised: its terms are spread across the lanes, each lane has a fold of
// its own, or a whole row of folds advances together.
#pragma once

#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// The terms of `fold`, where a formula counts as its nominal size.
std::int64_t nominal_terms(ir::FoldOp fold);
/// A fold that is not long takes its terms in order, in straight-line code.
bool is_long(ir::FoldOp fold);

/// Whether to vectorise the stage's own loops, and not its folds. It is decided on the whole stage,
/// whatever its tiles are.
Vectorize lanes_for(const Target& target, ir::StageOp stage);

/// How many positions each step takes, where `fold` runs ahead of the stage's vector loop. Small
/// folds share the step's arithmetic on addresses, and the shuffles that join their lanes.
std::int64_t folds_at_once(const Target& target, ir::FoldOp fold, const ir::Accesses& accesses);

LoopPlan plan_fold(const Target& target, const ir::Accesses& accesses, ir::FoldOp fold,
                   const Iteration& iteration, bool may_take_lanes);

/// The most positions that the vector loop of `plan` runs over, in any tile of `stage`.
ir::Size row_length(ir::StageOp stage, const LoopPlan& plan);

/// Whether `fold`, at the top of a stage with that plan, should take a whole row of terms at a time
/// and keep its totals in scratch. Totals in registers would take it down a narrow strip of
/// columns, which memory serves at half the speed. The order of each column's terms is the same.
bool goes_by_rows(ir::FoldOp fold, const ir::Accesses& accesses, const LoopPlan& plan);

}  // namespace braze::codegen::cpu
