#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "runtime/threads/hazard_pointer.h"

namespace braze::runtime {

/// A cache key: the types, shapes or layouts of a call, encoded as integers.
using Signature = std::span<const std::int64_t>;

namespace detail {

/// `SignatureCache`, for any type of value.
class UntypedCache {
 public:
  using Value = std::shared_ptr<const void>;

  explicit UntypedCache(std::size_t capacity);
  ~UntypedCache();

  const void* find(Signature signature, HazardPointer& hazard) const;
  Value find_or_make(Signature signature, const std::function<Value()>& make);
  std::int64_t evictions() const { return evictions_; }

 private:
  struct Entry;
  class Table;
  struct Misses;

  void insert(Signature signature, Value value);
  void grow_table();
  void free_evicted();

  std::atomic<Table*> table_;
  /// Counts insertions. An entry notes the time of its last use, so it is written to once at most
  /// between one miss and the next.
  std::atomic<std::uint64_t> time_ = 0;
  std::atomic<std::int64_t> evictions_ = 0;
  std::size_t capacity_;
  std::unique_ptr<Misses> misses_;
};

}  // namespace detail

/// A map that many threads read without a lock, and that drops the least recently used value when
/// it is full. Uses that no miss separates count as equally recent.
template <class Value>
class SignatureCache {
 public:
  /// `capacity` is at least 1.
  explicit SignatureCache(std::size_t capacity) : cache_(capacity) {}

  /// The value lives until `hazard` is released or used again, or the cache is destroyed. Null if
  /// there is none, and now and then while another thread inserts.
  const Value* find(Signature signature, HazardPointer& hazard) const {
    return static_cast<const Value*>(cache_.find(signature, hazard));
  }

  /// Of the threads that miss one signature together, one calls `make` and the others wait for it.
  /// No other signature waits. What `make` throws reaches them all, and the next call tries again.
  std::shared_ptr<const Value> find_or_make(
      Signature signature, const std::function<std::shared_ptr<const Value>()>& make) {
    return std::static_pointer_cast<const Value>(cache_.find_or_make(signature, make));
  }

  std::int64_t evictions() const { return cache_.evictions(); }

 private:
  detail::UntypedCache cache_;
};

}  // namespace braze::runtime
