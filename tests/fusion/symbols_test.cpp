// One function, or one graph with symbols, at many sizes in a random order. Each call must give the
// bits, or the error, of a graph that was built for its sizes alone.
#include <braze/braze.h>
#include <braze/symbolic.h>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <random>

#include "runtime/fail.h"

namespace braze {
namespace {

using symbolic::Dim;
using symbolic::Dims;
using Inputs = std::vector<Expr>;

/// Stand for the two lengths that vary.
constexpr std::int64_t n = -1;
constexpr std::int64_t m = -2;

struct Case {
  friend std::ostream& operator<<(std::ostream& out, const Case& c) { return out << c.name; }

  const char* name;
  std::vector<std::vector<std::int64_t>> shapes;
  Expr (*build)(const Inputs& x);
  /// Pairs of `n` and `m`, beside those that every case gets.
  std::vector<std::pair<std::int64_t, std::int64_t>> sizes = {};
};

Dim length(const Expr& x, int axis) { return symbolic::shape(x).at(axis); }

// NOLINTBEGIN(readability-function-size): it is a table.
std::vector<Case> cases() {
  return {
      {"a linear resize",
       {{n, m, 3}},
       [](const Inputs& x) { return resize(x[0], {9, 20, 3}, {.mode = Interpolation::linear}); }},
      {"a nearest resize to a formula",
       {{n, m}},
       [](const Inputs& x) {
         return symbolic::resize(x[0], {length(x[0], 0) * 2, length(x[0], 1) + 3});
       }},
      {"an adaptive mean",
       {{1, 2, n, m}},
       [](const Inputs& x) { return adaptive_avg_pool(x[0], {2, 3}); }},
      {"an adaptive maximum",
       {{1, n, m}},
       [](const Inputs& x) { return adaptive_max_pool(x[0], {7}); }},
      {"a reflection",
       {{n, m}},
       [](const Inputs& x) { return pad(x[0], {1, 4}, {2, 3}, {.mode = PadMode::reflect}); }},
      {"padding to a multiple",
       {{n, m}},
       [](const Inputs& x) { return symbolic::pad(x[0], {0, 0}, {0, -length(x[0], 1) % 8}); }},
      {"a pool with the same padding",
       {{1, 2, n, m}},
       [](const Inputs& x) {
         return max_pool(x[0],
                         {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper});
       }},
      {"a pool that rounds up",
       {{1, n, m}},
       [](const Inputs& x) {
         return avg_pool(x[0], {.kernel = {3}, .strides = {2}, .padding = {1}, .ceil_mode = true});
       }},
      {"windows", {{n, m}}, [](const Inputs& x) { return sum(sliding_window(x[0], 1, 5, 2), -1); }},
      {"a concatenation of rows",
       {{3, n}, {3, m}},
       [](const Inputs& x) { return softmax(concat({x[0], x[1] * 2}, -1)); }},
      {"a transpose",
       {{2, n, m}},
       [](const Inputs& x) { return transpose(x[0]) + 1; },
       {{130, 67}}},
      {"a long sum", {{n, m}}, [](const Inputs& x) { return sum(x[0]); }, {{301, 299}, {420, 333}}},
      {"a sum down columns",
       {{n, m}},
       [](const Inputs& x) { return variance(x[0], 0); },
       {{2100, 19}, {2500, 21}}},
      {"axes that merge and part",
       {{n, m, 4}},
       [](const Inputs& x) {
         const Dims shape = symbolic::shape(x[0]);
         return sum(symbolic::reshape(tanh(flatten(x[0], 0, 1)), {shape[1], 4, shape[0]}), 1);
       }},
      {"a causal mask",
       {{n, m}},
       [](const Inputs& x) {
         Graph graph = x[0].graph();
         const Dims shape = symbolic::shape(x[0]);
         const Expr last =
             symbolic::iota(graph, shape, 0) + symbolic::number(graph, shape[1] - shape[0]);
         return softmax(x[0], -1, {.mask = less_equal(symbolic::iota(graph, shape, 1), last)});
       }},
      {"slices from both ends",
       {{n, m}},
       [](const Inputs& x) { return flip(slice(slice(x[0], 1, -7, 100, 2), 0, 1, -1), 0); }},
      {"two products",
       {{2, n, 8}, {2, m, 8}},
       [](const Inputs& x) { return matmul(tanh(matmul(x[0], transpose(x[1]))), x[1]); },
       {{3, 600}}},
      {"a convolution",
       {{1, 3, n, m}, {10, 3, 3, 3}},
       [](const Inputs& x) {
         return relu(conv(x[0], x[1], {.strides = {1, 2}, .padding = {1, 1}}));
       }},
      {"a position of the maximum", {{n, m}}, [](const Inputs& x) { return argmax(x[0], 1); }},
      // At a length of 2 the products are one, which has two uses and so is rounded.
      {"products that coincide at one size",
       {{n, m}, {1, m}},
       [](const Inputs& x) {
         const Expr rows = pad(x[0], {1, 0}, {2, 0}, {.value = 0.3});
         const Dim last = length(x[0], 0);
         return slice(rows, 0, 2, 3) * x[1] - symbolic::slice(rows, 0, last, last + 1) * x[1];
       },
       {{2, 40}, {3, 40}, {2, 41}}},
  };
}
// NOLINTEND(readability-function-size)

enum class Mode : std::uint8_t { undeclared, declared, graph };

Dims shape_at(const std::vector<std::int64_t>& pattern, const Dim& first, const Dim& second) {
  Dims shape;
  for (const std::int64_t extent : pattern)
    shape.push_back(extent == n ? first : extent == m ? second : extent);
  return shape;
}

Tensor random_tensor(const Dims& dims, std::mt19937& random) {
  PerAxis shape;
  for (const Dim& dim : dims) shape.push_back(dim.value());
  Tensor tensor(DType::f32, Shape(shape));
  for (float& value : tensor.values<float>()) value = std::normal_distribution<float>()(random);
  return tensor;
}

struct RandomCall {
  RandomCall(const Case& c, std::int64_t first, std::int64_t second, Device device,
             std::mt19937& random) {
    for (const auto& pattern : c.shapes) {
      const Tensor& x =
          tensors.emplace_back(random_tensor(shape_at(pattern, first, second), random));
      arguments.emplace_back(View(x.data(), x.dtype(), x.layout(), device));
    }
  }

