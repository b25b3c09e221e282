#include "runtime/threads/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/fail.h"
#include "runtime/threads/thread_pool.h"

namespace braze::runtime {
namespace {

/// A few times what it costs the caller to wake a sleeping worker.
constexpr std::int64_t least_cycles_per_thread = 20'000;

/// A thread's run is cut into this many pieces, or into single tiles if it has fewer.
constexpr std::int64_t pieces_per_thread = 16;

struct alignas(4) Pieces {
  std::uint16_t begin = 0;
  std::uint16_t end = 0;
};

/// What is left of one thread's run. Each take is half of it, so that there are few of them.
class alignas(64) Run {
 public:
  void assign(std::int64_t begin, std::int64_t end) {
    left_.store({static_cast<std::uint16_t>(begin), static_cast<std::uint16_t>(end)},
                std::memory_order_relaxed);
  }

  /// The owner takes from the front, and others from the back. Empty when nothing is left.
  Pieces take(bool from_front) {
    Pieces left = left_.load(std::memory_order_relaxed);
    while (left.begin != left.end) {
      const int count = (left.end - left.begin + 1) / 2;
      const auto cut =
          static_cast<std::uint16_t>(from_front ? left.begin + count : left.end - count);
      const Pieces front = {left.begin, cut};
      const Pieces back = {cut, left.end};
      if (left_.compare_exchange_weak(left, from_front ? back : front, std::memory_order_relaxed))
        return from_front ? front : back;
    }
    return left;
  }

 private:
  std::atomic<Pieces> left_;
};

class Job {
 public:
  Job(int threads, std::int64_t tiles, const TileBody& body)
      : threads_(threads),
        tiles_(tiles),
        pieces_(std::min(tiles, threads * pieces_per_thread)),
        body_(body) {
    for (int i = 0; i < threads; ++i)
      runs_[i].assign(pieces_ * i / threads, pieces_ * (i + 1) / threads);
  }

  /// Returns when every piece has been taken.
  void work(int thread) {
    for (int i = 0; i < threads_; ++i) {
      Run& run = runs_[(thread + i) % threads_];
      for (Pieces taken = run.take(i == 0); taken.begin != taken.end; taken = run.take(i == 0))
        body_(thread, first_tile(taken.begin), first_tile(taken.end));
    }
  }

 private:
  std::int64_t first_tile(std::int64_t piece) const {
    return (tiles_ / pieces_ * piece) + (tiles_ % pieces_ * piece / pieces_);
  }

  int threads_;
  std::int64_t tiles_;
  std::int64_t pieces_;
  const TileBody& body_;
  std::array<Run, max_threads> runs_;
};

}  // namespace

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
  Job job(threads, tiles, body);
  const std::function<void(int)> task = [&job](int thread) { job.work(thread); };
  if (threading.parallel_for) {
    threading.parallel_for(threads, task);
  } else {
    run_with_helpers(threads, task);
  }
}

}  // namespace braze::runtime
