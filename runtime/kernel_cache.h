#pragma once

#include <braze/kernel_cache.h>

#include <array>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/kernel_abi.h"

namespace braze::runtime {

/// Machine code, by a hash of all that it was compiled from. Thread-safe.
class KernelCache {
 public:
  using Key = std::array<std::uint64_t, 2>;
  /// Stays loaded while any copy lives, so eviction never takes code from a program.
  using Code = std::shared_ptr<const KernelEntry>;

  /// The least recently used entries make way beyond this many.
  static constexpr std::size_t capacity = 1024;

  static KernelCache& of_process();

  /// Threads that miss together share one call of `compile`, and whatever it throws.
  Code find_or_compile(const Key& key, const std::function<Code()>& compile);
  KernelCacheStats stats() const;

 private:
  struct Entry {
    Key key;
    std::shared_future<Code> code;
  };

  void erase(Key key);

  mutable std::mutex mutex_;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> index_;
  KernelCacheStats stats_;
};

}  // namespace braze::runtime
