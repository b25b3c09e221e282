// Vector loads and stores. Lanes at constant offsets from one address are moved with dense accesses
// and shuffles, whatever the offsets are: strided, reversed, reflected or interleaved.
#pragma once

#include "codegen/body_emitter.h"
#include "codegen/cpu/vector_builder.h"

namespace braze::codegen::cpu {

/// Reads at `offset`, an expression of the stage's variables, in the lanes where `condition` holds
/// (all, if it is null). Other lanes are arbitrary, or zero if the condition switched them off.
mlir::Value emit_load(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                      const ir::IndexExpr& offset, mlir::Value condition);

/// Prefetches the cache lines of a contiguous access, which need not be inside its tensor.
void emit_prefetch(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                   const ir::IndexExpr& offset);

/// Writes no byte but those of the elements. Unless `fresh` is null, its other lanes keep what this
/// thread has stored there already.
void emit_store(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, mlir::Value condition, mlir::Value value,
                mlir::Value fresh = nullptr);

}  // namespace braze::codegen::cpu
