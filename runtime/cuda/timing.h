// Times work on a GPU with CUDA events. Both functions wait for the work.
#pragma once

#include <functional>
#include <vector>

#include "runtime/cuda/context.h"

namespace braze::runtime::cuda {

/// The seconds that `stream` spends on what `enqueue` gives it.
double time_in_stream(Context& context, const std::function<void()>& enqueue, Stream stream);

/// Captures what `enqueue` gives its stream as a CUDA graph, and returns the seconds of each
/// replay.
std::vector<double> time_replays(Context& context, const std::function<void(Stream)>& enqueue,
                                 int replays);

}  // namespace braze::runtime::cuda
