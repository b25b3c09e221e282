#include "runtime/cache/kernel_cache.h"

#include <braze/error.h>

#include <cstdlib>

#include "runtime/cache/disk_cache.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/threads/fork.h"

namespace braze::runtime {
namespace {

/// Null if the bytes will not load. They are then compiled afresh and replaced.
KernelCache::Code try_to_load(const KernelCache::Load& load, std::string_view bytes) {
  try {
    return load(bytes);
  } catch (const Error&) {
    return nullptr;
  }
}

/// Unloading takes the loader's locks, on whichever thread lets go last.
KernelCache::Code unloaded_between_forks(KernelCache::Code code) {
  const void* const address = code.get();
  return {address, [code = std::move(code)](const void* /*address*/) mutable {
            const ForkDelay delay;
            code.reset();
          }};
}

}  // namespace

KernelCache& KernelCache::of_process() {
  // Never destroyed, since other threads may compile while the process exits.
  static auto* const cache = new KernelCache({});
  return *cache;
}

KernelCache::Code KernelCache::find_or_compile(const Key& key, const Compile& compile,
                                               const Load& load) {
  const ForkDelay delay;
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    ++stats_.hits;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->code;
  }

  std::promise<Code> promise;
  const auto [pending, is_first] = pending_.try_emplace(key, promise.get_future());
  const std::shared_future<Code> code = pending->second;
  if (!is_first) ++stats_.hits;
  lock.unlock();
  if (!is_first) return code.get();

  try {
    Entry entry = fetch(key, compile, load);
    entry.code = unloaded_between_forks(std::move(entry.code));
    lock.lock();
    insert(entry);
    promise.set_value(entry.code);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    promise.set_exception(std::current_exception());
  }
  pending_.erase(pending);
  return code.get();
}

KernelCache::Entry KernelCache::fetch(const Key& key, const Compile& compile, const Load& load) {
  const DiskCache disk(options());
  if (const std::optional<std::string> bytes = disk.read(key)) {
    if (Code code = try_to_load(load, *bytes)) {
      const Lock lock(mutex_);
      ++stats_.disk_hits;
      return {key, std::move(code), bytes->size()};
    }
  }

  const Stopwatch stopwatch;
  const std::string bytes = compile();
  const double seconds = stopwatch.seconds();
  Code code = load(bytes);
  disk.write(key, bytes);
  const Lock lock(mutex_);
  ++stats_.compilations;
  stats_.compile_seconds += seconds;
  return {key, std::move(code), bytes.size()};
}

void KernelCache::insert(Entry entry) {
  // Both allocations come first, so that running out of memory changes nothing.
  std::list<Entry> fresh = {std::move(entry)};
  index_.emplace(fresh.front().key, fresh.begin());
  entries_.splice(entries_.begin(), fresh);
  ++stats_.entries;
  stats_.bytes += entries_.front().bytes;
  evict();
}

void KernelCache::evict() {
  while (stats_.entries > options_.memory_entries || stats_.bytes > options_.memory_bytes) {
    --stats_.entries;
    ++stats_.evictions;
    stats_.bytes -= entries_.back().bytes;
    index_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

KernelCacheStats KernelCache::stats() const {
  const Lock lock(mutex_);
  return stats_;
}

KernelCacheOptions KernelCache::options() const {
  const Lock lock(mutex_);
  return options_;
}

void KernelCache::set_options(const KernelCacheOptions& options) {
  const Lock lock(mutex_);
  options_ = options;
  evict();
}

}  // namespace braze::runtime

namespace braze {

using runtime::DiskCache;
using runtime::KernelCache;

std::string default_cache_folder() {
  // A set-user-id program sees none of these, and so has no disk cache.
  if (const char* chosen = secure_getenv("BRAZE_CACHE_DIR")) return chosen;
  // The XDG specification has relative paths ignored.
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "/braze"), {"HOME", "/.cache/braze"}}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && base[0] == '/') return std::string(base) + below;
  }
  return "";
}

KernelCacheStats kernel_cache_stats() { return KernelCache::of_process().stats(); }
KernelCacheOptions kernel_cache_options() { return KernelCache::of_process().options(); }

void set_kernel_cache_options(const KernelCacheOptions& options) {
  KernelCache::of_process().set_options(options);
}

DiskCacheUsage disk_cache_usage() { return DiskCache(kernel_cache_options()).usage(); }
DiskCacheUsage clear_disk_cache() { return DiskCache(kernel_cache_options()).clear(); }

}  // namespace braze
