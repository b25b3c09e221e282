// Which outputs can be written over which inputs, in a graph of kernels.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/dialect/ops.h"

namespace braze::ir {

/// Whether `load`, in the kernel of `writer`, reads only positions that its own tile writes there.
/// A load in `writer` itself must read the very position that it is about to write.
bool keeps_pace_with(LoadOp load, StageOp writer);

/// The pass that decides aliasing and the verifier that checks it both ask here.
class Aliasing {
 public:
  explicit Aliasing(GraphOp graph);

  enum class Verdict : std::uint8_t {
    unsafe,
    /// The last kernel that reads the input comes before the first that writes the output.
    apart,
    /// One stage writes the output first, and reads each element of the input only at the position
    /// that overwrites it. Every other reader is in an earlier kernel or, if the stage gives a
    /// tensor, has been through the tile's own elements before it.
    in_place,
  };
  /// What happens if `input` and `destination` are the very same elements.
  Verdict of(InputOp input, DestinationOp destination) const;

  /// The only stage that writes `destination` in the first kernel that does, if it writes each
  /// element at its own position.
  StageOp first_writer(DestinationOp destination) const {
    return writes_.lookup(destination).stage;
  }
  /// The same, unless a later kernel writes it too.
  StageOp sole_writer(DestinationOp destination) const {
    return writes_.lookup(destination).is_alone ? first_writer(destination) : nullptr;
  }

 private:
  /// The uses of a buffer in one kernel: the last that reads it, or the first that writes it.
  struct Uses {
    /// The kernel's position in the graph, from 1 on. It is 0 if there is no such kernel.
    int kernel = 0;
    /// Null unless one stage makes all of the uses, each at its own position.
    StageOp stage;
    bool is_alone = true;
  };

  llvm::DenseMap<mlir::Value, Uses> reads_;
  llvm::DenseMap<mlir::Value, Uses> writes_;
};

}  // namespace braze::ir
