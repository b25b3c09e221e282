// Which tiles the bulk tensor copy of sm_90 can move, and how it sees them.
#pragma once

#include "codegen/cuda/zero_padding.h"
#include "runtime/cuda/kernel_abi.h"

namespace braze::codegen::cuda {

/// One bulk copy of a tile. Its origins are expressions of the tile's position in the grid.
struct BulkPlan {
  /// A dense input or destination.
  mlir::Value tensor;
  /// The part that moves, along the tensor's own axes: the stage's box, with its rows widened to
  /// multiples of 16 bytes. What lies outside the tensor is read as zero, and not written.
  struct {
    ir::Coordinates origin;
    llvm::SmallVector<std::int64_t, 6> sizes;
  } box;
  /// The box along the axes of the copy, which leaves out axes of extent 1 and splits long ones.
  runtime::cuda::TensorTiling tiling;
  ir::Coordinates origin;
  /// The box has grown to hold all that these read.
  llvm::SmallVector<PaddedRead, 0> padded_reads;
};

/// There is a plan only for a stage that does nothing but copy a dense input.
std::optional<BulkPlan> plan_bulk_load(ir::StageOp stage);
/// There is a plan only for the one store that fills a dense destination, position by position.
std::optional<BulkPlan> plan_bulk_store(ir::StoreOp store);

}  // namespace braze::codegen::cuda
