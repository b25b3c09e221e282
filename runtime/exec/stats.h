// The counts that `Metrics` reports.
#pragma once

#include <braze/metrics.h>

#include <deque>
#include <functional>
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

/// Most signatures are never described, so that waits until metrics are asked for.
using Describer = std::shared_ptr<const std::function<Description()>>;

/// The calls of one signature. Each does the same work, so a call only increments a counter.
class ProgramStats {
 public:
  ProgramStats(const Program& program, Values values, const Threading& threading, Math math,
               Describer signature);

  /// `slot` is as for a `SpreadCounter`.
  void count_call(unsigned slot) { calls_.increment(slot); }
  /// Counts the call as timed too. It must add each kernel's time to the numbers that are returned.
  std::span<std::atomic<std::int64_t>> time_call();
  /// Corrects the counts of a call that ran the signature's program at other sizes.
  void count_sizes(const Program& program, Values values, bool is_timed);

  /// Adds to the total work. It returns the kernels, without their `signature`.
  std::vector<KernelMetrics> add_to(Work& total) const;
  std::string signature() const;

 private:
  /// How much more a kernel did in calls at other sizes than it would have at the signature's.
  struct Excess {
    std::atomic<std::int64_t> elements = 0;
    std::atomic<std::int64_t> bytes = 0;
    std::atomic<std::int64_t> timed_bytes = 0;
    std::atomic<std::int64_t> timed_flops = 0;
  };

  SpreadCounter calls_;
  std::atomic<std::int64_t> timed_calls_ = 0;
  std::vector<std::atomic<std::int64_t>> nanoseconds_;
  std::vector<Excess> excesses_;
  std::atomic<bool> has_other_sizes_ = false;
  /// Each kernel's metrics for one call.
  std::vector<KernelMetrics> kernels_;
  Describer signature_;
};

/// How a new signature differs from the one that its plan was made for, in a form that needs no
/// memory.
struct NewShape {
  /// The name of the input, or null if only strides differ.
  std::shared_ptr<const std::string> name;
  Shape shape;
  Shape was;
};

/// All that one function or executable has done. Thread-safe.
class FunctionStats {
 public:
  bool is_timing() const { return is_timing_.load(std::memory_order_relaxed); }
  void set_timing(bool on) { is_timing_ = on; }

  void count_hit(unsigned slot) { hits_.increment(slot); }
  /// Each run of a program counts as a call. This corrects that for a call that runs several.
  void adjust_calls(std::int64_t by) {
    call_adjustment_ += by;
    if (is_timing()) timed_call_adjustment_ += by;
  }
  /// `program_stats` is listed for as long as it has another owner, and then only counts in the
  /// totals.
  void add(std::shared_ptr<const ProgramStats> program_stats);
  void record_miss(Describer signature, double seconds);
  /// This allocates nothing, once `reserve_misses` has been called.
  void record_miss(NewShape difference);
  void reserve_misses();
  void record_plan(NewPlan plan);

  /// Neither fills in the evictions, which the signature cache counts.
  CacheStats cache_stats() const;
  Metrics metrics() const;

 private:
  struct RecordedMiss {
    double seconds = 0;
    /// One of these two is set.
    Describer signature;
    std::optional<NewShape> new_shape;
  };

  std::vector<Miss> describe_misses() const;
  void push(RecordedMiss miss);
  void retire_unused_programs();

  SpreadCounter hits_;
  std::atomic<bool> is_timing_ = false;
  alignas(128) mutable std::mutex mutex_;
  std::atomic<std::int64_t> call_adjustment_ = 0;
  std::atomic<std::int64_t> timed_call_adjustment_ = 0;
  std::int64_t miss_count_ = 0;
  double compile_seconds_ = 0;
  Work retired_;
  std::list<std::shared_ptr<const ProgramStats>> programs_;
  /// How many programs were left after the last search for unused ones.
  std::size_t last_in_use_ = 0;
  /// A ring: miss number `n` is at `n % misses_kept`.
  std::vector<RecordedMiss> misses_;
  std::int64_t plan_count_ = 0;
  std::deque<NewPlan> plans_;
};

}  // namespace braze::runtime
