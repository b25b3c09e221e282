// Running a range of independent tiles on several threads.
#pragma once

#include <braze/threads.h>

#include <cstdint>

namespace braze::runtime {

/// A few times what it costs the caller to wake a sleeping worker.
inline constexpr std::int64_t least_cycles_per_thread = 20'000;

/// The threads that the caller allows. Both fields are as in `CompileOptions`.
struct Threading {
  int threads = 0;
  ParallelFor parallel_for = {};

  /// Throws in the name of `operation` if the count, or `BRAZE_THREADS`, is out of range.
  void validate(const char* operation) const;

  /// How many threads repay their cost on work that takes one core `cycles`.
  int threads_for(std::int64_t tiles, std::int64_t cycles) const;
};

/// `thread` is below the count of threads, and no two calls with one `thread` run at once. Must not
/// throw.
using TileBody = std::function<void(int thread, std::int64_t begin, std::int64_t end)>;

/// Calls `body` on disjoint ranges that cover the tiles, on up to `threads` threads.
void for_each_tile(const Threading& threading, int threads, std::int64_t tiles,
                   const TileBody& body);

}  // namespace braze::runtime
