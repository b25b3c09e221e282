// Loops whose steps depend on each other, for any target.
#pragma once

#include "codegen/iteration.h"
#include "codegen/math/elementwise.h"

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

/// Scans or sorts one row of `stage`, on one thread. All but its whole axes are bound in `row`. A
/// scan may have a row in each lane.
void emit_row_pass(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                   const Iteration& row, const OwnElements& elements);

/// Takes the loops over the whole axes of `stage` out of `loops`.
llvm::SmallVector<Loop> take_whole_loops(ir::StageOp stage, llvm::SmallVector<Loop>& loops);

}  // namespace braze::codegen