  std::vector<Tensor> tensors;
  std::vector<Argument> arguments;
};

Executable compile_at(const Case& c, Graph& graph, const Dim& first, const Dim& second,
                      Device device) {
  Inputs inputs;
  for (const auto& pattern : c.shapes) {
    inputs.push_back(symbolic::input(graph, fmt::format("x{}", inputs.size()), DType::f32,
                                     shape_at(pattern, first, second)));
  }
  graph.output("y", c.build(inputs));
  return compile(graph, {.device = device});
}

Function function_of(const Case& c, Mode mode, Device device, int& traces) {
  std::vector<Function::Parameter> parameters;
  CompileOptions options{.device = device};
  for (const auto& pattern : c.shapes) {
    const int argument = static_cast<int>(parameters.size());
    for (int axis = 0; mode == Mode::declared && axis < std::ssize(pattern); ++axis) {
      if (pattern[axis] < 0)
        options.dynamic_axes.push_back({argument, axis, pattern[axis] == n ? "n" : "m"});
    }
    parameters.push_back({fmt::format("x{}", argument)});
  }
  const auto builder = [&](Graph& graph, const Inputs& inputs, const std::vector<Tensor>&) {
    ++traces;
    graph.output("y", c.build(inputs));
  };
  return {parameters, builder, options};
}

/// The shape and the bytes of a result, or else an error.
struct Outcome {
  explicit Outcome(const std::function<Tensor()>& call) {
    try {
      const Tensor result = call();
      shape = result.shape();
      bytes.assign(static_cast<const char*>(result.data()),
                   shape.elements() * size_of(result.dtype()));
    } catch (const UsageError& failure) {
      error = failure.what();
    }
  }

  Shape shape;
  std::string bytes;
  std::string error;
};

const auto devices = boost::unit_test::data::make({Device::cpu, Device::cuda_emulator});

BOOST_DATA_TEST_CASE(every_size_gives_what_a_first_call_would,
                     devices* boost::unit_test::data::make(cases()), device, c) {
  std::vector<std::pair<std::int64_t, std::int64_t>> sizes = {
      {5, 37}, {6, 40}, {9, 45}, {8, 50}, {7, 41}, {12, 61}, {1, 3}, {0, 39}, {4, 0}};
  sizes.insert(sizes.end(), c.sizes.begin(), c.sizes.end());
  std::mt19937 random(std::strlen(c.name));
  std::ranges::shuffle(sizes, random);

  int traces = 0;
  const Function undeclared = function_of(c, Mode::undeclared, device, traces);
  const Function declared = function_of(c, Mode::declared, device, traces);
  Graph graph;
  const Executable dynamic = compile_at(c, graph, symbolic::symbol(graph, "n", 10),
                                        symbolic::symbol(graph, "m", 44), device);

  for (const auto [first, second] : sizes) {
    BOOST_TEST_CONTEXT("n = " << first << ", m = " << second) {
      const RandomCall call(c, first, second, device, random);
      const std::vector<Argument>& arguments = call.arguments;

      Graph alone;
      const Outcome expected(
          [&] { return compile_at(c, alone, first, second, device).call(arguments).front(); });
      const auto check = [&](const auto& callee, Mode mode) {
        const Outcome actual([&] { return callee.call(arguments).front(); });
        // A graph is not built again, so it names the condition in place of the builder's words.
        if (mode == Mode::graph && !expected.error.empty()) {
          BOOST_TEST(actual.error.find(expected.error.substr(0, expected.error.find(':')) +
                                       " at ") != std::string::npos,
                     actual.error << " does not blame " << expected.error);
          return;
        }
        BOOST_TEST(actual.error == expected.error);
        BOOST_TEST((actual.shape == expected.shape && actual.bytes == expected.bytes),
                   "in mode " << static_cast<int>(mode));
      };
      check(undeclared, Mode::undeclared);
      check(declared, Mode::declared);
      check(dynamic, Mode::graph);
    }
  }
}

BOOST_DATA_TEST_CASE(nearby_sizes_share_a_few_plans, devices* boost::unit_test::data::make(cases()),
                     device, c) {
  constexpr int calls = 40;
  for (const Mode mode : {Mode::undeclared, Mode::declared}) {
    int traces = 0;
    const Function function = function_of(c, mode, device, traces);
    std::mt19937 random(1);
    for (int call = 0; call < calls; ++call) {
      function.call(RandomCall(c, 17 + (call * 7 % 15), 70 + call, device, random).arguments);
    }
    const Metrics metrics = function.metrics();
    BOOST_TEST(metrics.cache.misses == calls);
    BOOST_TEST(metrics.cache.plans <= calls / 4, to_string(metrics));
    BOOST_TEST(traces == (mode == Mode::declared ? metrics.cache.plans : calls));
  }
}

}  // namespace
}  // namespace braze
