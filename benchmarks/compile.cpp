// How long it takes to build a graph and compile it, in a warm process, past every cache.
#include <braze/braze.h>

#include "benchmarks/race.h"
#include "benchmarks/stem.h"
#include "tests/support/large_graphs.h"

namespace braze::bench {
namespace {

using Build = std::function<Expr(Graph&)>;

Expr image(Graph& graph) { return graph.input("x", DType::f32, {8, 64, 112, 112}); }

void compile_graph(const Build& build) {
  Graph graph;
  graph.output("y", build(graph));
  compile(graph);
}

// The process keeps every kernel that it compiles, so each measurement is made in a child, which
// first warms up on another graph. Negative if the child failed.
double seconds_to_compile(const Build& build) {
  const Build other = [](Graph& graph) { return avg_pool(tanh(image(graph)), {.kernel = {2, 2}}); };
  return seconds_in_child([&] { compile_graph(other); }, [&] { compile_graph(build); });
}

void compiling(benchmark::State& state, const Build& build) {
  for ([[maybe_unused]] const auto iteration : state) {
    const double time = seconds_to_compile(build);
    if (time < 0) {
      state.SkipWithError("the graph did not compile");
      break;
    }
    state.SetIterationTime(time);
  }
}

void in_milliseconds(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Unit(benchmark::kMillisecond);
}

Expr the_stem(Graph& graph) {
  const Expr x = image(graph);
  const Expr scale = graph.input("scale", DType::f32, {64, 1, 1});
  return stem(Stem::plain, x, scale, graph.input("shift", DType::f32, {64, 1, 1}));
}

Expr doubling_chain(Graph& graph) { return test::doubling_chain(image(graph), 200); }
Expr huge_pool(Graph& graph) { return test::huge_pool(image(graph)); }
Expr ten_pools(Graph& graph) { return test::chained_pools(image(graph), 10); }

Expr wide_concat(Graph& graph) {
  std::vector<Expr> parts(500);
  for (int i = 0; i < 500; ++i) {
    parts[i] = graph.input("x" + std::to_string(i), DType::f32, {64, 1 + (i % 19)});
  }
  return relu(concat(parts, 1));
}

Expr cell(Graph& graph) { return test::unrolled_cell(graph.input("x", DType::f32, {400, 8, 128})); }
Expr branches(Graph& graph) { return test::maximum_of_branches(image(graph), 1000); }
Expr inputs(Graph& graph) { return test::concat_of_inputs(graph, 1000); }

BENCHMARK_CAPTURE(compiling, stem, the_stem)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, doubling_chain_of_200, doubling_chain)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, pool_of_100x100, huge_pool)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, concat_of_500, wide_concat)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, ten_pools, ten_pools)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, cell_unrolled_400_times, cell)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, maximum_of_1000_branches, branches)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(compiling, concat_of_1000_inputs, inputs)->Apply(in_milliseconds);

// `growth` is the time over that of a chain a tenth as long, so 10 is linear.
void compiling_chain_of_10000(benchmark::State& state) {
  const auto time_of = [](int operations) {
    return seconds_to_compile(
        [=](Graph& graph) { return test::long_chain(image(graph), operations); });
  };
  std::vector<double> ratios;
  for ([[maybe_unused]] const auto iteration : state) {
    const double longer = time_of(10'000);
    const double shorter = time_of(1'000);
    if (longer < 0 || shorter < 0) return state.SkipWithError("the graph did not compile");
    state.SetIterationTime(longer);
    ratios.push_back(longer / shorter);
  }
  state.counters["growth"] = median(ratios);
}

BENCHMARK(compiling_chain_of_10000)->Apply(in_milliseconds)->Iterations(3);

}  // namespace
}  // namespace braze::bench
