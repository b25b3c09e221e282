#pragma once

#include <mlir/IR/MLIRContext.h>

#include <memory>

#include "ir/analysis/structure.h"

namespace braze::compiler {

/// An MLIR context for one job. Loading its dialects takes longer than a small job does, so a few
/// are kept between jobs. Destroy its operations first.
class SpareContext {
 public:
  /// Each purpose has its own dialects, and so its own contexts. One for `text` is always new.
  enum class Purpose : std::uint8_t { graph, loops, text };

  explicit SpareContext(Purpose purpose);
  SpareContext(const SpareContext&) = delete;
  SpareContext& operator=(const SpareContext&) = delete;
  ~SpareContext();

  mlir::MLIRContext& operator*() const;
  ir::Spellings& spellings() const;
  /// A context never frees an attribute. So it is retired once the shares of its life that its jobs
  /// have spent add up to 1.
  void spend(double share) const;

 private:
  struct Slot;

  Purpose purpose_;
  std::unique_ptr<Slot> slot_;
};

}  // namespace braze::compiler
