// Shuffles the registers that a load has read into the order of its lanes, and those of a store
// into the order of memory.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"

namespace braze::codegen::cpu {

/// A vector of `lanes`, with the element at each of `offsets`. Each of `runs` holds the elements
/// from the matching one of `starts` on.
mlir::Value assemble(LaneBuilder& builder, llvm::ArrayRef<mlir::Value> runs,
                     llvm::ArrayRef<std::int64_t> starts, llvm::ArrayRef<std::int64_t> offsets,
                     std::int64_t lanes);

/// Lanes that take the same few columns from each of several neighbouring rows.
struct ShortRows {
  std::int64_t length;
  /// The offset at which the first row starts, which is a multiple of `length`.
  std::int64_t start;
  /// The elements in all the rows.
  std::int64_t span;
  /// The offset of each lane from `start`.
  Offsets places;
};

/// Rows count as short if a few registers hold all of them.
std::optional<ShortRows> short_rows(llvm::ArrayRef<std::int64_t> offsets);

/// The lanes of `rows`, whose elements take `bytes` each. `load_run` loads from an offset on, as
/// many elements as it is told. Other columns of the same rows start with the same loads and
/// shuffles, which LLVM then shares.
mlir::Value deinterleave(VectorBuilder& builder, const ShortRows& rows, std::int64_t bytes,
                         llvm::function_ref<mlir::Value(std::int64_t, std::int64_t)> load_run);

/// Where `order` takes lanes of `bytes` each from a few registers in turn, the number of those
/// registers. It is 0 for any other order, and on a CPU whose registers are not two halves.
std::int64_t zipped_registers(const Target& target, llvm::ArrayRef<std::int64_t> order,
                              std::int64_t bytes);

/// The lanes of `vector` in such an `order`.
mlir::Value zip_lanes(VectorBuilder& builder, mlir::Value vector,
                      llvm::ArrayRef<std::int64_t> order, std::int64_t bytes);

}  // namespace braze::codegen::cpu
