// Attention and RotaryEmbedding. Inside, their tensors are `[batch, heads, steps, depth]`.

#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "attention.h"
#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

Expr split_heads(const NodeContext& c, std::size_t input, std::string_view count) {
  return concerning(fmt::format("input {}, with {}", input, count),
                    [&] { return importer::split_heads(c[input], c.integer(count, 0)); });
}

Expr join_heads(const NodeContext& c, const Expr& y) {
  return c[0].rank() == 4 ? y : importer::join_heads(y);
}

/// The scores of one node, and which of them count.
class Scores {
 public:
  Scores(const NodeContext& c, Expr values)
      : c_(c), values_(std::move(values)), shape_(symbolic::shape(values_)) {}

  /// A mask that is too short excludes the last keys.
  void apply_mask(const Expr& given) {
    const bool is_boolean = given.dtype() == DType::boolean;
    Expr mask = is_boolean ? given : convert(given, values_.dtype());
    if (mask.rank() > 0 && length(mask, -1) < shape_[3]) {
      Dims end(mask.rank());
      end.back() = shape_[3] - length(mask, -1);
      mask = symbolic::pad(mask, Dims(mask.rank()), end,
                           {.value = is_boolean ? Operand(false) : Operand(minus_infinity)});
    }
    mask = symbolic::broadcast(mask, shape_);
    if (!is_boolean) values_ = values_ + mask;
    require(is_boolean ? mask : not_equal(mask, minus_infinity));
  }

  /// The queries come after the past, or else end where the sample's keys do.
  void apply_positions() {
    Graph graph = c_.graph();
    const Expr key = symbolic::iota(graph, {shape_[3]}, 0);
    Expr start = symbolic::number(graph, c_.has(4) ? length(c_[4], 2) : 0);
    if (c_.has(6)) {
      const Expr keys = symbolic::reshape(c_[6], {shape_[0], 1, 1, 1});
      require(less(key, keys));
      start = keys - symbolic::number(graph, shape_[2]);
    }
    const Expr behind = symbolic::iota(graph, {shape_[2], 1}, 0) + start - key;
    if (c_.flag("is_causal")) require(greater_equal(behind, 0));
    for (const auto& [name, sign] :
         {std::pair("left_window_size", 1), std::pair("right_window_size", -1)}) {
      const std::int64_t size = c_.integer(name, -1);
      if (size < -1) refuse("{} is {}; expected -1 or more", name, size);
      if (size >= 0) require(less_equal(behind * sign, size));
    }
  }

  Expr biased() const { return counts_ ? where(*counts_, values_, minus_infinity) : values_; }
  Expr weights() const {
    const bool is_wide = c_.find<std::int64_t>("softmax_precision") != nullptr &&
                         to_dtype(c_.integer("softmax_precision")) == DType::f64;
    return convert(softmax(is_wide ? convert(values_, DType::f64) : values_, -1, {.mask = counts_}),
                   values_.dtype());
  }

 private:
  void require(const Expr& condition) {
    counts_ = counts_ ? logical_and(*counts_, condition) : condition;
  }

  const NodeContext& c_;
  Expr values_;
  Dims shape_;
  std::optional<Expr> counts_;
};

std::vector<Expr> attend(const NodeContext& c) {
  if (c.has(4) != c.has(5) || (c.has(4) && c.has(6)))
    refuse("takes past_key and past_value together, and then no nonpad_kv_seqlen");
  const auto with_past = [&](std::size_t input, std::size_t past) {
    const Expr recent = split_heads(c, input, "kv_num_heads");
    return c.has(past) ? concat({c[past], recent}, 2) : recent;
  };
  const Expr queries = split_heads(c, 0, "q_num_heads");
  const Expr keys = with_past(1, 4);
  const Expr values = with_past(2, 5);

  const auto* scale = c.find<float>("scale");
  const Expr products = grouped_product(queries, transpose(keys)) *
                        (scale != nullptr ? double{*scale} : default_scale(queries));
  const double cap = c.real("softcap", 0);
  const Expr capped = cap > 0 ? tanh(products / cap) * cap : products;
  Scores scores(c, capped);
  if (c.has(3)) scores.apply_mask(c[3]);
  scores.apply_positions();
  const Expr weights = scores.weights();

  const Expr y =
      convert(grouped_product(convert(weights, values.dtype()), values), queries.dtype());
  const std::vector<Expr> steps = {products, capped, scores.biased(), weights};
  return {join_heads(c, y), keys, values, steps.at(c.integer("qk_matmul_output_mode", 0))};
}

