// The partial results of a sum whose terms go to them in turn, as the lanes of one vector.
//
// The next term always goes to the first lane, and the ring then turns by one. So a loop may take
// its terms in pieces of any length. How far the ring has turned in the end does not matter, since
// its lanes are joined by adding halves.
#pragma once

#include "codegen/lane_builder.h"

namespace braze::codegen::cpu {

/// Joins the first `count` lanes of `terms` to those of `ring`, going round it as often as it
/// takes. Any further lanes of `terms` must hold the identity of `join`.
mlir::Value add_to_ring(LaneBuilder& builder, mlir::Value ring, mlir::Value terms,
                        std::int64_t count,
                        llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> join);

/// Moves lane `count` to the front.
mlir::Value turn_ring(LaneBuilder& builder, mlir::Value ring, std::int64_t count);
/// The same for an `i64` `count` that is less than `lanes`, which a register holds.
mlir::Value turn_ring(LaneBuilder& builder, mlir::Value ring, mlir::Value count,
                      std::int64_t lanes);

/// The lanes of the register `low` from the `i64` `count` on, and then the first ones of `high`.
mlir::Value shift_lanes(LaneBuilder& builder, mlir::Value low, mlir::Value high, mlir::Value count);

}  // namespace braze::codegen::cpu
