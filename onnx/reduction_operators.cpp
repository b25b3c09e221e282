// Reductions, softmax and the normalisations.

#include <algorithm>
#include <utility>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using Reduction = Expr (*)(const Operand&, const Axes&, const ReduceOptions&);

Expr mean_of(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return mean(x, axes, {.keep_dims = options.keep_dims});
}

Expr sum_of_squares(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return sum(x * x, axes, options);
}

Expr log_of_sum(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return log(sum(x, axes, options));
}

enum class Takes : std::uint8_t { numbers, floats };

// `axes` is an attribute before opset `input_since`, and an input from then on.
void add_reduction(std::vector<Operator>& table, std::string_view name, int input_since,
                   Reduction reduction, Takes takes = Takes::numbers) {
  const auto translate = [=](const NodeContext& c) {
    const Integers listed = c.find_integers("axes", 1).value_or(Integers());
    const bool all = listed.empty() && !c.flag("noop_with_empty_axes");
    const auto reduce = [&](const Expr& x) {
      return reduction(x, all ? Axes::all() : listed, {.keep_dims = c.flag("keepdims", true)});
    };
    return takes == Takes::floats ? through_floats(c[0], reduce) : reduce(c[0]);
  };
  table.push_back({name, 1, {data}, {{"keepdims"}, {"axes", Holds::integers}}, translate});
  table.push_back({name,
                   input_since,
                   {data, optional_fixed},
                   {{"keepdims"}, {"noop_with_empty_axes"}},
                   translate});
}

Operator position_of(std::string_view name, decltype(&argmax) find) {
  const auto translate = [=](const NodeContext& c) {
    return find(c[0], c.integer("axis", 0),
                {.keep_dims = c.flag("keepdims", true), .last = c.flag("select_last_index")});
  };
  return {name, 1, {data}, {{"axis"}, {"keepdims"}, {"select_last_index"}}, translate};
}

// The axes from the attribute `axis` to the last.
Axes trailing_axes(const NodeContext& c, std::int64_t fallback) {
  return sequence(axis_of(c[0], c.integer("axis", fallback)), c[0].rank());
}

// The operands of a normalisation, in one type. `stash_type` can widen that but not narrow it:
// `f16` and `bf16` are carried in `f32` as it is.
std::vector<Expr> in_common_type(const NodeContext& c) {
  DType common = c[0].dtype();
  const auto widen_for = [&](DType other) {
    if (other != common && common != DType::f64) common = other == DType::f64 ? other : DType::f32;
  };
  for (std::size_t i = 1; i < c.input_count(); ++i) {
    if (c.has(i)) widen_for(c[i].dtype());
  }
  if (to_dtype(c.integer("stash_type", 1)) == DType::f64) common = DType::f64;

  std::vector<Expr> operands;
  for (std::size_t i = 0; c.has(i); ++i) operands.push_back(convert(c[i], common));
  return operands;
}

double epsilon_of(const NodeContext& c) { return c.real("epsilon", 1e-5F); }

NormOptions norm_options(const NodeContext& c, const std::vector<Expr>& operands) {
  NormOptions options{.scale = operands[1], .epsilon = epsilon_of(c)};
  if (c.has(2)) options.bias = operands[2];
  return options;
}

std::vector<Expr> normalize_layer(const NodeContext& c) {
  const std::vector<Expr> operands = in_common_type(c);
  const Expr& x = operands[0];
  const Axes axes = trailing_axes(c, -1);
  const Expr y = convert(layer_norm(x, axes, norm_options(c, operands)), c[0].dtype());
  if (!c.wants_output(1) && !c.wants_output(2)) return {y};

  const DType stash = to_dtype(c.integer("stash_type", 1));
  const Expr scale = rsqrt(variance(x, axes, {.keep_dims = true}) + epsilon_of(c));
  return {y, convert(mean(x, axes, {.keep_dims = true}), stash), convert(scale, stash)};
}

Expr normalize_rms(const NodeContext& c) {
  const std::vector<Expr> operands = in_common_type(c);
  return convert(rms_norm(operands[0], trailing_axes(c, -1), norm_options(c, operands)),
                 c[1].dtype());
}

