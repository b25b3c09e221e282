// Executables and functions as a user meets them, through the whole compiler.
#include <braze/braze.h>

#include "tests/runtime/allocations.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

/// As "hits/misses".
std::string stats(const auto& callable) {
  const CacheStats counts = callable.cache_stats();
  return std::to_string(counts.hits) + '/' + std::to_string(counts.misses);
}

struct Calls {
  static Graph scaling_graph() {
    Graph graph;
    const Expr x = graph.input("x", DType::f32, {2, 3});
    graph.output("y", x * graph.input("factor", DType::f32, {}));
    return graph;
  }

  std::vector<float> memory = counting<float>(6);
  MutableView x = MutableView(memory, {2, 3});
  MutableView flat = x.reshape({6});
  Tensor y = Tensor(DType::f32, {2, 3});
  Function scale = jit([](const Expr& x, const Expr& factor) { return x * factor; });
};

BOOST_FIXTURE_TEST_SUITE(executables, Calls)

BOOST_AUTO_TEST_CASE(an_executable_outlives_its_graph) {
  const Executable executable = compile(scaling_graph());
  CHECK_ELEMENTS(executable(x, 2), 0, 2, 4, 6, 8, 10);
  BOOST_TEST(executable.inputs()[1].name == "factor");
  BOOST_TEST((executable.outputs()[0].layout == y.layout()));
  BOOST_TEST(executable.kernel_count() == 1U);
  BOOST_TEST(contains(executable.dump(Stage::graph), "braze.mul"));
  BOOST_TEST(stats(executable) == "1/1");
}

// NOLINTBEGIN(bugprone-use-after-move, performance-move-const-arg)
BOOST_AUTO_TEST_CASE(what_was_moved_from_is_safe_to_use) {
  const Function other = std::move(scale);
  CHECK_ELEMENTS(scale(x, 2), 0, 2, 4, 6, 8, 10);
  BOOST_TEST(other.cache_stats().misses == 1);
  BOOST_TEST(Tensor(std::move(y)).shape().elements() == 6);
  BOOST_TEST(y.values<float>().empty());
}
// NOLINTEND(bugprone-use-after-move, performance-move-const-arg)

// These mistakes would be silent, so they do not compile.
static_assert(!std::is_constructible_v<MutableView, std::vector<float>, Shape>);
static_assert(std::is_constructible_v<MutableView, std::span<float>, Shape>);
static_assert(!std::is_convertible_v<double, Index> && std::is_convertible_v<std::size_t, Index>);

BOOST_AUTO_TEST_CASE(each_new_layout_is_compiled_once) {
  const Executable executable = compile(scaling_graph());
  for (int i = 0; i < 2; ++i) {
    CHECK_ELEMENTS(executable(x.flip(1), 1), 2, 1, 0, 5, 4, 3);
    CHECK_ELEMENTS(executable(x.flip(0), 1), 3, 4, 5, 0, 1, 2);
    executable.run({x, 1}, {y.view().flip(1)});
    CHECK_ELEMENTS(y, 2, 1, 0, 5, 4, 3);
  }
  BOOST_TEST(stats(executable) == "3/4");
}

BOOST_AUTO_TEST_CASE(results_are_allocated_in_the_layouts_of_the_options) {
  const Layout tiled = Layout::tiled({2, 3}, {2, 2});
  const Executable executable =
      compile(scaling_graph(),
              {.input_layouts = {x.flip(0).layout(), Layout()}, .output_layouts = {tiled}});
  const Tensor result = executable(x.flip(0), 1);
  BOOST_TEST((result.layout() == tiled));
  CHECK_ELEMENTS(View(result.data(), DType::f32, Layout::dense({7})), 3, 4, 0, 1, 5, 0, 2);
  BOOST_TEST(stats(executable) == "1/1");
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused) {
  const Graph graph = scaling_graph();
  CHECK_REFUSED(compile(graph, {.device = {Device::Kind::cpu, 1}}), "there is no device cpu:1");
  CHECK_REFUSED(compile(graph, {.threads = 257}), "threads is 257");
  CHECK_REFUSED(compile(graph, {.max_signatures = 0}), "max_signatures is 0");
  CHECK_REFUSED(compile(graph, {.input_layouts = {Layout()}}), "one for each of the 2 inputs");
  CHECK_REFUSED(compile(graph, {.output_layouts = {Layout()}}), "output \"y\" has shape [2, 3]");
  CHECK_REFUSED(parse_stage("ptx"), "expected one of graph, lowered, fused, loops, llvm, asm, dot");
}

