// Dividing a range of independent tiles among threads.
#pragma once

#include <braze/threads.h>

#include <cstdint>

namespace braze::runtime {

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

/// Calls `body` on disjoint ranges that cover the tiles, on up to `threads` threads. Each thread
/// works through one long run, the same from call to call, and then takes from the ends of others'.
void for_each_tile(const Threading& threading, int threads, std::int64_t tiles,
                   const TileBody& body);

}  // namespace braze::runtime
