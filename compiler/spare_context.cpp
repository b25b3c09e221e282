#include "compiler/spare_context.h"

#include <array>
#include <exception>

#include "runtime/threads/fork.h"

namespace braze::compiler {

struct SpareContext::Slot {
  /// The share of a context's life that even the smallest job spends.
  static constexpr double least_share = 1.0 / 128;
  static inline std::mutex mutex;
  /// The contexts that are free, by purpose, and the most recently used first. They are never
  /// destroyed at exit.
  static inline std::array<std::array<Slot*, 2>, 3> idle;

  /// The context's constructor leaves its tables with locks and thread-local caches.
  Slot() { context.disableMultithreading(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  ir::Spellings spellings;
  double spent = 0;
};

SpareContext::SpareContext(Purpose purpose) : purpose_(purpose) {
  {
    const runtime::Lock lock(Slot::mutex);
    for (Slot*& place : Slot::idle.at(llvm::to_underlying(purpose_))) {
      if (!slot_) slot_.reset(std::exchange(place, nullptr));
    }
  }
  if (!slot_) slot_ = std::make_unique<Slot>();
  spend(purpose == Purpose::text ? 1 : Slot::least_share);
}

SpareContext::~SpareContext() {
  if (slot_->spent >= 1 || std::uncaught_exceptions() > 0) return;
  const runtime::Lock lock(Slot::mutex);
  for (Slot*& place : Slot::idle.at(llvm::to_underlying(purpose_))) {
    if (slot_) slot_.reset(std::exchange(place, slot_.release()));
  }
}

mlir::MLIRContext& SpareContext::operator*() const { return slot_->context; }
ir::Spellings& SpareContext::spellings() const { return slot_->spellings; }
void SpareContext::spend(double share) const { slot_->spent += share; }

}  // namespace braze::compiler