BOOST_AUTO_TEST_CASE(a_refused_call_writes_nothing) {
  const Executable executable = compile(scaling_graph());
  Tensor doubles(DType::f64, {2, 3});
  const View on_gpu(x.data(), DType::f32, x.layout(), {Device::Kind::cuda, 1});
  const MutableView repeating(y.data(), DType::f32, Layout::strided({2, 3}, {0, 1}));
  CHECK_REFUSED(executable.run({x}, {y}), R"(got 1 argument; expected 2 ("x", "factor"))");
  CHECK_REFUSED(executable.run({x, 1}, {y, y}), "got 2 results; expected 1");
  CHECK_REFUSED(executable.run({doubles, 1}, {y}),
                "argument \"x\" is f64[2, 3]; expected f32[2, 3]");
  CHECK_REFUSED(executable.run({flat, 1}, {y}), "argument \"x\" is f32[6]; expected f32[2, 3]");
  CHECK_REFUSED(executable.run({1, 1}, {y}), "argument \"x\" is the number 1");
  CHECK_REFUSED(executable.run({on_gpu, 1}, {y}), "is on cuda:1; expected cpu");
  CHECK_REFUSED(executable.run({x, 1}, {doubles}), "result \"y\" is f64[2, 3]");
  CHECK_REFUSED(executable.run({x, 1}, {repeating}), "whose elements share memory");
  CHECK_ELEMENTS(y, 0, 0, 0, 0, 0, 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(functions, Calls)

BOOST_AUTO_TEST_CASE(a_constant_that_became_an_argument_outlives_its_trace) {
  Expr kept;
  const Function scale = jit([&](const Expr& a) {
    kept = a.graph().constant(a.shape()[0], DType::f32, {});
    return a * kept;
  });
  CHECK_ELEMENTS(scale(flat.slice(0, 0, 2)), 0, 2);
  CHECK_ELEMENTS(scale(flat.slice(0, 0, 3)), 0, 3, 6);
  BOOST_TEST(kept.dtype() == DType::f32);
  CHECK_REFUSED(Graph().input("a", DType::f32, {}) + kept, "belongs to another graph");
}

BOOST_AUTO_TEST_CASE(a_graph_is_built_once_for_all_layouts_addresses_and_numbers) {
  int traces = 0;
  const Function add = jit([&](const Expr& a, const Expr& b) {
    ++traces;
    return a + b;
  });
  CHECK_ELEMENTS(add(x, 0.5), 0.5, 1.5, 2.5, 3.5, 4.5, 5.5);
  CHECK_ELEMENTS(add(y, -1.0), -1, -1, -1, -1, -1, -1);
  CHECK_ELEMENTS(add(x.flip(0), 0.0), 3, 4, 5, 0, 1, 2);
  BOOST_TEST(traces == 1);
  BOOST_TEST(stats(add) == "1/2");
  CHECK_ELEMENTS(add(flat, 0.0), 0, 1, 2, 3, 4, 5);
  BOOST_TEST(traces == 2);
}

BOOST_AUTO_TEST_CASE(a_number_takes_the_type_of_the_tensor_beside_it) {
  const std::vector<Float16> halves = {Float16(3)};
  const std::vector<std::uint8_t> bytes = {100};
  BOOST_TEST(to_string(scale(x.select(0, 1), 2)) == "f32[3] [6, 8, 10]");
  BOOST_TEST(to_string(scale(View(halves, {1}), 0.5)) == "f16[1] [1.5]");
  BOOST_TEST(to_string(scale(View(bytes, {1}), 3)) == "u8[1] [44]");
  CHECK_REFUSED(scale(View(bytes, {1}), 256), "is 256, but is used as u8");
  CHECK_REFUSED(scale(View(bytes, {1}), -1), "is -1, but is used as u8");
  // A tensor of rank 0 is no number.
  CHECK_REFUSED(scale(x, Tensor(DType::f64, {})), "cast");
}

BOOST_AUTO_TEST_CASE(static_values_join_the_signature) {
  const Function total = jit([](int axis, const Expr& x) { return sum(x, axis); });
  CHECK_ELEMENTS(total(0, x), 3, 5, 7);
  CHECK_ELEMENTS(total(1, x), 3, 12);
  CHECK_ELEMENTS(total(0, x), 3, 5, 7);
  BOOST_TEST(stats(total) == "1/2");
  CHECK_ELEMENTS(total.executable({1, x})(x), 3, 12);
  CHECK_REFUSED(total(0.5, x), "parameter of type i32 cannot hold");
  CHECK_REFUSED(total(x, x), "expected a number");
}

BOOST_AUTO_TEST_CASE(a_builder_reads_static_tensors) {
  const Function reshaper(
      {{"x"}, {"shape", true}},
      [](Graph& graph, const std::vector<Expr>& inputs, const std::vector<Tensor>& statics) {
        graph.output("y", reshape(inputs[0], statics[0].values<std::int64_t>()));
      });
  const std::vector<std::int64_t> extents = {6, 1};
  BOOST_TEST((reshaper(x, View(extents, {2})).shape() == Shape{6, 1}));
  BOOST_TEST((reshaper(x, View(extents, {2}).flip(0)).shape() == Shape{1, 6}));
  CHECK_REFUSED(reshaper(x, Tensor(DType::i64, {4097})), "past the limit of 4096 elements");
}

BOOST_AUTO_TEST_CASE(a_lambda_returns_several_results) {
  const Function both = jit([](const auto& x) { return std::pair{x + 1, -x}; });
  std::vector<Tensor> results = both.call({flat.slice(0, 1, 3)});
  CHECK_ELEMENTS(results[0], 2, 3);
  both.run(std::vector<View>{flat.slice(0, 4, 6)}, results);
  CHECK_ELEMENTS(results[1], -4, -5);
  CHECK_REFUSED(both(x), "there are 2 results; use call");
  CHECK_REFUSED(both.run({x}, {y, y}), "share memory");

  const MutableView pairs = y.view().reshape({3, 2});
  both.run({flat.slice(0, 1, 4)}, {pairs.select(1, 0), pairs.select(1, 1)});
  CHECK_ELEMENTS(y, 2, -1, 3, -2, 4, -3);
}

BOOST_AUTO_TEST_CASE(all_inputs_are_read_before_any_output_is_written) {
  const Function copy = jit([](const Expr& x) { return x; });
  const Function mirror = jit([](const Expr& x) { return flip(x, 0); });
  const Function swap = jit([](const Expr& a, const Expr& b) { return std::array{b, a}; });
  std::vector<int> values = counting(5000);
  const MutableView all(values, {5000});
  mirror.run({all}, {all});
  BOOST_TEST((elements_of(all.flip(0)) == counting(5000)));
  copy.run({all.flip(0)}, {all});
  copy.run({all.slice(0, 0, 4999)}, {all.slice(0, 1, 5000)});
  BOOST_TEST((elements_of(all.slice(0, 1, 5000)) == counting(4999)));
  swap.run({x.select(0, 0), x.select(0, 1)}, {x.select(0, 0), x.select(0, 1)});
  CHECK_ELEMENTS(x, 3, 4, 5, 0, 1, 2);
}

BOOST_AUTO_TEST_CASE(what_a_scatter_leaves_unwritten_is_zero_or_the_callers) {
  const Function spread = jit([](const Expr& x) {
    return scatter(x + 1, {6}, [](const Index& i) { return Indices{i * 2}; });
  });
  CHECK_ELEMENTS(spread(x.select(0, 1)), 4, 0, 5, 0, 6, 0);
  spread.run({y.view().select(0, 0)}, {flat});
  CHECK_ELEMENTS(flat, 1, 1, 1, 3, 1, 5);
}

BOOST_AUTO_TEST_CASE(a_warm_run_allocates_nothing) {
  const auto body = [](const Expr& x, const Expr& shift, int axis) {
    return relu(x + shift) * sum(x, axis, {.keep_dims = true});
  };
  Tensor large(DType::f32, {512, 1024});
  Tensor result(DType::f32, {512, 1024});
  for (const bool fuse : {true, false}) {
    const Function function = jit(body, {.fuse = fuse, .threads = 3});
    const auto calls = [&] {
      function.run({x.flip(1), 0.5, 0}, {y});
      function.run({large, 2, 1}, {result});
      scale.run({x, 1}, {x});
    };
    BOOST_TEST(allocations_in(calls) > 0);
    BOOST_TEST(allocations_in(calls) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_failure_poisons_nothing) {
  bool ready = false;
  const Function lookup = jit([&](const Expr& x, const Expr& index) {
    if (!ready) throw std::logic_error("not yet");
    return gather(x, index);
  });
  BOOST_CHECK_THROW(lookup(flat, 2), std::logic_error);
  ready = true;
  BOOST_TEST(contains(message_of<RuntimeError>([&] { lookup(flat, 6); }), "gather"));
  CHECK_ELEMENTS(lookup(flat, -1), 5);
}

BOOST_AUTO_TEST_CASE(a_ragged_batch_with_new_lengths_compiles_nothing) {
  const Collator collator(
      {.mode = CollateMode::pad_to_fixed, .pad_value = -1, .max_length = 3, .side = PadSide::left});
  const Function offset = jit([](const Expr& values, const Expr& lengths) {
    return values + reshape(cast(lengths, DType::f32), {2, 1}) * 10;
  });
  const RaggedBatch first = collator.borrow({flat.slice(0, 1, 3), flat});
  const RaggedBatch second = collator.borrow({flat.slice(0, 0, 0), flat.slice(0, 5, 6)});
  CHECK_ELEMENTS(offset(first.values(), first.lengths()), 19, 21, 22, 30, 31, 32);
  CHECK_ELEMENTS(offset(second.values(), second.lengths()), -1, -1, -1, 9, 9, 15);
  BOOST_TEST(stats(offset) == "1/1");

  offset.run({first.values(), first.lengths()}, {x});
  CHECK_ELEMENTS(x, 19, 21, 22, 30, 31, 32);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
