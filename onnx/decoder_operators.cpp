// The operators of ONNX Runtime's own that published decoders use.

#include <algorithm>

#include "attention.h"
#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

Expr multiply_by_packed(C c) {
  const std::int64_t terms = c.integer("K");
  const std::int64_t columns = c.integer("N");
  const std::int64_t block = c.integer("block_size");
  const bool is_4_bit = c.integer("bits", 4) == 4;
  if (c.has(4)) refuse("uses what braze lacks: g_idx");
  if (block < 1 || terms < 1 || columns < 1 || c[1].dtype() != DType::u8)
    refuse("expected u8 weights, and a positive K, N and block_size");
  const std::int64_t blocks = ((terms - 1) / block) + 1;
  const auto rows_of = [&](const Expr& packed, std::int64_t count) {
    const Expr rows = reshape(packed, {columns, -1});
    return slice(is_4_bit && rows.dtype() == DType::u8 ? unpack_int4(rows) : rows, 1, 0, count);
  };
  const Expr steps = rows_of(c[1], terms);
  const Expr scales = reshape(c[2], {columns, blocks});
  const Expr zeros = c.has(3)
                         ? rows_of(c[3], blocks)
                         : c.graph().constant(is_4_bit ? 8 : 128, DType::u8, {columns, blocks});
  QuantizationOptions options{.axis = 1, .block_size = block};
  if (zeros.dtype() == DType::u8) options.zero_point = zeros;
  Expr weights = dequantize(steps, scales, options);
  if (!options.zero_point)
    weights = weights -
              dequantize(c.graph().constant(1, DType::u8, steps.shape()), zeros * scales, options);
  const Expr product = matmul(c[0], transpose(weights));
  return c.has(5) ? product + c[5] : product;
}

/// Unlike the standard Attention, these operators take a `scale` of 0 to mean the default.
Expr scores_of(C c, const Expr& queries, const Expr& keys) {
  const double scale = c.real("scale", 0);
  return grouped_product(queries, transpose(keys)) * (scale != 0 ? scale : default_scale(queries));
}

std::vector<Expr> attend_in_groups(C c) {
  Graph graph = c.graph();
  const std::int64_t heads = c.integer("num_heads");
  const std::int64_t groups = c.integer("kv_num_heads");
  if (c.has(1) != c.has(2) || c.has(3) != c.has(4)) refuse("takes keys and values together");
  std::vector<Expr> parts =
      c.has(1) ? std::vector{split_heads(c[0], heads), split_heads(c[1], groups),
                             split_heads(c[2], groups)}
               : split(split_heads(c[0], heads + (2 * groups)), 1, {heads, groups, groups});
  const Dim steps = length(parts[0], 2);
  const Dim total = c.dim(6);
  // A first prompt is padded at its end. Any later one ends where its sample's keys do.
  const Expr ends = symbolic::reshape(cast(c[5], DType::i64) + 1, {length(parts[0], 0), 1});
  const Expr starts = steps == total ? ends * 0 : ends - symbolic::number(graph, steps);
  const Expr positions = starts + symbolic::iota(graph, {steps}, 0);
  if (c.flag("do_rotary")) {
    if (!c.has(7) || !c.has(8)) refuse("do_rotary needs cos_cache and sin_cache");
    Expr ids = c.optional(9).value_or(positions);
    // A first prompt counts on from the first id, and ignores the others.
    if (c.has(9) && steps == total) ids = pick(pick(ids, 0, 0), 0, 0) + positions;
    for (const int i : {0, 1})
      parts[i] =
          rotate(parts[i], gather(c[7], ids), gather(c[8], ids), c.flag("rotary_interleaved"));
  }
  const auto present = [&](const Expr& recent, std::size_t input) {
    const Expr past = c.has(input) ? c[input] : slice(recent, 2, 0, 0);
    const Dim room = std::max<Dim>(total - length(past, 2), 0);
    return scatter_elements(
        room == 0 ? past : symbolic::pad(past, Dims(4), {0, 0, room, 0}),
        symbolic::broadcast(unsqueeze(positions, {1, 3}), symbolic::shape(recent)), recent, 2);
  };
  const Expr keys = present(parts[1], 3);
  const Expr values = present(parts[2], 4);

  Expr scores = scores_of(c, parts[0], symbolic::slice(keys, 2, 0, total));
  if (const double cap = c.real("softcap", 0); cap > 0) scores = tanh(scores / cap) * cap;
  if (c.has(10)) scores = scores + symbolic::slice(c[10], -1, 0, total);
  const Expr key = symbolic::iota(graph, {total}, 0);
  const Expr behind = unsqueeze(positions, {1, 3}) - key;
  Expr counts = behind >= 0 && key < unsqueeze(ends, {1, 3});
  if (const std::int64_t window = c.integer("local_window_size", -1); window >= 0)
    counts = counts && behind < window;
  const Expr weights = softmax(scores, -1, {.mask = counts});
  return {join_heads(grouped_product(weights, symbolic::slice(values, 2, 0, total))), keys, values};
}

