// All that the passes know of a target. Each back end in codegen/ fills in its own numbers.
#pragma once

#include <optional>

#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"
#include "passes/reductions.h"

namespace braze::passes {

/// A long chain of arithmetic keeps a CPU's units busy with this many registers at once.
inline constexpr std::int64_t registers_in_flight = 4;

/// A reduction, a scan or a sort of more than `longest` terms is split into blocks of `block_size`.
struct SplitLimits {
  std::int64_t longest;
  std::int64_t block_size;
};

/// How much a target with many slow threads may leave to run in order.
struct SerialLimits {
  SplitLimits scans;
  SplitLimits sorts;
  /// An update in which more positions may meet is sorted, unless it has `enough_threads` already.
  std::int64_t longest_update;
  double enough_threads;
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
  /// Whether one is as wide as a cache line.
  bool fill_a_line = false;
  /// If it is set, a GPU's blocks of threads tile contractions instead.
  std::optional<TensorCores> blocks = {};
};

/// The instructions that take as long as looking an element up in a table of 256.
struct LookupCosts {
  double of_a_byte = 32;
  double of_any_other = 32;
};

struct CostModel {
  SplitLimits reductions;
  /// Tighter limits for reductions that leave the innermost axis alone, if the target has any.
  std::optional<SplitLimits> column_reductions;
  std::optional<SerialLimits> serial;
  Registers registers;
  LookupCosts lookups = {};
  ChooseWays ways;
  /// Whether a sum has the same bits on the host's CPU, which may then compute it in advance.
  bool sums_like_host = false;
  /// Whether an `fma` rounds only once.
  bool has_fma = false;
  StagingPolicy staging;
  TilingPolicy tiling;
};

}  // namespace braze::passes
