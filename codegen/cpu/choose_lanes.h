// Chooses which loops of a nest fill the lanes: one axis, interleaved channels or short rows, or
// planes that share their work.
#pragma once

#include "codegen/cpu/loop_nest.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Each plane is a copy of the body. This bounds the instructions in all of them.
inline constexpr double max_planar_size = 512;

/// The plan with the fewest estimated instructions for each position, among those that `lanes`
/// allows.
LoopPlan choose_lanes(const LoopNest& nest, Vectorize lanes);

}  // namespace braze::codegen::cpu
