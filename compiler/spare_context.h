#pragma once

#include <mlir/IR/MLIRContext.h>

#include <memory>

#include "ir/analysis/structure.h"

namespace braze::compiler {

/// An MLIR context for one compilation. Loading its dialects takes longer than planning a new shape
/// does, so a few are kept between compilations. Destroy its operations first.
class SpareContext {
 public:
  SpareContext();
  SpareContext(const SpareContext&) = delete;
  SpareContext& operator=(const SpareContext&) = delete;
  ~SpareContext();

  mlir::MLIRContext& operator*() const;
  ir::Spellings& spellings() const;

 private:
  struct Slot;

  std::unique_ptr<Slot> slot_;
};

}  // namespace braze::compiler
