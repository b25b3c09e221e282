// Between floats and the narrow integers that stand for them.
#pragma once

#include <braze/graph.h>

#include <cstdint>
#include <optional>

namespace braze {

/// Which elements share a scale and a zero point.
struct QuantizationOptions {
  /// Of the integers' type, and with the scale's shape. It is 0 if it is absent.
  std::optional<Expr> zero_point = {};
  /// A scale with one element serves all. Otherwise it is a vector along this axis.
  std::int64_t axis = -1;
  /// If this is positive, the scale has the tensor's rank, and an element for each `block_size`
  /// along `axis`.
  std::int64_t block_size = 0;
};

/// `round(x / scale) + zero_point`, with ties to even, saturated to `dtype`. NaN gives the zero
/// point. For 64-bit integers, the sum is rounded to an `f64` first.
BRAZE_API Expr quantize(const Operand& x, const Operand& scale, DType dtype,
                        const QuantizationOptions& options = {});
/// `(q - zero_point) * scale`, in the type of `scale`, or in `f32` if that is a number.
BRAZE_API Expr dequantize(const Operand& q, const Operand& scale,
                          const QuantizationOptions& options = {});

/// The 4-bit integers in `i8` or `u8` elements, the low half of each first, so that the last axis
/// doubles. They are signed if the bytes are. Large weights that reach a `matmul` through this and
/// `dequantize` stay packed in a CPU's memory.
BRAZE_API Expr unpack_int4(const Operand& bytes);

}  // namespace braze
