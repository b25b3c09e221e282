// Follows indices that divide a loop's variable, as they do where a loop reads a flattened tensor.
#pragma once

#include "codegen/cpu/borders.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Whether one of `sites` divides `variable`. Each vector must then start in the same phase.
bool is_periodic(const Iteration& iteration, unsigned variable, Sites sites);

/// A division of `variable + phase` by `length`.
struct Period {
  ir::IndexExpr phase;
  ir::Size length;
};

std::int64_t least_period_for_a_loop(const LanePlan& lanes);

/// The shortest period of `sites` that is worth a loop of its own, since it fills a register and
/// does not repeat in a vector.
std::optional<Period> long_period(const Iteration& iteration, const LanePlan& lanes, Sites sites);

/// A loop over the periods that `loop` meets, of which the first and the last may be partial. The
/// variable of the loop that `body` gets is the place in the period.
Values for_each_period(LaneBuilder& builder, const Iteration& iteration, const Loop& loop,
                       const Period& period, const Values& carried, PartOfLoop body);

}  // namespace braze::codegen::cpu
