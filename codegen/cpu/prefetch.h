// Fetches the next tile's memory while this one is computed.
//
// A kernel's stages take turns, and only some of them touch memory, so by itself it would leave the
// memory idle and then wait for it. Instead every loop moves a cursor through what the next tile
// needs, in proportion to its share of the work. Where that is several short runs, each access
// fetches its own counterpart in the next tile instead, by `Memory::next_tile`. A kernel that only
// moves memory needs neither. On some CPUs its stores ask for their lines early, by
// `Memory::write_ahead`, and so do those that write several long runs.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/kernel_frame.h"
#include "codegen/tile.h"

namespace braze::codegen::cpu {

/// How many bytes ahead a stage prefetches its rows: about what memory delivers during its latency.
inline constexpr std::int64_t prefetch_distance = 4096;

/// Whether `tensor` is unlikely to be in a core's own cache.
bool is_far(mlir::Value tensor);

class Prefetcher {
 public:
  /// `tensors` are those of `kernel` that are not in its scratch. Emits the cursors' variables.
  Prefetcher(VectorBuilder& builder, KernelFrame& frame, ir::KernelOp kernel,
             llvm::ArrayRef<mlir::Value> tensors);

  void start(const Tile& tile);
  /// Emits the prefetches that go with `positions` runs of `body`, which is a stage's or a long
  /// fold's.
  void advance(mlir::Block& body, std::int64_t positions);
  /// The same for `count` products of a contraction.
  void advance_by_products(double count);

 private:
  void advance_by(double instructions);

  /// A tensor that the tiles sweep through in order.
  struct Range {
    mlir::Value address;
    /// The byte offset at which a tile starts to fetch, as a function of its position in the grid.
    ir::IndexExpr first;
    std::int64_t bytes_per_tile = 0;
    /// Whether the tile's size is a formula. How far the cursor moves is then an argument.
    bool varies = false;
    bool writes = false;
    mlir::Value cursor;
  };

  VectorBuilder& builder_;
  llvm::SmallVector<Range> ranges_;
  double instructions_per_tile_ = 0;
  bool started_ = false;
};

}  // namespace braze::codegen::cpu
