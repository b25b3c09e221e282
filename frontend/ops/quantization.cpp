#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

/// Makes a scale or a zero point broadcast against `x`.
Expr spread(const Composition& c, const Expr& parameter, const Expr& x,
            const QuantizationOptions& options) {
  Dims expected = symbolic::shape(x);
  const Dims shape = symbolic::shape(parameter);
  if (std::ranges::all_of(shape, [](const Dim& length) { return length == 1; }) &&
      options.block_size == 0)
    return reshape(parameter, {});
  const int axis = c.axis(options.axis, x);
  const Dim length = expected[axis];
  if (options.block_size < 0) c.fail("the block is {}; expected 0 or more", options.block_size);
  if (options.block_size == 0) {
    expected = {length};
  } else {
    expected[axis] = (length + options.block_size - 1) / options.block_size;
  }
  if (shape != expected) {
    c.fail("a scale or a zero point has shape {}, for axis {} of shape {}; expected {}",
           describe(parameter), axis, describe(x), describe(c.filled(0, DType::u8, expected)));
  }
  if (options.block_size == 0) return with_trailing_axes(parameter, x.rank() - 1 - axis);
  expected.insert(expected.begin() + axis + 1, options.block_size);
  const Expr repeated =
      flatten(symbolic::broadcast(unsqueeze(parameter, {axis + 1}), expected), axis, axis + 1);
  return symbolic::slice(repeated, axis, 0, length);
}

/// `q - zero` as a `real`, for 64-bit integers. No integer type holds every such difference.
Expr long_difference(const Expr& q, const Expr& zero, DType real) {
  const Expr distance = cast(as_type(maximum(q, zero) - minimum(q, zero), DType::u64), real);
  return where(q < zero, -distance, distance);
}

}  // namespace

Expr quantize(const Operand& x, const Operand& scale, DType dtype,
              const QuantizationOptions& options) {
  const Composition c("quantize", x);
  const Expr values = c.tensor(x, ir::Elements::floats);
  if (!is_integer(dtype)) c.fail("the type is {}; expected an integer type", to_string(dtype));
  const Expr steps =
      widened(round(values / spread(c, c.convert(scale, values.dtype()), values, options)));
  if (!options.zero_point) return cast(steps, dtype);
  // An `f32` would round the sum of long integers.
  const Expr exact = size_of(dtype) > 2 ? as_type(steps, DType::f64) : steps;
  const Expr zero =
      spread(c, cast(c.convert(*options.zero_point, dtype), exact.dtype()), values, options);
  return cast(where(is_nan(exact), zero, exact + zero), dtype);
}

Expr dequantize(const Operand& q, const Operand& scale, const QuantizationOptions& options) {
  const Composition c("dequantize", q);
  const Expr values = c.tensor(q, ir::Elements::integers);
  const Expr factor = Composition::is_weak(scale) ? c.convert(scale, DType::f32)
                                                  : c.tensor(scale, ir::Elements::floats);
  const auto zero_as = [&](DType dtype) {
    return spread(c, as_type(c.convert(*options.zero_point, values.dtype()), dtype), values,
                  options);
  };
  const DType real = factor.dtype() == DType::f64 ? DType::f64 : DType::f32;
  Expr steps;
  if (size_of(values.dtype()) == 8) {
    steps = options.zero_point ? long_difference(values, zero_as(values.dtype()), real) : values;
  } else {
    const bool fits_i32 =
        size_of(values.dtype()) <= 2 || (values.dtype() == DType::i32 && !options.zero_point);
    steps = as_type(values, fits_i32 ? DType::i32 : DType::i64);
    if (options.zero_point) steps = steps - zero_as(steps.dtype());
  }
  const Expr wide_factor = widened(factor);
  return as_type(as_type(steps, real) * spread(c, wide_factor, values, options), factor.dtype());
}

Expr unpack_int4(const Operand& bytes) {
  const Composition c("unpack_int4", bytes);
  const Expr packed = c.tensor(bytes, ir::Elements::integers);
  if (size_of(packed.dtype()) != 1 || packed.rank() == 0)
    c.fail("the operand is {} {}; expected an axis of i8 or u8", to_string(packed.dtype()),
           describe(packed));
  // Vector units shift 32-bit lanes best.
  const Expr words = cast(with_trailing_axes(packed, 1), DType::i32);
  const Expr is_high = c.range(2) == 1;
  const Expr low = packed.dtype() == DType::i8 ? (words << 28) >> 28 : words & 15;
  return cast(flatten(where(is_high, words >> 4, low), -2), packed.dtype());
}

}  // namespace braze
