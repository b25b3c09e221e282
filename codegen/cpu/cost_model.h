// What the passes need to know of a CPU: how long a group of stages takes, and its best tile.
#pragma once

#include "codegen/cpu/target.h"
#include "passes/cost_model.h"

namespace braze::codegen::cpu {

/// The model describes a nominal core, with the registers and the threads of `target`. A tile
/// depends as little as possible on the outermost extent, so that a new batch size finds old code.
passes::CostModel cost_model(const Target& target);

}  // namespace braze::codegen::cpu
