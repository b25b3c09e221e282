// Loops whose steps depend on each other, for any target.
#pragma once

#include "codegen/iteration.h"
#include "codegen/math/lanes.h"

namespace braze::codegen {

/// The tag of a loop that reads what its own steps write, so that no load may leave it.
inline constexpr llvm::StringLiteral in_order_tag = "in_order";

using AtPosition = llvm::function_ref<void(const Iteration&)>;

/// Runs `body` at each position of `loops`, which come outermost first.
void for_each_in_order(LaneBuilder& builder, Iteration iteration, llvm::ArrayRef<Loop> loops,
                       AtPosition body);

/// Reads and writes the element of a stage's tensor at the position of an iteration.
struct OwnElements {
  llvm::function_ref<mlir::Value(const Iteration&)> load;
  llvm::function_ref<void(const Iteration&, mlir::Value)> store;
};

struct ScanStep {
  mlir::Value total;
  mlir::Value element;
};
/// Adds `term` to `total`, which is null for the first.
ScanStep scan_step(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                   mlir::Value total, mlir::Value term);

/// Scans one row of `stage` on one thread, or a row in each lane. All but the last axis are bound
/// in `row`.
void emit_scan(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
               const Iteration& row, const OwnElements& elements);

/// The passes of a bottom-up merge sort. A stage that sorts has two copies of each row. Pass `p`
/// merges the runs of `2^p` keys in one copy into the other, and the last pass writes copy 0.
class MergePasses {
 public:
  /// Positions and the numbers of passes are integers of `bits` bits.
  MergePasses(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
              const OwnElements& elements, unsigned bits);

  /// The number of keys in a row.
  const math::Lanes& length() const { return length_; }
  /// The number of passes.
  const math::Lanes& count() const { return count_; }
  /// The copy that `pass` reads.
  math::Lanes source(const math::Lanes& pass) const { return (count_ - pass) & 1; }
  /// Wraps an integer of the type of a position.
  math::Lanes index(mlir::Value value) const { return length_.with(value); }

  math::Lanes load(const Iteration& row, const math::Lanes& copy,
                   const math::Lanes& position) const;
  void store(const Iteration& row, const math::Lanes& copy, const math::Lanes& position,
             const math::Lanes& key) const;

 private:
  Iteration at(Iteration row, const math::Lanes& copy, const math::Lanes& position) const;

  OwnElements elements_;
  mlir::Type key_type_;
  unsigned last_axis_;
  math::Lanes length_;
  math::Lanes count_;
};

/// Takes the loops over the whole axes of `stage` out of `loops`.
llvm::SmallVector<Loop> take_whole_loops(ir::StageOp stage, llvm::SmallVector<Loop>& loops);

}  // namespace braze::codegen
