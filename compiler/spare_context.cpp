#include "compiler/spare_context.h"

#include <array>
#include <exception>

#include "runtime/threads/fork.h"

namespace braze::compiler {

struct SpareContext::Slot {
  /// A context never frees an attribute, so it is retired after this many uses.
  static constexpr int most_uses = 128;
  static inline std::mutex mutex;
  /// The contexts that are free, the most recently used first. They are never destroyed at exit.
  static inline std::array<Slot*, 2> idle;

  /// As for a graph's context.
  Slot() { context.disableMultithreading(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  ir::Spellings spellings;
  int uses = 0;
};

SpareContext::SpareContext() {
  {
    const runtime::Lock lock(Slot::mutex);
    for (Slot*& place : Slot::idle) {
      if (!slot_) slot_.reset(std::exchange(place, nullptr));
    }
  }
  if (!slot_) slot_ = std::make_unique<Slot>();
}

SpareContext::~SpareContext() {
  if (++slot_->uses == Slot::most_uses || std::uncaught_exceptions() > 0) return;
  const runtime::Lock lock(Slot::mutex);
  for (Slot*& place : Slot::idle) {
    if (slot_) slot_.reset(std::exchange(place, slot_.release()));
  }
}

mlir::MLIRContext& SpareContext::operator*() const { return slot_->context; }
ir::Spellings& SpareContext::spellings() const { return slot_->spellings; }

}  // namespace braze::compiler
