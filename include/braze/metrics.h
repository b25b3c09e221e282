// What a `Function` or an `Executable` has done since it was made.
#pragma once

#include <braze/options.h>

#include <iosfwd>
#include <string>
#include <vector>

namespace braze {

/// How the requests to an `Executable` or a `Function` were served.
struct CacheStats {
  /// Calls whose signature had been met before.
  std::int64_t hits = 0;
  /// New signatures. Most are served by a plan that exists already.
  std::int64_t misses = 0;
  /// Signatures dropped to keep within `CompileOptions::max_signatures`.
  std::int64_t evictions = 0;
  /// The time spent building graphs and compiling them, summed over threads.
  double compile_seconds = 0;
  /// Plans made. `kernel_cache_stats` says for how many of their kernels LLVM had to run.
  std::int64_t plans = 0;
};

/// The work of a kernel, or of all a function's kernels.
struct Work {
  std::int64_t calls = 0;
  /// The elements written to results and to the tensors between kernels.
  std::int64_t elements = 0;
  /// The bytes read from memory and written to it, as the schedule predicts.
  std::int64_t bytes = 0;
  /// The calls that were made with timing on, their bytes, and their wall-clock time.
  std::int64_t timed_calls = 0;
  std::int64_t timed_bytes = 0;
  double seconds = 0;
  /// The floating-point operations of the timed calls, in spare lanes too. A multiply-add is two.
  std::int64_t timed_flops = 0;

  /// These are 0 if no call was timed.
  double gigaflops_per_second() const { return seconds > 0 ? timed_flops / seconds / 1e9 : 0; }
  double gigabytes_per_second() const { return seconds > 0 ? timed_bytes / seconds / 1e9 : 0; }
};

/// What one kernel of one signature has done, and how it was compiled.
struct KernelMetrics {
  /// The kernel's symbol, as `perf` and `gdb` show it.
  std::string name;
  /// The arguments of the calls that it serves.
  std::string signature;
  Work work;
  /// Elements in its widest vector; 1 for scalar code.
  int lanes = 1;
  /// The most threads that the kernel asks for. It gets fewer while other calls are using the
  /// cores. On a GPU, this is the number of threads in a block.
  int threads = 1;
  /// The option that it was compiled with.
  Math math = Math::strict;
  /// The labels or source lines of its first few operations. A model's labels are its nodes' names.
  std::string origins = {};
};

/// A new signature.
struct Miss {
  /// How it differs from the most similar of those before it, as in
  /// `the shape of "x" is [9, 64], was [8, 64]`.
  std::string difference;
  double compile_seconds = 0;
};

/// A plan that had to be made, since none of the others could serve a call.
struct NewPlan {
  /// Why not, as in `s0 < 16 fails, where s0 is 16 (axis 1 of "x")`.
  std::string cause;
  double compile_seconds = 0;
};

/// A snapshot of the counts.
struct Metrics {
  /// The total over all signatures, evicted ones included.
  Work work;
  CacheStats cache;
  /// The kernels of the cached signatures: oldest signature first, then in launch order.
  std::vector<KernelMetrics> kernels;
  /// The last 64 misses, oldest first.
  std::vector<Miss> misses;
  /// The last 64 plans, oldest first.
  std::vector<NewPlan> plans;
};

/// A table for people to read. Its format may change.
BRAZE_API std::string to_string(const Metrics& metrics);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const Metrics& metrics);

}  // namespace braze
