// Matrix products and convolutions.

#include <fmt/ranges.h>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

/// Integers are scaled through `f64`, since the factor is a float.
Expr scaled(const Expr& x, double factor) {
  return factor == 1 ? x : through_floats(x, [&](const Expr& real) { return real * factor; });
}

Expr gemm(const NodeContext& c) {
  if (c[1].rank() != 2) refuse("B has shape {}; expected a matrix", to_string(example_shape(c[1])));
  const auto operand = [&](std::size_t i, std::string_view flag) {
    return c.flag(flag) && c[i].rank() > 1 ? transpose(c[i]) : c[i];
  };
  Expr product = scaled(matmul(operand(0, "transA"), operand(1, "transB")), c.real("alpha", 1));
  if (!c.has(2) || c.real("beta", 1) == 0) return product;
  return product + symbolic::broadcast(scaled(c[2], c.real("beta", 1)), symbolic::shape(product));
}

Expr with_bias(const NodeContext& c, const Expr& y) {
  if (!c.has(2)) return y;
  if (symbolic::shape(c[2]) != Dims{symbolic::shape(y)[1]})
    refuse("B has shape {}; expected [{}]", to_string(example_shape(c[2])), example_shape(y)[1]);
  return y + unsqueeze(c[2], sequence(1, y.rank() - 1));
}

/// With `output_shape`, the padding is whatever leaves that much of the whole result.
Expr transposed(const NodeContext& c) {
  ConvOptions options = conv_options(c, 1);
  const auto* wanted = c.find<Integers>("output_shape");
  if (wanted == nullptr) return conv_transpose(c[0], c[1], options);

  const bool is_upper = std::exchange(options.padding, {}).automatic == AutoPad::same_upper;
  const Expr whole = conv_transpose(c[0], c[1], options);
  const Dims shape = symbolic::shape(whole);
  // Some exporters list the batch and the channels too.
  if (wanted->size() != shape.size() && wanted->size() != shape.size() - 2)
    refuse("output_shape is {}; expected a length for each of {} spatial axes", *wanted,
           shape.size() - 2);
  Dims begin(shape.size());
  Dims end(shape.size());
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    const Dim excess = shape[axis] - (*wanted)[wanted->size() - (shape.size() - axis)];
    begin[axis] = excess < 0 ? 0 : -((excess + (is_upper ? 0 : 1)) / 2);
    end[axis] = -excess - begin[axis];
  }
  return symbolic::pad(whole, begin, end);
}

}  // namespace

ConvOptions conv_options(const NodeContext& c, std::size_t input) {
  const Dims weights = symbolic::shape(c[input]);
  if (weights.size() < 3)
    refuse("W has shape {}; expected at least one spatial axis", examples_of(weights));
  const Dims taps(weights.begin() + 2, weights.end());
  if (const auto* kernel = c.find<Integers>("kernel_shape");
      kernel != nullptr && Dims(kernel->begin(), kernel->end()) != taps)
    refuse("kernel_shape is {}, but W has shape {}", *kernel, examples_of(weights));
  return {.strides = c.list("strides", Integers()),
          .dilations = c.list("dilations", Integers()),
          .padding = padding_of(c, std::ssize(taps)),
          .groups = c.integer("group", 1),
          .output_padding = c.list("output_padding", Integers())};
}

std::vector<Operator> product_operators() {
  using C = const NodeContext&;
  const std::vector<AttributeRule> windows = window_attributes({{"group"}});
  const std::vector<AttributeRule> transposed_windows = window_attributes(
      {{"group"}, {"output_padding", Holds::integers}, {"output_shape", Holds::integers}});

  // clang-format off
  return {
      {"MatMul", 1, {data, data}, {}, [](C c) { return matmul(c[0], c[1]); }},
      {"Gemm", 6, {data, data, optional_data},
       {{"alpha", Holds::real}, {"beta", Holds::real}, {"broadcast"}, {"transA"}, {"transB"}}, gemm},
      {"Einsum", 12, {repeated_data}, {{"equation", Holds::word}},
       [](C c) { return einsum(c.word("equation"), c.exprs()); }},
      {"Conv", 1, {data, data, optional_data}, windows,
       [](C c) { return with_bias(c, conv(c[0], c[1], conv_options(c, 1))); }},
      {"ConvTranspose", 1, {data, data, optional_data}, transposed_windows,
       [](C c) { return with_bias(c, transposed(c)); }},
  };
  // clang-format on
}

}  // namespace braze::importer
