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

/// Each constant is a buffer of its own. The result is `x` plus `{count, 2 * count}`.
inline Graph sum_of_constants(int count) {
  Graph graph;
  Expr sum = graph.input("x", DType::f32, {1});
  for (int i = 0; i < count; ++i) {
    // The halves cancel, and only keep the constants distinct.
    const auto half = static_cast<float>((2 * i) + 1 - count) / 2;
    const std::vector pair = {1 + half, 2 + half};
    sum = sum + graph.constant(View(pair, {2}));
  }
  graph.output("y", sum);
  return graph;
}

/// A cell with a state and an output, unrolled over the first axis of `x`.
inline Expr unrolled_cell(const Expr& x) {
  Expr state = gather(x, 0);
  Expr output = state;
  std::vector<Expr> outputs;
  for (std::int64_t step = 0; step < x.shape()[0]; ++step) {
    const Expr gate = gather(x, step) + output;
    state = (sigmoid(gate) * state) + tanh(gate * 0.5);
    output = outputs.emplace_back(sigmoid(-gate) * tanh(state));
  }
  return stack(outputs);
}

inline Expr maximum_of_branches(const Expr& x, int count) {
  std::vector<Expr> branches;
  branches.reserve(count);
  for (int i = 0; i < count; ++i) branches.push_back(tanh(x * (0.5 + (0.01 * i))));
  Expr best = branches.front();
  for (int i = 1; i < count; ++i) best = maximum(best, branches[i]);
  return best;
}

inline Expr concat_of_inputs(Graph& graph, int count) {
  std::vector<Expr> parts;
  parts.reserve(count);
  for (int i = 0; i < count; ++i)
    parts.push_back(sigmoid(graph.input("x" + std::to_string(i), DType::f32, {16, 64})));
  return concat(parts, 1);
}

}  // namespace braze::test
