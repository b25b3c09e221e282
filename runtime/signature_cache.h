#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace braze::runtime {

/// Whatever tells one compiled form from another, as words.
using Signature = std::span<const std::int64_t>;

namespace detail {

/// `SignatureCache`, for any type of value.
class UntypedCache {
 public:
  UntypedCache();
  ~UntypedCache();

  const void* find(Signature signature) const;
  const void* find_or_make(Signature signature,
                           const std::function<std::shared_ptr<const void>()>& make);

 private:
  struct Entry;
  class Table;
  struct Misses;

  void insert(std::unique_ptr<Entry> entry);

  std::atomic<const Table*> table_;
  std::unique_ptr<Misses> misses_;
};

}  // namespace detail

/// A map that many threads read without a lock and without writing to shared memory. Values live
/// as long as the cache.
template <class Value>
class SignatureCache {
 public:
  /// Null if there is none yet.
  const Value* find(Signature signature) const {
    return static_cast<const Value*>(cache_.find(signature));
  }

  /// Of the threads that miss one signature together, one calls `make` and the others wait for it.
  /// No other signature waits. What `make` throws reaches them all, and the next call tries again.
  const Value& find_or_make(Signature signature,
                            const std::function<std::shared_ptr<const Value>()>& make) {
    return *static_cast<const Value*>(cache_.find_or_make(signature, make));
  }

 private:
  detail::UntypedCache cache_;
};

}  // namespace braze::runtime
