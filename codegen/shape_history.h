// Notices which extents change from one signature to the next, so that kernels can take those as
// arguments.
#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include <map>
#include <mutex>

#include "ir/dialect/ops.h"

namespace braze::codegen {

/// The numbers of a kernel that have had other values. This only guides the choice of code: the
/// arguments are always those of the kernel in hand, so a wrong guess costs no more than speed.
struct Variation {
  /// The index variables whose extents vary, each with its stage.
  llvm::DenseSet<std::pair<mlir::Operation*, unsigned>> extents;
  /// The constants whose values vary, such as the count that a mean divides by.
  llvm::DenseSet<mlir::Operation*> constants;
  /// Those of `constants` that differ between kernels of one graph.
  llvm::DenseSet<mlir::Operation*> distinguishing;

  bool has_extents() const { return !extents.empty(); }
  /// What a specialised kernel still takes as arguments.
  Variation specialised() const { return {.constants = distinguishing}; }
  bool varies(ir::StageOp stage, unsigned variable) const {
    return extents.contains({stage, variable});
  }
};

/// Remembers the numbers that the kernels of one function have had. Thread-safe.
class ShapeHistory {
 public:
  /// Bit `i % 64` of `presumed` makes a kernel's `i`th number count as varying from the start.
  explicit ShapeHistory(std::uint64_t presumed) : presumed_(presumed) {}

  /// Returns those of a graph's input extents that have had other values, and remembers them all.
  llvm::SmallVector<std::int64_t> observe(ir::GraphOp graph);
  /// Compares `kernel` with the earlier ones that had its operations and its `position` in their
  /// graphs, and remembers it. If there are none, the extents among `likely` count as varying.
  Variation observe(ir::KernelOp kernel, std::size_t position,
                    llvm::ArrayRef<std::int64_t> likely = {});

 private:
  struct Record {
    llvm::SmallVector<std::int64_t, 0> first;
    llvm::BitVector varies;

    /// Returns whether these are the first `numbers` of their kind.
    bool add(llvm::ArrayRef<std::int64_t> numbers);
  };

  std::uint64_t presumed_;
  std::mutex mutex_;
  Record inputs_;
  /// By a hash of the operations.
  std::map<std::size_t, Record> records_;
};

/// The float constants that tell apart kernels of `graph` which are otherwise alike. As arguments,
/// they let those kernels share their code.
llvm::DenseSet<mlir::Operation*> distinguishing_constants(ir::GraphOp graph);

/// The bits of an integer or a float.
std::int64_t bits_of(mlir::TypedAttr number);

}  // namespace braze::codegen
