// An export must give the JIT's bits, at every size that it was made for.

#include <boost/test/unit_test.hpp>

#include "tests/export/samples.h"
#include "tests/fusion/chosen_cpu.h"

namespace braze::test {
namespace {

using testing::contains;
using testing::message_of;
using Exprs = std::vector<Expr>;

void expect_jit_bits(Exported& exported, const Function& function,
                     const std::vector<Tensor>& inputs, const Exported::Call& how) {
  const std::vector<Tensor> expected = function.call(inputs);
  std::vector<Tensor> types;
  types.reserve(expected.size());
  for (const Tensor& result : expected) types.emplace_back(result.dtype(), Shape{0});
  BOOST_TEST_INFO("at " << to_string(inputs.front().shape()));
  BOOST_TEST(std::ranges::equal(exported.call(inputs, types, how), expected, have_same_bits));
}

BOOST_AUTO_TEST_SUITE(results)

BOOST_AUTO_TEST_CASE(every_length_of_a_range_has_a_plan) {
  const Function function = classifier();
  Exported exported(function, {{DType::f32, {1, 64}}}, {.dims = {{"rows", 0, 300}}});
  BOOST_TEST(exported.library().needs_weights);
  BOOST_TEST(exported.library().plans > 1);
  for (std::int64_t rows = 0; rows <= 300; rows += rows < 70 ? 1 : 23)
    expect_jit_bits(exported, function, {noise({rows, 64})},
                    {.lengths = {rows}, .threads = 1 + static_cast<int>(rows % 3)});
}

BOOST_AUTO_TEST_CASE(lengths_come_in_the_order_of_the_inputs) {
  const Function function = jit(
      [](const Expr& image, const Expr& gains) {
        return max_pool(relu(image * unsqueeze(gains, {1, 2})),
                        {.kernel = {3, 3}, .strides = {2, 2}, .padding = {1, 1}});
      },
      {.dynamic_axes = {
           {1, 0, "channels"}, {0, -1, "width"}, {0, 1, "height"}, {0, 0, "channels"}}});
  Exported exported(function, {{DType::f32, {1, 9, 1}}, {DType::f32, {1}}},
                    {.dims = {{"width", 60, 90}, {"channels", 2, 5}}});
  BOOST_TEST(contains(contents_of(exported.library().header), "f32[n_channels, 5, "));
  for (const auto [channels, width] : {std::pair(2, 60), {5, 90}, {3, 63}, {4, 64}})
    expect_jit_bits(exported, function, {noise({channels, 9, width}), noise({channels})},
                    {.lengths = {channels, width}});
}

BOOST_AUTO_TEST_CASE(a_strided_network_takes_any_batch_of_any_images) {
  const Function function = jit(
      [](Expr x) {
        Graph graph = x.graph();
        for (const auto [from, to] : {std::pair(3, 16), {16, 32}, {32, 64}})
          x = relu(conv(x, graph.constant(noise({to, from, 3, 3})),
                        {.strides = {2, 2}, .padding = {1, 1}}));
        return x;
      },
      {.dynamic_axes = {{0, 0, "batch"}, {0, 2, "height"}, {0, 3, "width"}}});
  Exported exported(function, {{DType::f32, {1, 3, 1, 1}}},
                    {.dims = {{"batch", 2, 15}, {"height", 64, 4000}, {"width", 64, 4000}}});
  for (const auto [batch, height, width] : {std::tuple(2, 64, 4000), {15, 65, 67}, {3, 1025, 90}})
    expect_jit_bits(exported, function, {noise({batch, 3, height, width})},
                    {.lengths = {batch, height, width}, .threads = 2});
}

BOOST_AUTO_TEST_CASE(a_range_may_be_far_too_long_to_enumerate) {
  const Function function =
      jit([](const Expr& x) { return x / sum(abs(x)); }, {.dynamic_axes = {{0, 0, "n"}}});
  Exported exported(function, {{DType::f32, {1}}}, {.dims = {{"n", 1, 1 << 27}}});
  for (const std::int64_t n : {1, 2, 77, 4096, 1'000'003})
    expect_jit_bits(exported, function, {noise({n})}, {.lengths = {n}, .threads = 4});
}

BOOST_AUTO_TEST_CASE(a_function_that_reads_a_length_gets_a_plan_for_each) {
  const Function function =
      jit([](const Expr& x) { return x * x.shape()[0]; }, {.dynamic_axes = {{0, 0, "n"}}});
  Exported exported(function, {{DType::f32, {1}}}, {.dims = {{"n", 3, 7}}});
  BOOST_TEST(exported.library().plans == 5);
  for (const std::int64_t n : {3, 4, 5, 6, 7})
    expect_jit_bits(exported, function, {noise({n})}, {.lengths = {n}});
}

BOOST_AUTO_TEST_CASE(earlier_calls_leave_no_trace_in_an_export) {
  float scale = 2;
  const Function function = jit([&](const Expr& x) { return x * scale++; });
  for (const std::int64_t n : {5, 6, 7}) function(noise({n}));
  Exported exported(function, {{DType::f32, {8}}});
  scale = 5;
  expect_jit_bits(exported, function, {noise({8})}, {});
}

BOOST_AUTO_TEST_CASE(sizes_that_the_function_rejects_get_a_status) {
  const Function function =
      jit([](const Expr& past, const Expr& mask) { return concat({past, past * 2}, 0) + mask; },
          {.dynamic_axes = {{0, 0, "past"}, {1, 0, "total"}}});
  Exported exported(function, {{DType::f32, {1}}, {DType::f32, {1}}},
                    {.dims = {{"past", 1, 50}, {"total", 2, 100}}});
  BOOST_TEST(contains(exported.library().rejected_sizes, "do not broadcast"));
  for (const std::int64_t past : {1, 2, 17, 50}) {
    expect_jit_bits(exported, function, {noise({past}), noise({2 * past})},
                    {.lengths = {past, 2 * past}});
    const auto call = [&] {
      exported.call({noise({past}), noise({7})}, {Tensor(DType::f32, Shape{0})},
                    {.lengths = {past, 7}});
    };
    BOOST_TEST(contains(message_of<BadStatus>(call), "BRAZE_BAD_SIZE"));
  }
}

BOOST_AUTO_TEST_CASE(a_graph_keeps_its_symbols) {
  Graph graph;
  const symbolic::Dim columns = symbolic::symbol(graph, "columns", 8);
  const symbolic::Dim rows = symbolic::symbol(graph, "rows", 3);
  const Expr x = symbolic::input(graph, "x", DType::f32, {rows, columns});
  graph.output("y", sum(symbolic::reshape(x, {rows, columns / 4, 4}), 2));
  Exported exported(graph, {.dims = {{"columns", 8, 40}, {"rows", 2, 9}}});
  const Tensor given = noise({9, 12});
  const std::vector<Tensor> types = {Tensor(DType::f32, Shape{0})};
  BOOST_TEST(have_same_bits(exported.call({given}, types, {.lengths = {9, 12}}).front(),
                            compile(graph)(given)));
  BOOST_TEST(
      contains(message_of<BadStatus>([&] { exported.call({given}, types, {.lengths = {9, 13}}); }),
               "BRAZE_BAD_SIZE"));
}

BOOST_AUTO_TEST_CASE(recurrent_layers_take_any_number_of_steps) {
  const Tensor w = noise({4 * 16, 8});
  const Tensor r = noise({4 * 16, 16});
  const Function function = jit(
      [&](const Expr& x) {
        Graph graph = x.graph();
        const auto [outputs, hidden, cell] =
            lstm(x, graph.constant(w), graph.constant(r), {.reverse = true});
        return Exprs{tanh(outputs), cell};
      },
      {.dynamic_axes = {{0, 0, "steps"}}});
  Exported exported(function, {{DType::f32, {1, 3, 8}}}, {.dims = {{"steps", 0, 40}}});
  for (const std::int64_t steps : {0, 1, 2, 3, 40})
    expect_jit_bits(exported, function, {noise({steps, 3, 8})}, {.lengths = {steps}});
}

BOOST_AUTO_TEST_CASE(loops_nest_swap_their_state_and_stop) {
  const Function function = jit([](const Expr& x) {
    const auto outer = [&](const Exprs& state, const Expr& step) {
      const auto inner = [&](const Exprs& own, const Expr&) {
        const Expr next = flip(own[1], {0}) * 0.5 + exp(-abs(x));
        return LoopStep{{sum(abs(next - own[1])) > 0.01, next}};
      };
      const Expr settled =
          loop_while(inner, {x.graph().constant(true, DType::boolean), state[0]}).state[1];
      return LoopStep{{settled * cast(step, DType::f32) + state[1], state[0]}, {sum(settled)}};
    };
    const LoopStep last = loop(x.graph(), outer, {x, -x}, 5);
    return Exprs{last.state[0], last.outputs[0]};
  });
  Exported exported(function, {{DType::f32, {37}}});
  expect_jit_bits(exported, function, {noise({37})}, {});
}

BOOST_AUTO_TEST_CASE(the_best_cpu_is_chosen_at_run_time) {
  // Without fused multiply-add, both the weights and the results have other bits.
  const auto make = [] {
    return jit([](const Expr& x) { return exp(x) * tanh(x.graph().constant(noise({100, 100}))); });
  };
  Exported exported(make(), {{DType::f32, {100, 100}}},
                    {.cpus = {"x86-64", "x86-64-v4", "x86-64-v3"}});
  const Tensor x = noise({100, 100});
  std::vector<Tensor> results;
  for (const auto [cpu, emulated] : {std::pair("x86-64", "Nehalem"), {"x86-64-v3", "Haswell"}}) {
    const ChosenCpu chosen(cpu);
    expect_jit_bits(exported, make(), {x}, {.emulated = emulated});
    results.push_back(make()(x));
  }
  BOOST_TEST(!have_same_bits(results[0], results[1]));
}

BOOST_AUTO_TEST_CASE(a_cpu_that_lacks_instructions_gets_a_status) {
  const Function function = jit([](const Expr& x) { return x + 1; });
  for (const auto [cpu, emulated, lack] : {std::tuple("x86-64-v3", "Nehalem", "avx"),
                                           {"x86-64-v3", "Haswell,-xsave", "avx"},
                                           {"skylake-avx512", "Haswell", "avx512f"},
                                           {"cortex-a76", "cortex-a53", "fullfp16"},
                                           {"neoverse-v1", "neoverse-n1", "complxnum"}}) {
    Exported exported(function, {{DType::f32, {64}}}, {.cpus = {cpu}});
    const auto call = [&, on = emulated] {
      exported.call({noise({64})}, {noise({64})}, {.emulated = on});
    };
    BOOST_TEST(message_of<BadStatus>(call) ==
               fmt::format("BRAZE_UNSUPPORTED_CPU: the code for {} needs {}", cpu, lack));
  }
}

BOOST_AUTO_TEST_CASE(equal_exports_are_equal_files) {
  const ExportOptions options{.dims = {{"rows", 1, 20}}, .cpus = {"x86-64-v3"}};
  const Exported a(classifier(), {{DType::f32, {1, 64}}}, options);
  const Exported b(classifier(), {{DType::f32, {9, 64}}}, options);
  for (const auto file :
       {&ExportedLibrary::header, &ExportedLibrary::archive, &ExportedLibrary::weights})
    BOOST_TEST((contents_of(a.library().*file) == contents_of(b.library().*file)));
  // The plans share one packed copy of each weight.
  BOOST_TEST(std::filesystem::file_size(a.library().weights) < 1.1 * 4 * ((64 * 256) + (256 * 48)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
