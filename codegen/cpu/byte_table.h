// A table of bytes that a byte indexes is a few registers, and looking it up is a few shuffles.
#pragma once

#include "codegen/cpu/vector_builder.h"

namespace braze::codegen::cpu {

/// The lanes that one lookup takes.
inline constexpr std::int64_t looked_up_lanes = 32;

/// Whether `target` can look up a table of `extent` bytes in its registers.
bool fits_registers(const Target& target, const ir::Size& extent);

/// The bytes of such a table at each of `indices`, which are integers below `extent`. `load_row`
/// gives 16 of the table's bytes, from an offset on.
mlir::Value look_up_bytes(VectorBuilder& builder, mlir::Value indices, std::int64_t extent,
                          llvm::function_ref<mlir::Value(std::int64_t)> load_row);

}  // namespace braze::codegen::cpu
