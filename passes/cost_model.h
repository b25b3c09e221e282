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

/// What a GPU's matrix instructions multiply, beside `f16`.
struct TensorCores {
  bool bf16 = false;
  bool bytes = false;
};

/// The vector registers that contractions are tiled in.
struct Registers {
  /// The size of each, or 0 if the target has none.
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  /// Whether `dot_quads` is one instruction.
  bool multiply_bytes = false;
  /// Whether that instruction is `dot_signed_quads` instead.
  bool only_signed_bytes = false;
  /// If it is set, a GPU's blocks of threads tile contractions instead.
  std::optional<TensorCores> blocks = {};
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
