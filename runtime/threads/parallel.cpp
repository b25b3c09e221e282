#include "runtime/threads/parallel.h"

#include <algorithm>
#include <array>

#include "runtime/fail.h"
#include "runtime/standalone/tile_job.h"
#include "runtime/threads/thread_pool.h"

namespace braze::runtime {

void Threading::validate(const char* operation) const {
  if (threads < 0 || threads > max_threads) {
    fail("{}: threads is {}; expected 1 to {}, or 0 for the default", operation, threads,
         max_threads);
  }
  default_thread_count();
}

int Threading::threads_for(std::int64_t tiles, std::int64_t cycles) const {
  const std::int64_t useful = std::min(tiles, cycles / least_cycles_per_thread);
  if (useful <= 1) return 1;
  return std::min<std::int64_t>(useful, threads != 0 ? threads : default_thread_count());
}

void for_each_tile(const Threading& threading, int threads, std::int64_t tiles,
                   const TileBody& body) {
  if (tiles == 0) return;
  if (threads == 1) {
    body(0, 0, tiles);
    return;
  }
  std::array<TileRun, max_threads> runs;
  const TileJob job(threads, tiles, runs.data());
  const std::function<void(int)> task = [&](int thread) { job.work(thread, body); };
  if (threading.parallel_for) {
    threading.parallel_for(threads, task);
  } else {
    run_with_helpers(threads, task);
  }
}

}  // namespace braze::runtime
