// The loops around a body, split and merged to suit its accesses, before any of them is vectorised.
#pragma once

#include "codegen/cpu/target.h"
#include "codegen/iteration.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cpu {

/// Inner loops of up to this many positions, such as a pixel's channels, can share a vector with
/// the loop around them. Longer ones fill a register by themselves.
inline constexpr std::int64_t max_inner_lanes = 8;

/// A planner copies a nest to try other loops for the same body.
class LoopNest {
 public:
  /// Splits each of `given` that is read with a period of at least `least_period`, and then merges
  /// neighbouring loops wherever it can.
  LoopNest(const Target& target, const ir::Accesses& accesses, mlir::Block& body, Iteration outside,
           llvm::ArrayRef<Loop> given, std::int64_t least_period = max_inner_lanes + 1);

  /// The divisors of the quotients and remainders in the body that `variable` appears in.
  ir::Extents periods_of(unsigned variable) const;
  /// Whether a loop is read with a period that was too short to split it by.
  bool has_short_period() const;
  /// A register's lanes, for the widest elements of the body. An `i64` is taken for an index, and
  /// counts as an `i32`.
  std::int64_t register_lanes() const;

  /// A loop over a new variable, whose values lie in `range`. The caller puts it among `loops`.
  Loop new_loop(const ir::IndexExpr& begin, const ir::IndexExpr& end, std::int64_t extent,
                ir::Interval range);
  /// A copy with only the steps of `loops[position]` that are in `range`, which is constant.
  LoopNest restricted(std::size_t position, const ir::Interval& range) const;
  /// Merges `loops[position]` into the loop around it, if every index runs on across the two.
  void try_to_merge(std::size_t position);
  /// Merges the last two loops if they are constant, and could merge between the borders of the
  /// outer one. The inner one must start at 0. Returns whether it did.
  bool try_to_merge_across_borders();

  const Target& target;
  const ir::Accesses& accesses;
  mlir::Block& body;
  Iteration iteration;
  /// Outermost first.
  llvm::SmallVector<Loop, 4> loops;
  /// The body's offsets, and the expressions whose signs it tests.
  llvm::SmallVector<ir::IndexExpr> expressions;
  /// The instructions in the body.
  double size = 0;
  /// Set for a fold whose terms must go to this many partial results, in order.
  std::optional<std::int64_t> ways;
  /// A bound on `register_lanes`.
  std::int64_t most_lanes = INT64_MAX;

 private:
  /// Whether each index is, in `where`, a function of the place in the loop at `position` and the
  /// one before it taken as one. If so, this gives the margins of the tests whose outcome is known.
  std::optional<ir::Coordinates> runs_on(std::size_t position, const Iteration& where) const;
  void merge(std::size_t position);
  void add(const Loop& loop, std::int64_t longest_period = ir::Interval::limit);

  std::int64_t least_period_;
};

}  // namespace braze::codegen::cpu
