// How a block of threads computes its tile of a contraction. The cost model and the emitter share
// it.
//
// The tile is cut into parts of `height` rows and `width` columns. For each, the block steps
// through the terms: it copies a few chunks of each row and column into one of several slots of
// shared memory, while its threads multiply those of an earlier slot in registers.
#pragma once

#include "codegen/cuda/target.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {

/// A kernel with a contraction has this many threads.
inline constexpr std::int64_t product_threads = 256;
/// A chunk is one vector of terms. A step takes this many of each row, which is two sectors.
inline constexpr std::int64_t chunks_in_a_step = 4;

struct ProductPlan {
  /// Some axes of the stage, and the count of their positions in the tile.
  struct Side {
    llvm::SmallVector<unsigned, 4> axes;
    ir::Size count = 1;
  };

  ProductPlan(ir::Contraction contraction, ir::Sizes tile, const Chip& chip);

  ir::Size parts() const {
    return batch.count * ceil_div(rows.count, height) * ceil_div(columns.count, width);
  }
  std::int64_t slot_bytes() const {
    return (height + width) * chunks_in_a_step * abi::vector_bytes;
  }
  std::int64_t staging_bytes() const { return slots * slot_bytes(); }

  /// Only `a` moves along the rows, and only `b` along the columns.
  Side batch, rows, columns;
  /// The elements in a chunk, and the chunks in a whole sum.
  std::int64_t chunk_terms;
  ir::Size chunks;
  bool uses_tensor_cores;
  std::int64_t height;
  std::int64_t width;
  std::int64_t slots;
};

}  // namespace braze::codegen::cuda
