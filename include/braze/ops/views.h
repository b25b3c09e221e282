// Rearrangements, for every type. They copy nothing: a chain of them becomes index arithmetic in
// the kernel that uses it. Negative axes count from the end.
#pragma once

#include <braze/graph.h>
#include <braze/ops/axes.h>

#include <cstdint>
#include <source_location>
#include <vector>

namespace braze {

/// The same elements in row-major order. One extent may be -1, for whatever makes the sizes equal.
BRAZE_API Expr reshape(const Operand& x, const PerAxis& shape);

/// Merges the axes from `first` to `last`, both included. Rank 0 becomes shape `[1]`.
BRAZE_API Expr flatten(const Operand& x, std::int64_t first = 0, std::int64_t last = -1);

/// Drops `axes`, which must have length 1. `Axes::all()` drops every axis of length 1.
BRAZE_API Expr squeeze(const Operand& x, const Axes& axes = Axes::all());

/// Inserts axes of length 1, which are at `axes` in the result.
BRAZE_API Expr unsqueeze(const Operand& x, const PerAxis& axes);

/// Axis `i` of the result is axis `order[i]` of `x`.
BRAZE_API Expr permute(const Operand& x, const PerAxis& order);

/// Exchanges two axes.
BRAZE_API Expr transpose(const Operand& x, std::int64_t a = -2, std::int64_t b = -1);

/// Python's `x[start:stop:step]` along `axis`: negative positions count from the end, and positions
/// beyond an end are clamped. So `INT64_MAX` and `INT64_MIN` stand for the two ends.
BRAZE_API Expr slice(const Operand& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
                     std::int64_t step = 1);

/// Reverses `axes`.
BRAZE_API Expr flip(const Operand& x, const Axes& axes);

/// Repeats axes of length 1, and adds leading axes, to reach `shape`.
BRAZE_API Expr broadcast(const Operand& x, const Shape& shape);

/// Repeats the whole of axis `i`, `repeats[i]` times. There is a count for every axis.
BRAZE_API Expr tile(const Operand& x, const PerAxis& repeats);

/// Cuts `axis` into consecutive parts of the given `lengths`, which must add up to its own.
BRAZE_API std::vector<Expr> split(const Operand& x, std::int64_t axis,
                                  const std::vector<std::int64_t>& lengths);

/// Joins tensors of one type that differ only in the length of `axis`.
BRAZE_API Expr concat(const std::vector<Expr>& parts, std::int64_t axis,
                      std::source_location where = std::source_location::current());

/// Joins tensors of one type and shape along a new axis, which is `axis` of the result.
BRAZE_API Expr stack(const std::vector<Expr>& parts, std::int64_t axis = 0,
                     std::source_location where = std::source_location::current());

/// Every whole window of `size` elements, `dilation` apart, that starts at a multiple of `step`.
/// `axis` then counts the windows, and a new last axis runs over each. One window must fit.
BRAZE_API Expr sliding_window(const Operand& x, std::int64_t axis, std::int64_t size,
                              std::int64_t step = 1, std::int64_t dilation = 1);

/// How the channel axis is divided when it also holds blocks of pixels.
enum class BlockOrder : std::uint8_t {
  /// Row in the block, column in the block, then channel: ONNX's `DCR`.
  channels_inner,
  /// Channel, row, then column: ONNX's `CRD`, and PyTorch's pixel shuffle.
  channels_outer,
};

/// `[..., C * block * block, H, W]` to `[..., C, H * block, W * block]`.
BRAZE_API Expr depth_to_space(const Operand& x, std::int64_t block,
                              BlockOrder order = BlockOrder::channels_inner);

/// The inverse of `depth_to_space`.
BRAZE_API Expr space_to_depth(const Operand& x, std::int64_t block,
                              BlockOrder order = BlockOrder::channels_inner);

/// Over the last two axes, keeps the elements with `column - row <= diagonal`, and zeroes the rest.
BRAZE_API Expr tril(const Operand& x, std::int64_t diagonal = 0);

/// Keeps the elements with `column - row >= diagonal`, and zeroes the rest.
BRAZE_API Expr triu(const Operand& x, std::int64_t diagonal = 0);

}  // namespace braze
