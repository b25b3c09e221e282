#pragma once

#include <stdint.h>

namespace braze::runtime {

/// The most steps that a loop takes. It equals `ir::LoopEndOp::most_steps`, which this folder
/// cannot include.
inline constexpr int64_t loop_step_limit = int64_t{1} << 30;
inline constexpr char endless_loop_message[] =
    "a loop has not ended within the limit of 2^30 steps";

}  // namespace braze::runtime
