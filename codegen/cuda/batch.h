#pragma once

#include "passes/fuse/tile_regions.h"

namespace braze::codegen::cuda {

/// The axis of a kernel that only counts independent samples.
///
/// A batch's size must not decide its tile, or each would need new code. So sizes fall in classes,
/// from 1 to 15, 16 to 255 and so on, and one stands for all of its class.
struct Batch {
  /// Absent if the kernel has no such axis.
  static std::optional<Batch> of(const passes::Group& group);

  unsigned axis;
  std::int64_t nominal_size;
  /// Every size of the class has at least two such tiles.
  std::int64_t max_tile;
};

}  // namespace braze::codegen::cuda
