#include "runtime/cache/kernel_cache.h"

#include <braze/error.h>

#include <cstdlib>

#include "runtime/cache/disk_cache.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/threads/fork.h"

namespace braze::runtime {
namespace {

/// Wraps `code` so that `fork` waits while it is unloaded. Unloading takes the loader's locks, on
/// whichever thread drops the last reference.
KernelCache::Code unloaded_between_forks(KernelCache::Code code) {
  const void* const address = code.get();
  return {address, [code = std::move(code)](const void* /*address*/) mutable {
            const ForkDelay delay;
            code.reset();
          }};
}

}  // namespace

/// Has a mutex of its own, because a GPU's driver takes a long time to load PTX.
struct KernelCache::Loaded {
  std::mutex mutex;
  std::vector<std::pair<Device, Code>> code;
};

KernelCache& KernelCache::of_process() {
  // Never destroyed, since other threads may compile while the process exits.
  static auto* const cache = new KernelCache({});
  return *cache;
}

KernelCache::Object KernelCache::find(const Key& key) {
  const Lock lock(mutex_);
  return touch(key);
}

KernelCache::Object KernelCache::find_or_compile(const Key& key, const Compile& compile) {
  const ForkDelay delay;
  std::unique_lock lock(mutex_);
  if (Object object = touch(key)) return object;

  std::promise<Object> promise;
  const auto [pending, is_first] = pending_.try_emplace(key, promise.get_future());
  const std::shared_future<Object> result = pending->second;
  if (!is_first) ++stats_.hits;
  lock.unlock();
  if (!is_first) return result.get();

  try {
    const Object object = fetch(key, compile);
    lock.lock();
    insert(key, object);
    promise.set_value(object);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    promise.set_exception(std::current_exception());
  }
  pending_.erase(pending);
  return result.get();
}

void KernelCache::count_hits(std::uint64_t count) {
  const Lock lock(mutex_);
  stats_.hits += count;
}

KernelCache::Code KernelCache::find_or_load(const Key& key, Device device, const Load& load) {
  const std::shared_ptr<Loaded> loaded = loaded_from(key);
  const Lock lock(loaded->mutex);
  for (const auto& [place, code] : loaded->code) {
    if (place == device) return code;
  }
  try {
    return loaded->code.emplace_back(device, unloaded_between_forks(load())).second;
  } catch (const Error&) {
    forget(key);
    throw;
  }
}

KernelCache::Object KernelCache::fetch(const Key& key, const Compile& compile) {
  const DiskCache disk(options());
  if (std::optional<std::string> bytes = disk.read(key)) {
    const Lock lock(mutex_);
    ++stats_.disk_hits;
    return std::make_shared<const std::string>(std::move(*bytes));
  }

  const Stopwatch stopwatch;
  auto object = std::make_shared<const std::string>(compile());
  const double seconds = stopwatch.seconds();
  disk.write(key, *object);
  const Lock lock(mutex_);
  ++stats_.compilations;
  stats_.compile_seconds += seconds;
  return object;
}

/// The code of an object that has been evicted belongs to its caller alone.
std::shared_ptr<KernelCache::Loaded> KernelCache::loaded_from(const Key& key) {
  const Lock lock(mutex_);
  const auto found = index_.find(key);
  return found != index_.end() ? found->second->loaded : std::make_shared<Loaded>();
}

void KernelCache::forget(const Key& key) {
  DiskCache(options()).remove(key);
  const Lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) erase(found->second);
}

KernelCache::Object KernelCache::touch(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  ++stats_.hits;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->object;
}

void KernelCache::insert(const Key& key, Object object) {
  // The allocations come first, so that running out of memory changes nothing.
  std::list<Entry> fresh = {{key, std::move(object), std::make_shared<Loaded>()}};
  index_.emplace(key, fresh.begin());
  entries_.splice(entries_.begin(), fresh);
  ++stats_.entries;
  stats_.bytes += entries_.front().object->size();
  evict();
}

void KernelCache::erase(std::list<Entry>::iterator entry) {
  --stats_.entries;
  stats_.bytes -= entry->object->size();
  index_.erase(entry->key);
  entries_.erase(entry);
}

void KernelCache::evict() {
  while (stats_.entries > options_.memory_entries || stats_.bytes > options_.memory_bytes) {
    ++stats_.evictions;
    erase(std::prev(entries_.end()));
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
