#include "codegen/cpu/transpose.h"

#include <bit>

namespace braze::codegen::cpu {

using mlir::Value;

bool is_pixel(std::int64_t elements, std::int64_t element_bytes) {
  return std::has_single_bit<std::uint64_t>(elements) &&
         2 * elements * element_bytes <= unpack_bytes;
}

Value unpack(LaneBuilder& builder, Value a, Value b, std::int64_t group, bool second) {
  const std::int64_t width = width_of(a);
  Offsets pick;
  for (const std::int64_t lane : llvm::seq(width)) {
    const std::int64_t within = lane % group;
    pick.push_back(lane - within + (second ? group / 2 : 0) + (within / 2) + (within % 2 * width));
  }
  return builder.shuffle(a, b, pick);
}

void transpose_groups(LaneBuilder& builder, Values& vectors) {
  const std::int64_t side = std::ssize(vectors);
  for (std::int64_t done = 1; done < side; done *= 2) {
    Values next;
    for (const std::int64_t i : llvm::seq(side)) {
      next.push_back(unpack(builder, vectors[i / 2], vectors[(i + side) / 2], side, i % 2 == 1));
    }
    vectors = std::move(next);
  }
}

std::optional<TransposedBlock> transposed_block(llvm::ArrayRef<std::int64_t> offsets,
                                                std::int64_t element_bytes) {
  const std::int64_t lanes = std::ssize(offsets);
  std::int64_t pixel = 1;
  while (pixel < lanes && offsets[pixel] == offsets[0] + pixel) ++pixel;
  // Plain shuffles do as well for two rows that are interleaved.
  if (!std::has_single_bit(offsets.size()) || pixel == lanes || !is_pixel(pixel, element_bytes) ||
      offsets[pixel] == offsets[0] + (2 * pixel)) {
    return std::nullopt;
  }
  for (std::int64_t rows = unpack_bytes / element_bytes / pixel; rows > 1; rows /= 2) {
    const std::int64_t row = lanes / rows;
    const auto follows_its_column = [&](std::int64_t lane) {
      const std::int64_t within = lane % pixel;
      return offsets[lane] == offsets[(lane % row) - within] + (lane / row * pixel) + within;
    };
    if (row >= rows * pixel && llvm::all_of(llvm::seq(lanes), follows_its_column))
      return TransposedBlock{.rows = rows, .columns = row / pixel, .pixel = pixel};
  }
  return std::nullopt;
}

Value load_transposed(LaneBuilder& builder, std::int64_t rows, std::int64_t columns,
                      std::int64_t register_lanes,
                      llvm::function_ref<Value(std::int64_t)> load_column) {
  const std::int64_t block = std::min(columns, register_lanes);
  const std::int64_t blocks = columns / block;
  llvm::SmallVector<Value> parts(rows * blocks);
  for (const std::int64_t which : llvm::seq(blocks)) {
    Values vectors;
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
