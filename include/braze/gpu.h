// Waiting for a GPU, and measuring it. To compute on one, see `CompileOptions::device`.
#pragma once

#include <braze/view.h>

#include <functional>
#include <vector>

namespace braze {

/// The name, chip and memory of each CUDA device, or why there is none. For people to read.
BRAZE_API std::string describe_gpus();

/// Waits for all that `stream` has been given. The CPU has nothing to wait for.
BRAZE_API void synchronize(Device device, Stream stream = nullptr);

/// The seconds between two CUDA events, recorded in `stream` before and after `enqueue` runs. Waits
/// for the second. Throws for any device but a real GPU.
BRAZE_API double time_on_gpu(Device device, const std::function<void()>& enqueue,
                             Stream stream = nullptr);

/// Captures what `enqueue` gives the stream that it is passed as a CUDA graph, and returns the
/// seconds of each of `replays` replays. The host's time to launch kernels is no part of those.
/// Throws for any device but a real GPU, and for work that cannot be captured.
BRAZE_API std::vector<double> time_replays_on_gpu(Device device,
                                                  const std::function<void(Stream)>& enqueue,
                                                  int replays);

/// What kernels ask of a GPU's memory, summed over the loads and stores of each warp.
struct Traffic {
  /// Of global memory, 32 bytes each.
  std::int64_t sectors = 0;
  /// The further passes over shared memory that threads cause by meeting in a bank.
  std::int64_t bank_conflicts = 0;
};

/// Counts what the calling thread runs on `Device::cuda_emulator` during `calls`, apart from its
/// accesses to `ignored`.
BRAZE_API Traffic count_traffic(const std::function<void()>& calls,
                                const std::vector<View>& ignored = {});

}  // namespace braze
