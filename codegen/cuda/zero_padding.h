// Finds where a stage pads a scratch tensor with zeros. A bulk copy fills what lies outside its
// tensor with zeros, so such a read needs neither its clamps nor its test.
//
//   %0 = braze.load %scratch [max(d0 - 2, 0)]
//   %1 = braze.holds [d0 - 2]                   =>   %2 = braze.load %scratch [d0 - 2]
//   %2 = braze.where %1, %0, %zero
#pragma once

#include "ir/dialect/ops.h"
#include "ir/index/domain.h"

namespace braze::codegen::cuda {

struct PaddedRead {
  ir::LoadOp load;
  ir::WhereOp where;
  /// The load's coordinates without their clamps.
  ir::Coordinates at;
  /// How far each of those is from the origin of the scratch tensor's box, in any tile.
  llvm::SmallVector<ir::Interval, 6> reach;
};

/// Finds the padded reads that reach no further from the box of `producer` than it is long.
llvm::SmallVector<PaddedRead, 0> find_padded_reads(ir::StageOp producer);

}  // namespace braze::codegen::cuda
