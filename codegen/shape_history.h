// Notices which extents change from one signature to the next, so that kernels can take those as
// arguments.
#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include <map>
#include <mutex>

#include "ir/ops.h"

namespace braze::codegen {

/// The numbers of a kernel that have had other values. This only guides the choice of code: the
/// arguments are always those of the kernel in hand, so a wrong guess costs no more than speed.
struct Variation {
  /// The index variables whose extents vary, each with its stage.
  llvm::DenseSet<std::pair<mlir::Operation*, unsigned>> extents;
  /// Such as the count that a mean divides by.
  llvm::DenseSet<mlir::Operation*> constants;

  bool empty() const { return extents.empty(); }
  bool varies(ir::StageOp stage, unsigned variable) const {
    return extents.contains({stage, variable});
  }
};

/// Of the kernels of one function. Thread-safe.
class ShapeHistory {
 public:
  /// Bit `i % 64` of `presumed` makes a kernel's `i`th number count as varying from the start.
  explicit ShapeHistory(std::uint64_t presumed) : presumed_(presumed) {}

  /// Compares `kernel` with the earlier ones that had its operations and its `position` in their
  /// graphs, and remembers it.
  Variation observe(ir::KernelOp kernel, std::size_t position);

 private:
  struct Record {
    llvm::SmallVector<std::int64_t, 0> first;
    llvm::BitVector varies;
  };

  std::uint64_t presumed_;
  std::mutex mutex_;
  /// By a hash of the operations.
  std::map<std::size_t, Record> records_;
};

/// The bits of an integer or a float.
std::int64_t bits_of(mlir::TypedAttr number);

}  // namespace braze::codegen
