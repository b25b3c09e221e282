// Dividing a range of independent tiles among threads.
#pragma once

#include "steps.h"

namespace braze::runtime {

/// What is left of one thread's run of tiles. Each take is half of it, so that there are few takes.
class alignas(64) TileRun {
 public:
  struct alignas(4) Pieces {
    uint16_t begin = 0;
    uint16_t end = 0;
  };

  void assign(int64_t begin, int64_t end) {
    left_ = {static_cast<uint16_t>(begin), static_cast<uint16_t>(end)};
  }

  /// The owner takes from the front, and others from the back. Empty when nothing is left.
  Pieces take(bool from_front) {
    Pieces left;
    __atomic_load(&left_, &left, __ATOMIC_RELAXED);
    while (left.begin != left.end) {
      const int count = (left.end - left.begin + 1) / 2;
      const auto cut = static_cast<uint16_t>(from_front ? left.begin + count : left.end - count);
      Pieces front = {left.begin, cut};
      Pieces back = {cut, left.end};
      if (__atomic_compare_exchange(&left_, &left, from_front ? &back : &front, /*weak=*/true,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return from_front ? front : back;
    }
    return left;
  }

 private:
  Pieces left_;
};

/// Each thread works through one long run of tiles, the same from call to call, and then takes from
/// the ends of the others' runs.
class TileJob {
 public:
  /// `runs` has a place for each thread.
  TileJob(int threads, int64_t tiles, TileRun* runs)
      : threads_(threads),
        tiles_(tiles),
        pieces_(lesser(tiles, threads * pieces_per_thread)),
        runs_(runs) {
    for (int i = 0; i < threads; ++i)
      runs_[i].assign(pieces_ * i / threads, pieces_ * (i + 1) / threads);
  }

  /// Calls `body(thread, begin, end)` until every tile has been taken.
  void work(int thread, auto& body) const {
    for (int i = 0; i < threads_; ++i) {
      TileRun& run = runs_[(thread + i) % threads_];
      for (auto taken = run.take(i == 0); taken.begin != taken.end; taken = run.take(i == 0))
        body(thread, first_tile(taken.begin), first_tile(taken.end));
    }
  }

 private:
  /// A thread's run is cut into this many pieces, or into single tiles if it has fewer.
  static constexpr int64_t pieces_per_thread = 16;

  int64_t first_tile(int64_t piece) const {
    return (tiles_ / pieces_ * piece) + (tiles_ % pieces_ * piece / pieces_);
  }

  int threads_;
  int64_t tiles_;
  int64_t pieces_;
  TileRun* runs_;
};

}  // namespace braze::runtime
