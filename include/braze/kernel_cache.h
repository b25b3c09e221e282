// The machine code that all graphs in a process share, in memory and on disk. All of this is
// thread-safe.
#pragma once

#include <braze/export.h>

#include <cstdint>
#include <string>

namespace braze {

/// Machine code is shared by every graph in the process whose loops are the same, such as one
/// graph at several batch sizes.
struct KernelCacheStats {
  /// Kernels whose machine code was in memory already.
  std::uint64_t hits = 0;
  /// Kernels that LLVM compiled.
  std::uint64_t compilations = 0;
  /// Kernels in memory now, and the size of their object files.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  /// Kernels that were read from disk.
  std::uint64_t disk_hits = 0;
  /// Kernels dropped from memory to keep within the limits.
  std::uint64_t evictions = 0;
  /// The time that LLVM took, summed over threads.
  double compile_seconds = 0;
};

/// The counts since the process started.
BRAZE_API KernelCacheStats kernel_cache_stats();

/// `BRAZE_CACHE_DIR` if it is set, and otherwise `braze` in the XDG cache folder.
BRAZE_API std::string default_cache_folder();

/// Past a limit, the least recently used kernels are evicted. A kernel's code stays loaded for as
/// long as a cached signature or an `Executable` uses it.
struct KernelCacheOptions {
  std::uint64_t memory_entries = 1024;
  std::uint64_t memory_bytes = 64 << 20;
  /// The disk cache, created on first use and private to the user. An empty name turns it off.
  std::string folder = default_cache_folder();
  std::uint64_t disk_entries = 4096;
  std::uint64_t disk_bytes = 256 << 20;
};

/// The current options.
BRAZE_API KernelCacheOptions kernel_cache_options();
/// The limits on memory apply at once, and those on disk from the next kernel that is written.
BRAZE_API void set_kernel_cache_options(const KernelCacheOptions& options);

/// A count of files, and the sum of their sizes.
struct DiskCacheUsage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// Counts braze's own files in the cache folder. If the folder exists but braze refuses to use it,
/// throws a `RuntimeError` that says why.
BRAZE_API DiskCacheUsage disk_cache_usage();
/// Removes only braze's own files, and returns what they took up. Throws as `disk_cache_usage`
/// does, or if one cannot be removed.
BRAZE_API DiskCacheUsage clear_disk_cache();

}  // namespace braze
