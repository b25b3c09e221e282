// The counts that `Metrics` reports.
#pragma once

#include <braze/metrics.h>

#include <deque>
#include <list>
#include <mutex>
#include <span>

#include "runtime/exec/counter.h"
#include "runtime/exec/program.h"
#include "runtime/threads/parallel.h"

namespace braze::runtime {

/// One thing in which signatures can differ, such as `the shape of "x"`, and what it is in one.
struct Trait {
  std::string subject;
  std::string value;
};

/// A signature in words.
struct Description {
  std::string summary;
  /// The traits are in the same order for all of one function's signatures.
  std::vector<Trait> traits;
};

/// The calls of one program. Each call does the same work, so a count is all that it has to add to.
class ProgramStats {
 public:
  ProgramStats(const Program& program, const Threading& threading, Math math,
               std::string signature);

  /// `slot` is as for a `SpreadCounter`.
  void count_call(unsigned slot) { calls_.increment(slot); }
  /// Counts the call as timed too. It must add each kernel's time to the numbers that are returned.
  std::span<std::atomic<std::int64_t>> time_call();

  /// Adds to the total work, and lists the kernels.
  void add_to(Metrics& metrics) const;

 private:
  SpreadCounter calls_;
  std::atomic<std::int64_t> timed_calls_ = 0;
  std::vector<std::atomic<std::int64_t>> nanoseconds_;
  /// Each kernel's metrics for one call. The signature may be long, so it is held once, apart.
  std::vector<KernelMetrics> kernels_;
  std::string signature_;
};

/// All that one function or executable has done. Thread-safe.
class FunctionStats {
 public:
  bool is_timing() const { return is_timing_.load(std::memory_order_relaxed); }
  void set_timing(bool on) { is_timing_ = on; }

  void count_hit(unsigned slot) { hits_.increment(slot); }
  /// `program_stats` is listed for as long as it has another owner, and then only counts in the
  /// totals.
  void record_miss(std::shared_ptr<const ProgramStats> program_stats, std::vector<Trait> traits,
                   double seconds);

  /// Neither fills in the evictions, which the signature cache counts.
  CacheStats cache_stats() const;
  Metrics metrics() const;

 private:
  struct RecordedMiss {
    Miss miss;
    std::vector<Trait> traits;
  };

  std::string difference_from_nearest(const std::vector<Trait>& traits) const;
  void retire_unused_programs();

  SpreadCounter hits_;
  std::atomic<bool> is_timing_ = false;
  alignas(128) mutable std::mutex mutex_;
  std::int64_t miss_count_ = 0;
  double compile_seconds_ = 0;
  Work retired_;
  std::list<std::shared_ptr<const ProgramStats>> programs_;
  /// How many programs were left after the last search for unused ones.
  std::size_t last_in_use_ = 0;
  std::deque<RecordedMiss> misses_;
};

}  // namespace braze::runtime
