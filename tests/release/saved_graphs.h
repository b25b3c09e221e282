// The graphs whose dumps are in saved/. Together they have every operation, activation, combiner
// and kind of index that a dump of release a57e28a can hold. That release built and saved them, so
// neither they nor the files may change. A later release adds graphs and files of its own.
#pragma once

#include <braze/braze.h>

#include <limits>
#include <map>

namespace braze::testing {

inline void add_outputs(Graph& graph, const std::vector<Expr>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) graph.output("y" + std::to_string(i), values[i]);
}

inline Graph arithmetic() {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {3, 5});
  const Expr n = graph.input("n", DType::i32, {5});
  const Expr size = abs(x) + 1;
  add_outputs(graph, {floor(x) - ceil(-x) * trunc(x) / (abs(round(x)) + 1) + sign(x),
                      sqrt(size) + rsqrt(size) + log(size) + log1p(size) + pow(size, x),
                      exp(x) + expm1(x) + tanh(x) + erf(x) + sin(x) + cos(x),
                      clip(x, -1, 2) + maximum(x, 0.5) + minimum(x, -0.5),
                      rem(n, 3) + mod(n, 3) + ((~n & 6) | (n ^ 5)) + (n << 2) + (n >> 1),
                      where((x == 1 || x != 2) && !(x < 0), x <= 1, logical_xor(x > 1, x >= 2)),
                      is_nan(log(x)) || is_inf(1 / x), cast(x * 100, DType::u8)});
  return graph;
}

inline Graph activations() {
  Graph graph;
  const Expr x = graph.input("x \"quoted\"", DType::f16, {3, 5});
  graph.set_label("a {label}");
  add_outputs(graph, {relu(x) + leaky_relu(x, 0.3) + prelu(x, x) + elu(x, 2) + selu(x) + celu(x, 3),
                      sigmoid(x) + hard_sigmoid(x) + gelu(x) + gelu(x, Gelu::tanh) + silu(x),
                      hard_swish(x) + mish(x) + softplus(x) + softsign(x)});
  return graph;
}

inline Graph windows() {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {1, 2, 6, 7});
  std::vector<Expr> values;
  for (const PadMode mode :
       {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap})
    values.push_back(pad(x, {0, 0, 2, -1}, {0, 1, 1, 3}, {.mode = mode, .value = 7}));
  const PoolOptions options{.kernel = {2, 3},
                            .strides = {2, 1},
                            .dilations = {1, 2},
                            .padding = {{1, 0}, {0, 1}},
                            .ceil_mode = true};
  values.insert(
      values.end(),
      {max_pool(x, options), max_pool_with_indices(x, options).indices, lp_pool(x, 3, options),
       avg_pool(x, {.kernel = {2, 2},
                    .padding = AutoPad::same_lower,
                    .channels_last = true,
                    .count_include_pad = true}),
       adaptive_avg_pool(x, {4, 3}), resize(x, {1, 2, 9, 4}, {.mode = Interpolation::linear})});
  add_outputs(graph, values);
  return graph;
}

inline Graph reductions() {
  Graph graph;
  const Expr x = graph.input("x", DType::f64, {2, 3, 4});
  add_outputs(graph, {sum(x, {0, 2}), product(x, 1), reduce_max(x) - reduce_min(x),
                      any(x > 2, 2) && all(x > -2, 2), argmax(x, 1) + argmin(x, 1, {.last = true}),
                      softmax(x, 1, {.mask = x > -2}) + layer_norm(x), variance(x, 2)});
  return graph;
}

inline Graph views() {
  Graph graph;
  const Expr x = graph.input("x", DType::bf16, {4, 6});
  const Expr n = graph.scalar_input("n", DType::i32);
  const std::vector<std::int64_t> places = {3, -1, 9};
  const Expr at = graph.constant(View(places, {3}));
  const std::vector<float> edges = {-0.0F, 1e-40F, std::numeric_limits<float>::infinity()};
  const auto zigzag = [](const Index& i) {
    return Indices{minimum(i / 5, 3), abs(maximum(i, 1) % 7 - 2)};
  };
  const auto spread = [](const Index& i, const Index& j) { return Indices{j, (i * 2) + 1}; };
  add_outputs(graph,
              {concat({reshape(transpose(x), {4, 6}), flip(x, 1)}, 0), reindex(x, {30}, zigzag, 2),
               gather(x, at, 1, {.out_of_range = OutOfRange::fill, .fill = 5}),
               gather(x, at, 0, {.out_of_range = OutOfRange::clamp}), dynamic_slice(x, 1, n, 2),
               cast(graph.iota({3, 2}, 0), DType::u8) + n, graph.constant(View(edges, {3})),
               graph.constant(true, DType::boolean, {2}), scatter(x, {6, 9}, spread)});
  return graph;
}

/// By the stems of their files' names.
inline std::map<std::string, Graph> saved_graphs() {
  return {{"activations", activations()},
          {"arithmetic", arithmetic()},
          {"reductions", reductions()},
          {"views", views()},
          {"windows", windows()}};
}

}  // namespace braze::testing
