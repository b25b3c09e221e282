#include "compiler/spare_context.h"

#include <array>
#include <atomic>
#include <exception>

namespace braze::compiler {

struct SpareContext::Slot {
  /// A context never frees an attribute, so it is retired after this many uses.
  static constexpr int most_uses = 128;
  /// Without a lock, which `fork` could leave held.
  static inline std::array<std::atomic<Slot*>, 2> idle;

  /// As for a graph's context.
  Slot() { context.disableMultithreading(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  ir::Spellings spellings;
  int uses = 0;
};

SpareContext::SpareContext() {
  for (std::atomic<Slot*>& place : Slot::idle) {
    slot_.reset(place.exchange(nullptr));
    if (slot_) return;
  }
  slot_ = std::make_unique<Slot>();
}

SpareContext::~SpareContext() {
  if (++slot_->uses == Slot::most_uses || std::uncaught_exceptions() > 0) return;
  for (std::atomic<Slot*>& place : Slot::idle) {
    if (slot_) slot_.reset(place.exchange(slot_.release()));
  }
}

mlir::MLIRContext& SpareContext::operator*() const { return slot_->context; }
ir::Spellings& SpareContext::spellings() const { return slot_->spellings; }

}  // namespace braze::compiler