Expr normalize_instances(const NodeContext& c) {
  return instance_norm(c[0], norm_options(c, c.exprs()));
}

Expr normalize_groups(const NodeContext& c) {
  const std::vector<Expr> operands = in_common_type(c);
  return convert(group_norm(operands[0], c.integer("num_groups"), norm_options(c, operands)),
                 c[0].dtype());
}

// Before opset 21 there is a scale and a bias for each group, not for each channel.
Expr legacy_normalize_groups(const NodeContext& c) {
  const std::int64_t groups = c.integer("num_groups");
  const std::int64_t channels = length(c[0], 1).value();
  if (groups < 1 || channels % groups != 0)
    refuse("num_groups is {}; expected a divisor of {} channels", groups, channels);
  const auto per_channel = [&](const Expr& per_group) {
    return flatten(broadcast(reshape(per_group, {groups, 1}), {groups, channels / groups}));
  };
  return group_norm(c[0], groups, norm_options(c, {c[0], per_channel(c[1]), per_channel(c[2])}));
}

bool wants_statistics(const NodeContext& c) {
  return c.wants_output(1) || c.wants_output(2) || c.wants_output(3) || c.wants_output(4);
}

std::vector<Expr> normalize_batch(const NodeContext& c, bool training) {
  if (!training && wants_statistics(c))
    refuse("has running statistics as outputs, but is not in training mode");
  std::vector<Expr> operands = in_common_type(c);
  Expr& x = operands[0];
  // A vector has one channel, and without `spatial` each element of a sample is its own.
  if (x.rank() == 1) x = unsqueeze(x, 1);
  if (!c.flag("spatial", true)) {
    x = flatten(x, 1);
    for (Expr& operand : std::span(operands).subspan(1)) operand = flatten(operand);
  }
  const auto normalize = [&](const Expr& centre, const Expr& spread) {
    const Expr y = convert(batch_norm(x, centre, spread, norm_options(c, operands)), c[0].dtype());
    return y.rank() == c[0].rank() ? y : symbolic::reshape(y, symbolic::shape(c[0]));
  };
  if (!training) return {normalize(operands[3], operands[4])};

  Integers axes = sequence(2, x.rank());
  axes.push_back(0);
  const Expr centre = mean(x, axes);
  const Expr spread = variance(x, axes);
  const double momentum = c.real("momentum", 0.9F);
  const auto like_input = [&](std::size_t i, const Expr& statistic) {
    return convert(symbolic::reshape(statistic, symbolic::shape(c[i])), c[i].dtype());
  };
  const auto running = [&](std::size_t i, const Expr& current) {
    return like_input(i, (operands[i] * momentum) + (current * (1 - momentum)));
  };
  return {normalize(centre, spread), running(3, centre), running(4, spread), like_input(3, centre),
          like_input(4, spread)};
}

Expr normalize_lp(const NodeContext& c) {
  return lp_normalize(c[0], c.integer("axis", -1), {.p = static_cast<double>(c.integer("p", 2))});
}

Expr normalize_mean_and_variance(const NodeContext& c) {
  const Expr& x = c[0];
  const Integers listed = c.list("axes", Integers{0, 2, 3});
  const Axes axes = listed.empty() ? Axes::all() : listed;
  const Expr deviation = sqrt(variance(x, axes, {.keep_dims = true}));
  return (x - mean(x, axes, {.keep_dims = true})) / (deviation + c.real("epsilon", 1e-9F));
}

Expr normalize_local_response(const NodeContext& c) {
  const Expr& x = c[0];
  const std::int64_t size = c.integer("size");
  if (size < 1) refuse("size is {}; expected 1 or more", size);
  const int channels = example_shape(x).resolve_axis(1, "channels");
  const Dims shape = symbolic::shape(x);
  if (product_of(shape) == 0) return x;
  // A window that reaches past the farthest channel would only add more zeros.
  const Dim farthest = shape[channels] - 1;
  Integers begin(x.rank());
  Integers end(x.rank());
  begin[channels] = std::min<Dim>((size - 1) / 2, farthest).value();
  end[channels] = std::min<Dim>(size / 2, farthest).value();
  const std::int64_t window = begin[channels] + 1 + end[channels];
  const Expr squares = sum(sliding_window(pad(x * x, begin, end), channels, window), -1);
  const double weight = c.real("alpha", 1e-4F) / static_cast<double>(size);
  return x / pow(c.real("bias", 1) + (weight * squares), c.real("beta", 0.75F));
}

}  // namespace

