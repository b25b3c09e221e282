#include "runtime/threads/hazard_pointer.h"

namespace braze::runtime {

constinit std::atomic<HazardPointer::Record*> HazardPointer::records = nullptr;

HazardPointer::HazardPointer() {
  for (record_ = records; record_ != nullptr; record_ = record_->next) {
    if (!record_->is_taken && !record_->is_taken.exchange(true)) return;
  }
  record_ = new Record{.next = records};
  while (!records.compare_exchange_weak(record_->next, record_)) {
  }
}

HazardPointer::~HazardPointer() {
  release();
  record_->is_taken = false;
}

bool HazardPointer::is_announced(const void* object) {
  for (const Record* record = records; record != nullptr; record = record->next) {
    if (record->object == object) return true;
  }
  return false;
}

}  // namespace braze::runtime
