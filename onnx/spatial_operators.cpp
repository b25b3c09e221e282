// Padding and pooling.

#include <fmt/ranges.h>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

Words<PadMode> pad_modes() {
  using enum PadMode;
  return {"mode",
          "constant",
          {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"wrap", wrap}}};
}

Expr pad_axes(const NodeContext& c) {
  const Shape shape = example_shape(c[0]);
  const Dims pads = c.dims("pads", 1);
  const Integers axes = c.has(3) ? resolve_axes(c.integers(3), shape) : sequence(0, shape.rank());
  if (pads.size() != 2 * axes.size())
    refuse("pads is {}; expected two amounts for each of {} axes", examples_of(pads), axes.size());
  Dims begin(shape.rank());
  Dims end(shape.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    begin[axes[i]] = pads[i];
    end[axes[i]] = pads[axes.size() + i];
  }
  const Operand value = c.has(2) ? Operand(c[2]) : Operand(c.real("value", 0));
  return symbolic::pad(c[0], begin, end, {.mode = pad_modes().of(c), .value = value});
}

PoolOptions pool_options(const NodeContext& c) {
  const PerAxis kernel = c.list("kernel_shape");
  if (kernel.size() != c[0].rank() - 2) {
    refuse("kernel_shape {} does not match the spatial axes of shape {}", to_string(kernel),
           to_string(c[0].shape()));
  }
  return {.kernel = kernel,
          .strides = c.list("strides", Integers()),
          .dilations = c.list("dilations", Integers()),
          .padding = padding_of(c, kernel.size()),
          .ceil_mode = c.flag("ceil_mode"),
          .count_include_pad = c.flag("count_include_pad")};
}

// Renumbers row-major positions so that, within each plane, the first axis varies fastest.
Expr column_major(Expr position, const Dims& shape) {
  Graph graph = position.graph();
  Expr in_plane = graph.constant(0, DType::i64);
  for (std::size_t axis = shape.size() - 1; axis >= 2; --axis) {
    const Expr length = symbolic::number(graph, shape[axis]);
    in_plane = (in_plane * length) + (position % length);
    position /= length;
  }
  return (position * symbolic::number(graph, product_of(std::span(shape).subspan(2)))) + in_plane;
}

std::vector<Expr> max_pool_and_indices(const NodeContext& c) {
  if (!c.wants_output(1)) return {max_pool(c[0], pool_options(c))};
  const auto [values, indices] = max_pool_with_indices(c[0], pool_options(c));
  return {values, c.flag("storage_order") ? column_major(indices, symbolic::shape(c[0])) : indices};
}

double order_of_norm(const NodeContext& c) { return static_cast<double>(c.integer("p", 2)); }

Expr global_lp_pool(const NodeContext& c) {
  const Expr planes = flatten(c[0], 2);
  const Expr norms =
      lp_pool(planes, order_of_norm(c), {.kernel = symbolic::shape(planes)[2].value()});
  return unsqueeze(norms, sequence(3, c[0].rank()));
}

std::vector<AttributeRule> pool_attributes(const AttributeRule& own) {
  return window_attributes({own, {"ceil_mode"}});
}

}  // namespace

std::vector<AttributeRule> window_attributes(std::vector<AttributeRule> own) {
  own.insert(own.end(),
             {{"auto_pad", Holds::word, {"", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}},
              {"dilations", Holds::integers},
              {"kernel_shape", Holds::integers},
              {"pads", Holds::integers},
              {"strides", Holds::integers}});
  return own;
}

Padding padding_of(const NodeContext& context, std::int64_t axes) {
  const Integers pads = context.list("pads", Integers(2 * axes));
  if (std::ssize(pads) != 2 * axes)
    refuse("pads is {}; expected two amounts for each of {} axes", pads, axes);

  // Some converters write an empty word for NOTSET.
  const std::string_view word = context.word("auto_pad", "");
  const AutoPad automatic = word.empty() ? AutoPad::notset : parse_auto_pad(word);
  if (automatic == AutoPad::notset)
    return {std::span(pads).first(axes), std::span(pads).last(axes)};
  if (pads != Integers(pads.size())) refuse("has both auto_pad and pads {}", pads);
  return automatic;
}

std::vector<Operator> spatial_operators() {
  using C = const NodeContext&;
  const AttributeRule pad_mode = pad_modes().rule();

  // clang-format off
  return {
      {"Pad", 2, {data}, {pad_mode, {"pads", Holds::integers}, {"value", Holds::real}}, pad_axes},
      {"Pad", 11, {data, fixed, optional_data, optional_fixed}, {pad_mode}, pad_axes},

      {"MaxPool", 1, {data}, pool_attributes({"storage_order", Holds::integer, {"0", "1"}}),
       max_pool_and_indices, 2},
      {"AveragePool", 1, {data}, pool_attributes({"count_include_pad"}),
       [](C c) { return avg_pool(c[0], pool_options(c)); }},
      {"LpPool", 2, {data}, pool_attributes({"p"}),
       [](C c) { return lp_pool(c[0], order_of_norm(c), pool_options(c)); }},
      {"GlobalMaxPool", 1, {data}, {}, [](C c) { return global_max_pool(c[0]); }},
      {"GlobalAveragePool", 1, {data}, {}, [](C c) { return global_avg_pool(c[0]); }},
      {"GlobalLpPool", 2, {data}, {{"p"}}, global_lp_pool},
  };
  // clang-format on
}

}  // namespace braze::importer