std::vector<Operator> reduction_operators() {
  using C = const NodeContext&;
  const AttributeRule axis{"axis"};
  const AttributeRule epsilon{"epsilon", Holds::real};
  const AttributeRule momentum{"momentum", Holds::real};
  const AttributeRule stash_type{"stash_type", Holds::integer, {"1", "10", "11", "16"}};
  const std::vector<Slot> five(5, data);

  // clang-format off
  std::vector<Operator> table = {
      position_of("ArgMax", argmax),
      position_of("ArgMin", argmin),

      // Before opset 13 the input is flattened to a matrix at `axis`.
      {"Softmax", 1, {data}, {axis}, [](C c) { return softmax(c[0], trailing_axes(c, 1)); }},
      {"Softmax", 13, {data}, {axis}, [](C c) { return softmax(c[0], c.integer("axis", -1)); }},
      {"LogSoftmax", 1, {data}, {axis}, [](C c) { return log_softmax(c[0], trailing_axes(c, 1)); }},
      {"LogSoftmax", 13, {data}, {axis},
       [](C c) { return log_softmax(c[0], c.integer("axis", -1)); }},

      {"BatchNormalization", 6, five, {epsilon, momentum, {"spatial"}, {"is_test"}},
       [](C c) { return normalize_batch(c, !c.flag("is_test")); }, 5},
      {"BatchNormalization", 7, five, {epsilon, momentum, {"spatial"}},
       [](C c) { return normalize_batch(c, wants_statistics(c)); }, 5},
      {"BatchNormalization", 14, five, {epsilon, momentum, {"training_mode"}},
       [](C c) { return normalize_batch(c, c.flag("training_mode")); }, 3},
      {"GroupNormalization", 18, {data, data, data}, {epsilon, {"num_groups"}},
       legacy_normalize_groups},
      {"GroupNormalization", 21, {data, data, data}, {epsilon, {"num_groups"}, stash_type},
       normalize_groups},
      {"InstanceNormalization", 1, {data, data, data}, {epsilon}, normalize_instances},
      {"LayerNormalization", 17, {data, data, optional_data}, {axis, epsilon, stash_type},
       normalize_layer, 3},
      {"RMSNormalization", 23, {data, data}, {axis, epsilon, stash_type}, normalize_rms},
      {"LpNormalization", 1, {data}, {axis, {"p"}}, normalize_lp},
      {"MeanVarianceNormalization", 9, {data}, {{"axes", Holds::integers}},
       normalize_mean_and_variance},
      {"MeanVarianceNormalization", 29, {data}, {{"axes", Holds::integers}, epsilon},
       normalize_mean_and_variance},
      {"LRN", 1, {data},
       {{"alpha", Holds::real}, {"beta", Holds::real}, {"bias", Holds::real}, {"size"}},
       normalize_local_response},
  };
  // clang-format on

  add_reduction(table, "ReduceSum", 13, sum);
  add_reduction(table, "ReduceMean", 18, mean_of);
  add_reduction(table, "ReduceProd", 18, product);
  add_reduction(table, "ReduceMax", 18, reduce_max);
  add_reduction(table, "ReduceMin", 18, reduce_min);
  add_reduction(table, "ReduceSumSquare", 18, sum_of_squares);
  add_reduction(table, "ReduceL1", 18, l1_norm);
  add_reduction(table, "ReduceL2", 18, l2_norm, Takes::floats);
  add_reduction(table, "ReduceLogSum", 18, log_of_sum, Takes::floats);
  add_reduction(table, "ReduceLogSumExp", 18, logsumexp, Takes::floats);
  return table;
}

}  // namespace braze::importer
