// Waiting for a GPU, and measuring it. To compute on one, see `CompileOptions::device`.
#pragma once

#include <braze/view.h>

#include <functional>
#include <vector>

namespace braze {

/// The name, chip and memory of each CUDA device, or why there is none. For people to read.
BRAZE_API std::string describe_gpus();

/// Waits for all the work that is queued in `stream`. On the CPU it does nothing.
BRAZE_API void synchronize(Device device, Stream stream = nullptr);

/// The seconds between two CUDA events, recorded in `stream` before and after `enqueue` runs. Waits
/// for the second. Throws for any device but a real GPU.
BRAZE_API double time_on_gpu(Device device, const std::function<void()>& enqueue,
                             Stream stream = nullptr);

/// Captures the work that `enqueue` puts in its stream as a CUDA graph, replays the graph `replays`
/// times, and returns the seconds that each took. The host's launch overhead is not included.
/// Throws for any device but a real GPU, and for work that cannot be captured.
BRAZE_API std::vector<double> time_replays_on_gpu(Device device,
                                                  const std::function<void(Stream)>& enqueue,
                                                  int replays);

/// The memory traffic of GPU kernels, summed over the loads and stores of each warp.
struct Traffic {
  /// The 32-byte sectors of global memory that were accessed.
  std::int64_t sectors = 0;
  /// The extra passes over shared memory that bank conflicts caused.
  std::int64_t bank_conflicts = 0;
};

/// Counts the traffic of the kernels that this thread runs on `Device::cuda_emulator` during
/// `calls`. Accesses to the views in `ignored` are left out.
BRAZE_API Traffic count_traffic(const std::function<void()>& calls,
                                const std::vector<View>& ignored = {});

}  // namespace braze
