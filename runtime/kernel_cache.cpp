#include "runtime/kernel_cache.h"

namespace braze::runtime {

KernelCache& KernelCache::of_process() {
  // Never destroyed, since other threads may compile while the process exits.
  static auto* const cache = new KernelCache;
  return *cache;
}

KernelCache::Code KernelCache::find_or_compile(const Key& key,
                                               const std::function<Code()>& compile) {
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    ++stats_.hits;
    entries_.splice(entries_.begin(), entries_, found->second);
    const std::shared_future<Code> code = found->second->code;
    lock.unlock();
    return code.get();
  }

  std::promise<Code> promise;
  ++stats_.compilations;
  if (entries_.size() == capacity) erase(entries_.back().key);
  entries_.push_front({key, promise.get_future().share()});
  index_[key] = entries_.begin();
  lock.unlock();
  try {
    Code code = compile();
    promise.set_value(code);
    return code;
  } catch (...) {
    promise.set_exception(std::current_exception());
    lock.lock();
    erase(key);
    throw;
  }
}

void KernelCache::erase(Key key) {
  if (const auto entry = index_.extract(key)) entries_.erase(entry.mapped());
}

KernelCacheStats KernelCache::stats() const {
  const std::lock_guard lock(mutex_);
  KernelCacheStats stats = stats_;
  stats.entries = entries_.size();
  return stats;
}

}  // namespace braze::runtime

namespace braze {

KernelCacheStats kernel_cache_stats() { return runtime::KernelCache::of_process().stats(); }

}  // namespace braze
