#include "codegen/cpu/transpose.h"

#include <bit>

namespace braze::codegen::cpu {
namespace {

using mlir::Value;

/// Interleaves the first or the second halves of each group of `a` and `b`.
Value unpack(LaneBuilder& builder, Value a, Value b, std::int64_t group, bool second) {
  const std::int64_t width = width_of(a);
  Offsets pick;
  for (const std::int64_t lane : llvm::seq(width)) {
    const std::int64_t within = lane % group;
    pick.push_back(lane - within + (second ? group / 2 : 0) + (within / 2) + (within % 2 * width));
  }
  return builder.shuffle(a, b, pick);
}

/// Transposes the square that each group of `vectors.size()` lanes forms across the vectors.
void transpose_groups(LaneBuilder& builder, llvm::SmallVector<Value>& vectors) {
  const std::int64_t side = std::ssize(vectors);
  for (std::int64_t done = 1; done < side; done *= 2) {
    llvm::SmallVector<Value> next;
    for (const std::int64_t i : llvm::seq(side)) {
      next.push_back(unpack(builder, vectors[i / 2], vectors[(i + side) / 2], side, i % 2 == 1));
    }
    vectors = std::move(next);
  }
}

}  // namespace

std::int64_t transposed_rows(llvm::ArrayRef<std::int64_t> offsets, std::int64_t element_bytes) {
  // Plain shuffles do as well for two rows that are interleaved.
  if (!std::has_single_bit(offsets.size()) || (offsets.size() > 1 && offsets[1] == offsets[0] + 2))
    return 0;
  for (std::int64_t rows = unpack_bytes / element_bytes; rows > 1; rows /= 2) {
    const std::int64_t columns = std::ssize(offsets) / rows;
    const auto follows_its_column = [&](std::int64_t lane) {
      return offsets[lane] == offsets[lane % columns] + (lane / columns);
    };
    if (columns >= rows && llvm::all_of(llvm::seq(std::ssize(offsets)), follows_its_column)) {
      return rows;
    }
  }
  return 0;
}

Value load_transposed(LaneBuilder& builder, std::int64_t rows, std::int64_t columns,
                      std::int64_t register_lanes,
                      llvm::function_ref<Value(std::int64_t)> load_column) {
  const std::int64_t block = std::min(columns, register_lanes);
  const std::int64_t blocks = columns / block;
  llvm::SmallVector<Value> parts(rows * blocks);
  for (const std::int64_t which : llvm::seq(blocks)) {
    llvm::SmallVector<Value> vectors;
    for (const std::int64_t first : llvm::seq(rows)) {
      llvm::SmallVector<Value> groups;
      for (std::int64_t column = first; column < block; column += rows) {
        groups.push_back(load_column((which * block) + column));
      }
      vectors.push_back(builder.concatenate(groups, block));
    }
    transpose_groups(builder, vectors);
    for (const std::int64_t row : llvm::seq(rows)) parts[(row * blocks) + which] = vectors[row];
  }
  const Value result = builder.concatenate(parts, rows * columns);
  builder.tag("transposed");
  return result;
}

}  // namespace braze::codegen::cpu
