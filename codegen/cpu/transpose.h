// Loads a block of rows from memory that holds its columns, with a butterfly of unpacks.
#pragma once

#include "codegen/iteration.h"

namespace braze::codegen::cpu {

/// The span within which a two-register shuffle is one cheap instruction, on every CPU.
inline constexpr std::int64_t unpack_bytes = 16;

/// Whether this many neighbouring elements can be moved as one integer.
bool is_pixel(std::int64_t elements, std::int64_t element_bytes);

/// Lanes that form rows, each column of which is a run in memory that fits `unpack_bytes`.
struct TransposedBlock {
  std::int64_t rows;
  std::int64_t columns;
  /// The neighbouring lanes that stay together, and count as one element of a row.
  std::int64_t pixel;
};

std::optional<TransposedBlock> transposed_block(llvm::ArrayRef<std::int64_t> offsets,
                                                std::int64_t element_bytes);

/// `load_column` is given a column's number, and returns its `rows` elements. A register holds
/// `register_lanes`. Returns the rows end to end.
mlir::Value load_transposed(LaneBuilder& builder, std::int64_t rows, std::int64_t columns,
                            std::int64_t register_lanes,
                            llvm::function_ref<mlir::Value(std::int64_t)> load_column);

/// Interleaves the first or the second halves of each `group` of lanes of `a` and `b`.
mlir::Value unpack(LaneBuilder& builder, mlir::Value a, mlir::Value b, std::int64_t group,
                   bool second);
/// Transposes the square that each group of `vectors.size()` lanes forms across the vectors.
void transpose_groups(LaneBuilder& builder, Values& vectors);

}  // namespace braze::codegen::cpu
