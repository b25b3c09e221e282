#include "runtime/signature_cache.h"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/fail.h"

namespace braze::runtime::detail {
namespace {

using Key = std::vector<std::int64_t>;

/// A signature is a few words, for which a general hash function costs more than the lookup.
std::uint64_t hash_of(Signature signature) {
  std::uint64_t hash = signature.size();
  for (const std::int64_t word : signature) {
    hash = (hash + word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

struct UntypedCache::Entry {
  std::uint64_t hash;
  Key key;
  std::shared_ptr<const void> value;
};

/// Open addressing, at most half full. A slot is written once, so readers need no lock.
class UntypedCache::Table {
 public:
  explicit Table(std::size_t size) : slots_(size) {}

  std::size_t size() const { return slots_.size(); }

  const Entry* find(Signature signature) const {
    const std::uint64_t hash = hash_of(signature);
    for (std::uint64_t i = hash;; ++i) {
      const Entry* entry = slots_[i & (size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr || (entry->hash == hash && std::ranges::equal(entry->key, signature)))
        return entry;
    }
  }

  void add(const Entry* entry) {
    std::uint64_t i = entry->hash;
    while (slots_[i & (size() - 1)] != nullptr) ++i;
    slots_[i & (size() - 1)].store(entry, std::memory_order_release);
  }

 private:
  std::vector<std::atomic<const Entry*>> slots_;
};

/// All that a hit does not touch.
struct UntypedCache::Misses {
  struct Pending {
    std::thread::id maker;
    std::shared_future<const void*> value;
  };

  std::mutex mutex;
  std::map<Key, Pending> pending;
  std::vector<std::unique_ptr<Entry>> entries;
  /// The last is current. Readers may still be in the others, which together are no larger.
  std::vector<std::unique_ptr<Table>> tables;
};

UntypedCache::UntypedCache() : misses_(std::make_unique<Misses>()) {
  table_ = misses_->tables.emplace_back(std::make_unique<Table>(8)).get();
}

UntypedCache::~UntypedCache() = default;

const void* UntypedCache::find(Signature signature) const {
  const Entry* entry = table_.load(std::memory_order_acquire)->find(signature);
  return entry != nullptr ? entry->value.get() : nullptr;
}

void UntypedCache::insert(std::unique_ptr<Entry> entry) {
  const std::size_t size = misses_->tables.back()->size();
  if (2 * misses_->entries.size() >= size) {
    auto larger = std::make_unique<Table>(2 * size);
    for (const std::unique_ptr<Entry>& old : misses_->entries) larger->add(old.get());
    table_.store(misses_->tables.emplace_back(std::move(larger)).get(), std::memory_order_release);
  }
  misses_->tables.back()->add(misses_->entries.emplace_back(std::move(entry)).get());
}

const void* UntypedCache::find_or_make(Signature signature,
                                       const std::function<std::shared_ptr<const void>()>& make) {
  const Key key(signature.begin(), signature.end());
  std::promise<const void*> promise;
  const std::shared_future<const void*> value = promise.get_future();

  std::unique_lock lock(misses_->mutex);
  if (const void* found = find(key)) return found;
  const auto [position, is_first] =
      misses_->pending.try_emplace(key, Misses::Pending{std::this_thread::get_id(), value});
  if (!is_first) {
    const Misses::Pending other = position->second;
    lock.unlock();
    if (other.maker == std::this_thread::get_id())
      fail("a function was called with the signature that it is being built for");
    return other.value.get();
  }

  lock.unlock();
  try {
    auto entry = std::make_unique<Entry>(Entry{.hash = hash_of(key), .key = key, .value = make()});
    const void* const made = entry->value.get();
    lock.lock();
    insert(std::move(entry));
    promise.set_value(made);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    promise.set_exception(std::current_exception());
  }
  misses_->pending.erase(position);
  lock.unlock();
  return value.get();
}

}  // namespace braze::runtime::detail
