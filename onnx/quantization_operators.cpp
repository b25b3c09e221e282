// Quantising, and the products of quantised tensors.

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

QuantizationOptions options_of(C c) {
  QuantizationOptions options{.zero_point = c.optional(2),
                              .axis = c.integer("axis", 1),
                              .block_size = c.integer("block_size", 0)};
  if (c.has(2) && c[2].rank() == 0)
    options.zero_point = symbolic::broadcast(c[2], symbolic::shape(c[1]));
  return options;
}

Value quantize_linearly(C c) {
  const std::int64_t code = c.integer("output_dtype", 0);
  const std::optional<DType> narrow = find_4_bit_dtype(code);
  const DType dtype = c.has(2)    ? c[2].dtype()
                      : code == 0 ? DType::u8
                      : narrow    ? *narrow
                                  : to_dtype(code);
  // The quotient is rounded to this type, and then to an integer.
  const DType precision =
      c.integer("precision", 0) != 0 ? to_dtype(c.integer("precision")) : c[1].dtype();
  const Expr q = quantize(convert(c[0], precision), convert(c[1], precision), dtype, options_of(c));
  if (c.has(2) ? !c.input(2).is_4_bit : !narrow) return {.expr = q};
  return {.expr = dtype == DType::i8 ? clip(q, -8, 7) : minimum(q, 15), .is_4_bit = true};
}

Expr dequantize_linearly(C c) {
  const std::int64_t code = c.integer("output_dtype", 0);
  return convert(dequantize(c[0], c[1], options_of(c)), code != 0 ? to_dtype(code) : c[1].dtype());
}

std::vector<Expr> quantize_dynamically(C c) {
  const Expr low = minimum(reduce_min(c[0]), 0);
  const Expr range = maximum(reduce_max(c[0]), 0) - low;
  const Expr scale = where(range == 0, 1, range / 255);
  const Expr zero = quantize(-low, scale, DType::u8);
  return {quantize(c[0], scale, DType::u8, {.zero_point = zero}), scale, zero};
}

/// A vector of parameters runs along the axis that `trailing` others follow.
Expr along(const Expr& parameters, int trailing) {
  return parameters.rank() == 1 ? unsqueeze(parameters, sequence(1, trailing + 1)) : parameters;
}

Expr centred(C c, std::size_t input, std::size_t zero, int trailing) {
  const Expr wide = cast(c[input], DType::i32);
  return c.has(zero) ? wide - along(cast(c[zero], DType::i32), trailing) : wide;
}

/// These take the positions of both operands and of their zero points.
Expr integer_product(C c, std::size_t a, std::size_t a_zero, std::size_t b, std::size_t b_zero) {
  return matmul(centred(c, a, a_zero, c[a].rank() > 1 ? 1 : 0), centred(c, b, b_zero, 0));
}

Expr integer_convolution(C c, std::size_t x, std::size_t x_zero, std::size_t w,
                         std::size_t w_zero) {
  return conv(centred(c, x, x_zero, 0), centred(c, w, w_zero, c[w].rank() - 1), conv_options(c, w));
}

/// Quantises the sums of a QLinear node. The operands' scales are inputs 1 and 4, and the result's
/// scale and zero point are inputs 6 and 7.
Expr requantized(C c, const Expr& sums, int first_trailing, int second_trailing) {
  const auto scale = [&](std::size_t input, int trailing) {
    return along(cast(c[input], DType::f32), trailing);
  };
  const Expr factor =
      scale(1, first_trailing) * scale(4, second_trailing) / scale(6, first_trailing);
  return cast(round(cast(sums, DType::f32) * factor) + scale(7, first_trailing), c[7].dtype());
}

/// The scales are shaped for a matrix of sums, so a vector operand keeps an axis while they apply.
Expr multiply_quantized(C c) {
  const Expr sums = integer_product(c, 0, 2, 3, 5);
  Integers lost_axes;
  if (c[0].rank() == 1) lost_axes.push_back(-2);
  if (c[3].rank() == 1) lost_axes.push_back(-1);
  if (lost_axes.empty()) return requantized(c, sums, 1, 0);
  return squeeze(requantized(c, unsqueeze(sums, lost_axes), 1, 0), lost_axes);
}

Expr convolve_quantized(C c) {
  const int spatial = c[0].rank() - 2;
  const Expr sums = integer_convolution(c, 0, 2, 3, 5);
  return requantized(c, c.has(8) ? sums + along(c[8], spatial) : sums, 0, spatial);
}

}  // namespace

std::vector<Operator> quantization_operators() {
  const Slot some = optional_data;
  const std::vector<AttributeRule> windows = window_attributes({{"group"}});
  // clang-format off
  return {
      // `saturate` concerns only the 8-bit floats, which are refused.
      {"QuantizeLinear", 10, {data, data, some},
       {{"axis"}, {"block_size"}, {"output_dtype"}, {"precision"}, {"saturate"}}, quantize_linearly},
      {"DequantizeLinear", 10, {data, data, some}, {{"axis"}, {"block_size"}, {"output_dtype"}},
       dequantize_linearly},
      {"DynamicQuantizeLinear", 11, {data}, {}, quantize_dynamically, 3},
      {"MatMulInteger", 10, {data, data, some, some}, {},
       [](C c) { return integer_product(c, 0, 2, 1, 3); }},
      {"ConvInteger", 10, {data, data, some, some}, windows,
       [](C c) { return integer_convolution(c, 0, 2, 1, 3); }},
      {"QLinearMatMul", 10, {data, data, data, data, data, data, data, data}, {},
       multiply_quantized},
      {"QLinearConv", 10, {data, data, data, data, data, data, data, data, some}, windows,
       convolve_quantized},
  };
  // clang-format on
}

}  // namespace braze::importer
