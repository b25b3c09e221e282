// All that the passes know of a target. Each back end in codegen/ fills in its own numbers.
#pragma once

#include <optional>

#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"
#include "passes/reductions.h"

namespace braze::passes {

/// A reduction of more than `longest_reduction` terms is split into blocks of `block_size` terms.
struct SplitLimits {
  std::int64_t longest_reduction;
  std::int64_t block_size;
};

/// The vector registers that contractions are tiled in.
struct Registers {
  /// The size of each, or 0 if contractions are plain sums.
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  /// Whether `dot_quads` is one instruction.
  bool multiply_bytes = false;
  /// Whether that instruction is `dot_signed_quads` instead.
  bool only_signed_bytes = false;
};

struct CostModel {
  SplitLimits reductions;
  /// Tighter limits for reductions that leave the innermost axis alone, if the target has any.
  std::optional<SplitLimits> column_reductions;
  Registers registers;
  ChooseWays ways;
  /// Whether a sum has the same bits on the host's CPU, which may then compute it in advance.
  bool sums_like_host = false;
  StagingPolicy staging;
  TilingPolicy tiling;
};

}  // namespace braze::passes
