// A gather from a short row, or one whose lanes turn out to be near each other, as those of a
// resize are, is a few dense loads and shuffles.
#pragma once

#include "codegen/cpu/vector_builder.h"

namespace braze::codegen::cpu {

/// Each register of the result takes its lanes from a window, which starts at its first lane.
struct Window {
  std::int64_t lanes;
  std::int64_t registers;
};

/// The window that suits the `i32` `offsets`, which ascend by about `step`, if any does.
std::optional<Window> window_for(const Target& target, mlir::Value offsets, double step);

/// The window that holds the whole of a row of `extent` elements for a vector of `width`, if the
/// row is short enough.
std::optional<Window> window_for_row(const Target& target, const ir::Size& extent,
                                     std::int64_t width);

/// Gives `count` elements from the `i64` `offset` on, for the register that starts at `lane`.
using LoadRun =
    llvm::function_ref<mlir::Value(std::int64_t count, std::int64_t lane, mlir::Value offset)>;

/// `offsets` are `i32`s below `extent`, which `window` holds. Elements have at most 32 bits.
mlir::Value gather_from_row(VectorBuilder& builder, Window window, mlir::Value offsets,
                            std::int64_t extent, LoadRun load_run);

/// `offsets` are `i32`s below `extent`, which holds a window. Elements have at most 32 bits.
/// `gather` gives the same result in any case, and runs if some lane is outside its window.
mlir::Value gather_near(VectorBuilder& builder, Window window, mlir::Value offsets,
                        const ir::Size& extent, LoadRun load_run,
                        llvm::function_ref<mlir::Value()> gather);

}  // namespace braze::codegen::cpu