Expr embed_positions(const NodeContext& c) {
  const Expr x = split_heads(c, 0, "num_heads");
  const Dim depth = length(x, 3);
  const std::int64_t given = c.integer("rotary_embedding_dim", 0);
  const Dim turned = given == 0 ? depth : given;
  const auto table = [&](std::size_t input) {
    Expr rows = c.has(3) ? gather(c[input], c[3]) : c[input];
    if (rows.rank() != 3 || turned > depth || length(rows, 2) * 2 != turned) {
      refuse(
          "input {} has shape {}; expected {} axes, and the last half as long as the {} of {} "
          "elements that turn",
          input, to_string(example_shape(c[input])), c.has(3) ? 2 : 3, turned.example(),
          depth.example());
    }
    return rows;
  };
  return join_heads(c, rotate(x, table(1), table(2), c.flag("interleaved")));
}

}  // namespace

Expr split_heads(const Expr& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  const Dims shape = symbolic::shape(x);
  if (x.rank() != 3 || heads < 1 || shape[2] % heads != 0)
    refuse(
        "shape {} does not split into {} heads; expected four axes, or three of which the heads "
        "divide the last",
        examples_of(shape), heads);
  return transpose(symbolic::reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), 1, 2);
}

Expr join_heads(const Expr& x) { return flatten(transpose(x, 1, 2), 2); }

Expr grouped_product(const Expr& rows, const Expr& matrices) {
  const Dims shape = symbolic::shape(rows);
  const Dim groups = length(matrices, 1);
  if (groups < 1 || shape[1] % groups != 0)
    refuse("has {} heads of queries and {} of keys or values; expected a multiple",
           shape[1].example(), groups.example());
  const Expr grouped =
      symbolic::reshape(rows, {shape[0], groups, shape[1] / groups, shape[2], shape[3]});
  return flatten(matmul(grouped, unsqueeze(matrices, {2})), 1, 2);
}

double default_scale(const Expr& queries) {
  return 1 / std::sqrt(std::max<double>(length(queries, 3).value(), 1));
}

Expr rotate(const Expr& x, const Expr& cosines, const Expr& sines, bool is_interleaved) {
  const Expr cosine = unsqueeze(cosines, {1});
  const Expr sine = unsqueeze(sines, {1});
  const Dim pairs = length(cosines, -1);
  const auto part = [&](int which) {
    return is_interleaved ? symbolic::slice(x, 3, which, 2 * pairs, 2)
                          : symbolic::slice(x, 3, which * pairs, (which + 1) * pairs);
  };
  const std::vector<Expr> parts = {(cosine * part(0)) - (sine * part(1)),
                                   (sine * part(0)) + (cosine * part(1))};
  const Expr rotated = is_interleaved ? flatten(stack(parts, 4), 3) : concat(parts, 3);
  return concat({rotated, symbolic::slice(x, 3, 2 * pairs, length(x, 3))}, 3);
}

std::vector<Operator> attention_operators() {
  const std::vector<Slot> inputs = {data,          data,          data,         optional_data,
                                    optional_data, optional_data, optional_data};
  // clang-format off
  return {
      {"Attention", 23, inputs,
       {{"is_causal"}, {"kv_num_heads"}, {"left_window_size"}, {"q_num_heads"},
        {"qk_matmul_output_mode", Holds::integer, {"0", "1", "2", "3"}}, {"right_window_size"},
        {"scale", Holds::real}, {"softcap", Holds::real}, {"softmax_precision", Holds::element_type}},
       attend, 4},
      {"RotaryEmbedding", 23, {data, data, data, optional_data},
       {{"interleaved"}, {"num_heads"}, {"rotary_embedding_dim"}}, embed_positions},
  };
  // clang-format on
}

}  // namespace braze::importer
