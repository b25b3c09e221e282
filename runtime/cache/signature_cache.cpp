#include "runtime/cache/signature_cache.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <list>
#include <map>
#include <thread>
#include <vector>

#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::runtime::detail {
namespace {

using Key = std::vector<std::int64_t>;
constexpr auto relaxed = std::memory_order_relaxed;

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
  Entry(Signature signature, Value value)
      : key(signature.begin(), signature.end()), value(std::move(value)) {}

  void touch(std::uint64_t time) const {
    if (last_use.load(relaxed) != time) last_use.store(time, relaxed);
  }

  Key key;
  Value value;
  mutable std::atomic<std::uint64_t> last_use = 0;
};

/// Open addressing, at most half full, for one writer and any number of readers. A reader may miss
/// an entry that the writer is moving.
class UntypedCache::Table {
 public:
  explicit Table(std::size_t size) : slots_(size) {}

  std::size_t size() const { return slots_.size(); }

  /// The writer needs no hazard pointer.
  const Entry* find(Signature signature, HazardPointer* hazard) const {
    const std::uint64_t hash = hash_of(signature);
    for (std::size_t i = wrap(hash);; i = wrap(i + 1)) {
      const Entry* entry = slots_[i].entry;
      if (entry == nullptr) return nullptr;
      if (slots_[i].hash.load(relaxed) != hash) continue;
      if (hazard != nullptr) hazard->announce(entry);
      if (slots_[i].entry != entry) return nullptr;
      if (std::ranges::equal(entry->key, signature)) return entry;
    }
  }

  void add(const Entry& entry) {
    const std::uint64_t hash = hash_of(entry.key);
    std::size_t i = wrap(hash);
    while (slots_[i].entry != nullptr) i = wrap(i + 1);
    slots_[i].hash = hash;
    slots_[i].entry = &entry;
  }

  /// Moves back each later entry that the hole would cut off from its first choice of slot.
  void remove(const Entry& entry) {
    std::size_t hole = wrap(hash_of(entry.key));
    while (slots_[hole].entry != &entry) hole = wrap(hole + 1);
    for (std::size_t i = wrap(hole + 1); slots_[i].entry != nullptr; i = wrap(i + 1)) {
      if (wrap(i - slots_[i].hash) < wrap(i - hole)) continue;
      slots_[hole].hash = slots_[i].hash.load();
      slots_[hole].entry = slots_[i].entry.load();
      hole = i;
    }
    slots_[hole].entry = nullptr;
  }

  void clear() {
    for (Slot& slot : slots_) slot.entry = nullptr;
  }

 private:
  struct Slot {
    std::atomic<std::uint64_t> hash = 0;
    std::atomic<const Entry*> entry = nullptr;
  };

  std::size_t wrap(std::uint64_t position) const { return position & (size() - 1); }

  std::vector<Slot> slots_;
};

/// The state that only a miss uses.
struct UntypedCache::Misses {
  struct Pending {
    /// A child of `fork` must not wait for one of its parent's threads.
    pid_t process = 0;
    std::thread::id maker;
    std::shared_future<Value> value;
  };

  std::mutex mutex;
  std::map<Key, Pending> pending;
  /// Oldest first.
  std::list<Entry> entries;
  /// Out of the table, but perhaps still in use.
  std::list<Entry> evicted;
  /// The last is current. Readers may still be in the others, which together are no larger.
  std::list<Table> tables;
};

UntypedCache::UntypedCache(std::size_t capacity)
    : capacity_(capacity), misses_(std::make_unique<Misses>()) {
  table_ = &misses_->tables.emplace_back(8);
}

UntypedCache::~UntypedCache() = default;

const void* UntypedCache::find(Signature signature, HazardPointer& hazard) const {
  const Entry* entry = table_.load()->find(signature, &hazard);
  if (entry == nullptr) return nullptr;
  entry->touch(time_.load(relaxed));
  return entry->value.get();
}

void UntypedCache::grow_table() {
  Table& larger = misses_->tables.emplace_back(2 * table_.load()->size());
  for (const Entry& entry : misses_->entries) larger.add(entry);
  // An entry must be reachable only through the table that it will be removed from.
  table_.exchange(&larger)->clear();
}

void UntypedCache::insert(Signature signature, Value value) {
  std::list<Entry>& entries = misses_->entries;
  if (entries.size() == capacity_) {
    const auto oldest = std::ranges::min_element(
        entries, {}, [](const Entry& entry) { return entry.last_use.load(relaxed); });
    table_.load()->remove(*oldest);
    misses_->evicted.splice(misses_->evicted.end(), entries, oldest);
    ++evictions_;
  }
  if (2 * entries.size() >= table_.load()->size()) grow_table();
  const Entry& entry = entries.emplace_back(signature, std::move(value));
  entry.touch(time_++);
  table_.load()->add(entry);
}

/// Entries that a call is still using are left for the next miss to free.
void UntypedCache::free_evicted() {
  std::list<Entry> unused;  // Destroyed once the lock is released.
  const Lock lock(misses_->mutex);
  std::list<Entry>& evicted = misses_->evicted;
  for (auto next = evicted.begin(); next != evicted.end();) {
    if (const auto entry = next++; !HazardPointer::is_announced(&*entry))
      unused.splice(unused.end(), evicted, entry);
  }
}

UntypedCache::Value UntypedCache::find_or_make(Signature signature,
                                               const std::function<Value()>& make) {
  const Key key(signature.begin(), signature.end());
  std::promise<Value> promise;
  const Misses::Pending mine{getpid(), std::this_thread::get_id(), promise.get_future()};
  std::shared_future<Value> theirs;
  {
    const Lock lock(misses_->mutex);
    if (const Entry* found = table_.load()->find(key, nullptr)) {
      found->touch(time_);
      return found->value;
    }
    Misses::Pending& pending = misses_->pending[key];
    if (pending.process != mine.process) {
      pending = mine;
    } else if (pending.maker == mine.maker) {
      fail("a function was called with the signature that it is being built for");
    } else {
      theirs = pending.value;
    }
  }
  if (theirs.valid()) return theirs.get();

  try {
    const Value value = make();
    const Lock lock(misses_->mutex);
    insert(key, value);
    misses_->pending.erase(key);
    promise.set_value(value);
  } catch (...) {
    const Lock lock(misses_->mutex);
    misses_->pending.erase(key);
    promise.set_exception(std::current_exception());
  }
  free_evicted();
  return mine.value.get();
}

}  // namespace braze::runtime::detail
