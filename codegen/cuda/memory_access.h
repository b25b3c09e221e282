// A thread's loads and stores. Lanes that are side by side in memory, and aligned, move together.
#pragma once

#include "codegen/body_emitter.h"

namespace braze::codegen::cuda {

/// `element` is a type as registers hold it.
inline std::int64_t bytes_in_memory(mlir::Type element) {
  return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

/// Extracts one lane of `value`. A scalar is the same in every lane.
mlir::Value lane_of(LaneBuilder& builder, mlir::Value value, std::int64_t lane);
/// Builds a vector lane by lane, or a scalar if there is one lane.
mlir::Value from_lanes(LaneBuilder& builder, std::int64_t lanes,
                       llvm::function_ref<mlir::Value(std::int64_t lane)> make);

/// The greatest power of two, up to `most`, that `size` is taken to be a multiple of.
std::int64_t lanes_in(const ir::Size& size, std::int64_t most);

/// How many lanes of `pattern` one instruction can move, where offset 0 is at a multiple of
/// `alignment` bytes.
std::int64_t lanes_per_access(const LanePattern& pattern, std::int64_t bytes,
                              std::int64_t alignment);

/// Reads at `offset` in the lanes where `condition` holds (all, if it is null). The others are
/// zero. A memory whose address is no pointer is an element that was passed by value.
mlir::Value emit_load(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
                      const ir::IndexExpr& offset, mlir::Value condition);
void emit_store(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, mlir::Value condition, mlir::Value value);

/// The address of the first lane, if one instruction can read all the lanes from global memory.
mlir::Value global_vector_address(LaneBuilder& builder, const Iteration& iteration,
                                  const Memory& memory, const ir::IndexExpr& offset);

/// Moves the loads from global memory that follow `start` in its block up to it, with the
/// arithmetic that they need, so that they are in flight together. No store may lie between.
void issue_loads_early(mlir::Operation* start);

}  // namespace braze::codegen::cuda
