#pragma once

#include <braze/kernel_cache.h>

#include <optional>
#include <string>
#include <string_view>

#include "runtime/cache/digest.h"

namespace braze::runtime {

/// Bytes by key, as one file each in a folder that any number of threads and processes share. They
/// take no lock and keep no index, so one that dies leaves nothing to repair.
///
/// The bytes will be executed, so nothing is read that another user could have written.
class DiskCache {
 public:
  explicit DiskCache(KernelCacheOptions options) : options_(std::move(options)) {}

  /// Absent if there is no entry, or anything is amiss with it or with the folder.
  std::optional<std::string> read(const Digest& key) const;
  /// Does nothing if the disk refuses.
  void write(const Digest& key, std::string_view bytes) const;
  /// Does nothing if there is no such entry, or the disk refuses.
  void remove(const Digest& key) const;

  /// As `disk_cache_usage` and `clear_disk_cache`.
  DiskCacheUsage usage() const;
  DiskCacheUsage clear() const;

 private:
  KernelCacheOptions options_;
};

}  // namespace braze::runtime