std::vector<Expr> attend_with_heads(C c) {
  Graph graph = c.graph();
  const std::int64_t heads = c.integer("num_heads");
  const bool is_packed = c[0].rank() == 5;
  if ((!is_packed && (!c.has(1) || !c.has(2))) || c.has(6) != c.has(7))
    refuse("takes keys and values together");
  std::vector<Expr> parts;
  Dim biased = 0;
  for (int i = 0; i < 3; ++i) {
    Expr x = is_packed ? flatten(pick(c[0], 3, i), 2) : c[i];
    if (c.has(3) && x.rank() == 3) x = x + symbolic::slice(c[3], 0, biased, biased + length(x, 2));
    biased = biased + length(x, -1);
    x = split_heads(x, heads);
    parts.push_back(i > 0 && c.has(5 + i) ? concat({c[5 + i], x}, 2) : x);
  }
  Expr scores = scores_of(c, parts[0], parts[1]);
  if (c.has(5)) scores = scores + c[5];
  const Dims shape = symbolic::shape(scores);
  const Expr key = symbolic::iota(graph, {shape[3]}, 0);
  if (c.has(4)) {
    const Expr mask = cast(c[4], DType::i64);
    const Expr counts = mask.rank() == 1
                            ? key < symbolic::reshape(mask, {shape[0], 1, 1, 1})
                            : unsqueeze(mask > 0, mask.rank() == 2 ? PerAxis{1, 2} : PerAxis{1});
    scores = where(counts, scores, scores + c.real("mask_filter_value", -10000));
  }
  std::optional<Expr> counts;
  if (c.flag("unidirectional"))
    counts = key <=
             symbolic::iota(graph, {shape[2], 1}, 0) + symbolic::number(graph, shape[3] - shape[2]);
  return {join_heads(grouped_product(softmax(scores, -1, {.mask = counts}), parts[2])), parts[1],
          parts[2]};
}

Expr embed_positions(C c) {
  Graph graph = c.graph();
  if (c.real("scale", 1) != 1) refuse("uses what braze lacks: a scale other than 1");
  std::int64_t heads = c.integer("num_heads", 0);
  if (heads == 0) heads = (length(c[0], -1) / (2 * length(c[2], 1))).value();
  const Expr x = split_heads(c[0], heads);
  // One number is the position of the first step.
  const Expr ids =
      c[1].rank() == 2 ? c[1] : reshape(c[1], {1, 1}) + symbolic::iota(graph, {length(x, 2)}, 0);
  const std::int64_t turned = c.integer("rotary_embedding_dim", 0);
  const auto rows = [&](const Expr& table) {
    return gather(turned > 0 ? slice(table, 1, 0, turned / 2) : table, ids);
  };
  const Expr y = rotate(x, rows(c[2]), rows(c[3]), c.flag("interleaved"));
  return c[0].rank() == 4 ? y : join_heads(y);
}

std::vector<Expr> normalize_simply(C c) {
  const Integers axes = sequence(axis_of(c[0], c.integer("axis", -1)), c[0].rank());
  const double epsilon = c.real("epsilon", 1e-5F);
  const Expr wide = convert(c[0], c[0].dtype() == DType::f64 ? DType::f64 : DType::f32);
  return {rms_norm(convert(c[0], c[1].dtype()), axes, {.scale = c[1], .epsilon = epsilon}),
          rsqrt(mean(wide * wide, axes, {.keep_dims = true}) + epsilon)};
}

/// The second and third outputs are for training.
std::vector<Expr> add_and_normalize(C c, bool centres) {
  if (c.wants_output(1) || c.wants_output(2))
    refuse("uses what braze lacks: the outputs for training");
  const std::size_t bias = centres ? 4 : 3;
  const Expr total = c.has(bias) ? c[0] + c[1] + c[bias] : c[0] + c[1];
  const NormOptions options{.scale = c[2],
                            .bias = centres ? c.optional(3) : std::nullopt,
                            .epsilon = c.real("epsilon", 1e-12F)};
  return {centres ? layer_norm(total, -1, options) : rms_norm(total, -1, options), total, total,
          total};
}

}  // namespace

std::vector<Operator> decoder_operators() {
  const Slot some = optional_data;
  const AttributeRule epsilon{"epsilon", Holds::real};
  const AttributeRule scale{"scale", Holds::real};
  // clang-format off
  return {
      {"com.microsoft.MatMulNBits", 1, {data, data, data, some, some, some},
       {{"K"}, {"N"}, {"accuracy_level"}, {"bits", Holds::integer, {"4", "8"}}, {"block_size"}},
       multiply_by_packed},
      {"com.microsoft.GroupQueryAttention", 1,
       {data, some, some, some, some, data, measured, some, some, some, some},
       {{"do_rotary"}, {"kv_num_heads"}, {"local_window_size"}, {"num_heads"},
        {"qk_output", Holds::integer, {"0"}}, {"rotary_interleaved"}, scale,
        {"smooth_softmax", Holds::integer, {"-1", "0"}}, {"softcap", Holds::real}},
       attend_in_groups, 3},
      {"com.microsoft.MultiHeadAttention", 1, {data, some, some, some, some, some, some, some},
       {{"mask_filter_value", Holds::real}, {"num_heads"}, scale, {"unidirectional"}},
       attend_with_heads, 3},
      {"com.microsoft.RotaryEmbedding", 1, {data, data, data, data},
       {{"interleaved"}, {"is_packed_batching", Holds::integer, {"0"}}, {"num_heads"},
        {"rotary_embedding_dim"}, scale},
       embed_positions},
      {"SimplifiedLayerNormalization", 1, {data, data}, {{"axis"}, epsilon, {"stash_type"}},
       normalize_simply, 2},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 1, {data, data, data, some}, {epsilon},
       [](C c) { return add_and_normalize(c, /*centres=*/false); }, 4},
      {"com.microsoft.SkipLayerNormalization", 1, {data, data, data, some, some}, {epsilon},
       [](C c) { return add_and_normalize(c, /*centres=*/true); }, 4},
  };
  // clang-format on
}

}  // namespace braze::importer
