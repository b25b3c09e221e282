// How many rows of a contraction go into one tile of registers, and what that costs. The cost model
// and the emitter both ask.
#pragma once

#include "codegen/cpu/target.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {

/// Rows that lie anywhere each need a general register for their address.
inline constexpr std::int64_t most_scattered_rows = 6;

/// The innermost of the `summed` axes, if it is as short as a row of a window. It is unrolled.
std::optional<std::size_t> unrolled_axis(ir::Sizes summed);

std::int64_t registers_in_panel(const Target& target, ir::Contraction contraction);

/// The rows of one tile of a contraction.
struct TileRows {
  std::int64_t count = 1;
  /// The innermost of their axes. Without one, each row reads a panel of its own.
  std::optional<unsigned> axis;
  /// How many neighbours along `axis` can be read from one address, or 0.
  std::int64_t run = 0;
};

struct RowSteps {
  std::int64_t rows = 1;
  /// Whether each step stays within one run. Its rows are then at constant offsets, so it can have
  /// more of them, and they share the loads of windows that overlap.
  bool in_runs = false;
  /// The estimated time of all the steps through one panel.
  double cycles = 0;
};

RowSteps plan_row_steps(const Target& target, ir::Contraction contraction, const TileRows& rows,
                        double terms);

}  // namespace braze::codegen::cpu
