#pragma once

#include <braze/kernel_cache.h>

#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/cache/digest.h"

namespace braze::runtime {

/// Code for any target, by a hash of all that it was compiled from, in memory and on disk.
/// Thread-safe.
class KernelCache {
 public:
  using Key = Digest;
  /// Stays loaded while any copy lives, so eviction never takes code from a program.
  using Code = std::shared_ptr<const void>;
  /// Gives the bytes that are kept on disk, such as an object file.
  using Compile = std::function<std::string()>;
  using Load = std::function<Code(std::string_view bytes)>;

  explicit KernelCache(KernelCacheOptions options) : options_(std::move(options)) {}
  static KernelCache& of_process();

  /// `source` is all that the code depends on, apart from the builds of braze and LLVM.
  static Key key_of(std::string_view source) { return digest_for_this_build(source); }

  /// Threads that miss together share one call of each function, and whatever it throws.
  Code find_or_compile(const Key& key, const Compile& compile, const Load& load);

  KernelCacheStats stats() const;
  KernelCacheOptions options() const;
  void set_options(const KernelCacheOptions& options);

 private:
  struct Entry {
    Key key;
    Code code;
    std::uint64_t bytes;
  };

  Entry fetch(const Key& key, const Compile& compile, const Load& load);
  void insert(Entry entry);
  void evict();

  mutable std::mutex mutex_;
  KernelCacheOptions options_;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> index_;
  std::map<Key, std::shared_future<Code>> pending_;
  KernelCacheStats stats_;
};

}  // namespace braze::runtime
