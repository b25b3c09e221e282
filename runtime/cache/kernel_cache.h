#pragma once

#include <braze/device.h>
#include <braze/kernel_cache.h>

#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/cache/digest.h"

namespace braze::runtime {

/// Objects for any target, by a hash of all that they were compiled from, in memory and on disk. An
/// object in memory also keeps the code that was loaded from it. Thread-safe.
class KernelCache {
 public:
  using Key = Digest;
  /// The bytes of an object file, or the text of PTX.
  using Object = std::shared_ptr<const std::string>;
  /// Stays loaded while any copy lives, so eviction never takes code from a program.
  using Code = std::shared_ptr<const void>;
  using Compile = std::function<std::string()>;
  using Load = std::function<Code()>;

  explicit KernelCache(KernelCacheOptions options) : options_(std::move(options)) {}
  static KernelCache& of_process();

  /// `source` is all that the code depends on, apart from the builds of braze and LLVM.
  static Key key_of(std::string_view source) { return digest_for_this_build(source); }

  /// Null unless the object is in memory.
  Object find(const Key& key);
  /// Threads that miss together share one call of `compile`, and whatever it throws.
  Object find_or_compile(const Key& key, const Compile& compile);
  /// Counts kernels that shared the object of another kernel in their graph, and so never asked.
  void count_hits(std::uint64_t count);

  /// The code of an object on `device`. If `load` throws, the object is forgotten, on disk too, so
  /// that the next request compiles it afresh.
  Code find_or_load(const Key& key, Device device, const Load& load);

  KernelCacheStats stats() const;
  KernelCacheOptions options() const;
  void set_options(const KernelCacheOptions& options);

 private:
  struct Loaded;
  struct Entry {
    Key key;
    Object object;
    std::shared_ptr<Loaded> loaded;
  };

  Object fetch(const Key& key, const Compile& compile);
  std::shared_ptr<Loaded> loaded_from(const Key& key);
  void forget(const Key& key);

  // These need `mutex_` to be held.
  Object touch(const Key& key);
  void insert(const Key& key, Object object);
  void erase(std::list<Entry>::iterator entry);
  void evict();

  mutable std::mutex mutex_;
  KernelCacheOptions options_;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> index_;
  std::map<Key, std::shared_future<Object>> pending_;
  KernelCacheStats stats_;
};

}  // namespace braze::runtime
