#pragma once

#include <atomic>
#include <memory>

namespace braze::runtime {

/// Keeps one cached value alive while a call uses it. Unlike a reference
/// count, it writes to no memory that other calls read. For one thread at a time.
class HazardPointer {
 public:
  HazardPointer();
  ~HazardPointer();
  HazardPointer(const HazardPointer&) = delete;
  HazardPointer& operator=(const HazardPointer&) = delete;

  /// Takes effect only if `object` is afterwards seen to be still reachable.
  void announce(const void* object) { record_->object.store(object); }
  /// Whether an object that is no longer reachable may still be in use.
  static bool is_announced(const void* object);

  /// Keeps `value` alive by counting a reference, for a caller that already has one.
  template <class T>
  const T& own(std::shared_ptr<const T> value) {
    const T& object = *value;
    owned_ = std::move(value);
    return object;
  }

  void release() {
    record_->object.store(nullptr, std::memory_order_release);
    if (owned_) owned_.reset();
  }

 private:
  /// Records are reused and never freed, so their list needs no lock.
  struct alignas(128) Record {
    std::atomic<const void*> object = nullptr;
    std::atomic<bool> is_taken = true;
    Record* next = nullptr;
  };
  static std::atomic<Record*> records;

  Record* record_;
  std::shared_ptr<const void> owned_;
};

}  // namespace braze::runtime
