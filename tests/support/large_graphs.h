// Graphs that a careless compiler takes exponential time, or all of its stack, to compile. The
// templates are generic, for `Expr`s and for the reference's arrays.
#pragma once

#include <braze/graph.h>
#include <braze/ops.h>

#include <vector>

namespace braze::test {

/// Each step uses the last value twice. It never settles, so every step shows in the result.
template <typename T>
T doubling_chain(T x, int steps) {
  for (int step = 0; step < steps; ++step) x = minimum(x + 0.375, 4 - x);
  return x;
}

template <typename T>
T long_chain(T x, int operations) {
  for (int step = 0; step < operations / 2; ++step) x = (step % 7) - abs(x);
  return x;
}

template <typename T>
T huge_pool(const T& x) {
  return avg_pool(x, {.kernel = {100, 100}, .strides = {5, 5}, .padding = {50, 50}});
}

template <typename T>
T chained_pools(T x, int count) {
  for (int i = 0; i < count; ++i) x = max_pool(x, {.kernel = {3, 3}, .padding = {1, 1}});
  return x;
}

/// Each constant is a buffer of its own. The result is `x` plus 0, 1, 2 and so on.
inline Graph concat_of_constants(int count) {
  Graph graph;
  std::vector<Expr> parts;
  for (int i = 0; i < count; ++i) {
    const std::vector pair = {static_cast<float>(2 * i), static_cast<float>((2 * i) + 1)};
    parts.push_back(graph.constant(View(pair, {2})));
  }
  graph.output("y", concat(parts, 0) + graph.input("x", DType::f32, {1}));
  return graph;
}

}  // namespace braze::test
