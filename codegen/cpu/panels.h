// Loops that cut the rows of a tensor into short panels, as those that pack an operand do.
#pragma once

#include "codegen/cpu/loop_nest.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Has the loops follow the rows that they read, and gives the last panel a nest of its own if it
/// overhangs them. Empty if `nest` has no panels, or needs neither.
LoopPlans plan_panels(const LoopNest& nest);

}  // namespace braze::codegen::cpu
