// Large constants are held once, and what depends only on them is computed once.
#include <braze/braze.h>

#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"

namespace braze::testing {
namespace {

Tensor counting_tensor(const Shape& shape) {
  return Tensor::copy_of(View(counting<float>(shape.elements()), shape));
}

Tensor ids(int count) { return Tensor::copy_of(View(counting<std::int64_t>(count), {count})); }

/// The bytes that the kernels of one call of `executable` read and write.
std::int64_t bytes_moved(const Executable& executable, const Tensor& argument) {
  executable.call({argument});
  return executable.metrics().work.bytes;
}

BOOST_AUTO_TEST_SUITE(weights)

BOOST_AUTO_TEST_CASE(a_weight_shares_its_tensor_and_keeps_it_alive) {
  std::vector<float> values = counting<float>(100);
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watch = owner;
  {
    const Executable executable = [&] {
      Graph graph;
      const Expr table = graph.weight(Tensor(MutableView(values, {100}), std::move(owner)));
      graph.output("y", gather(table, graph.input("ids", DType::i64, {3})));
      return compile(graph);
    }();
    BOOST_TEST(!watch.expired());
    // A user must not do this. It shows that no copy was made.
    values[1] = 7;
    CHECK_ELEMENTS(executable(ids(3)).view(), 0, 7, 2);
  }
  BOOST_TEST(watch.expired());
}

BOOST_AUTO_TEST_CASE(a_constant_is_a_copy_of_the_values_at_each_trace) {
  std::vector<float> values = counting<float>(100);
  const Function look_up =
      jit([&](const Expr& at) { return gather(at.graph().constant(View(values, {100})), at); });
  CHECK_ELEMENTS(look_up(ids(2)).view(), 0, 1);
  values[1] = 7;
  CHECK_ELEMENTS(look_up(ids(2)).view(), 0, 1);
  CHECK_ELEMENTS(look_up(ids(3)).view(), 0, 7, 2);
}

BOOST_AUTO_TEST_CASE(equal_constants_are_held_once) {
  const Tensor values = counting_tensor({100});
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {100});
  graph.output("y", (x + graph.constant(values)) * graph.constant(Tensor::copy_of(values)));
  const std::string text = dump(graph, Stage::graph);
  BOOST_TEST(contains(text, "weight_0"));
  BOOST_TEST(!contains(text, "weight_1"));
}

BOOST_AUTO_TEST_CASE(what_depends_only_on_weights_is_not_computed_in_a_call) {
  const Tensor table = counting_tensor({64, 500});
  Graph graph;
  const Expr scale = sum(abs(transpose(graph.weight(table))), 0);
  graph.output("y", graph.input("x", DType::f32, {64}) + scale);
  const Executable executable = compile(graph);
  const Tensor zeros(DType::f32, {64});
  BOOST_TEST(bytes_moved(executable, zeros) == 3 * 64 * 4);
  BOOST_TEST(elements_of<float>(executable(zeros))[1] == (500 * 500) + (499 * 250));
}

BOOST_AUTO_TEST_CASE(signatures_share_what_is_computed_from_weights) {
  Tensor table = counting_tensor({20, 30});
  const Function look_up = jit([&](const Expr& at) {
    return slice(gather(transpose(at.graph().weight(table)) + 1, at), 1, 0, 1);
  });
  CHECK_ELEMENTS(look_up(ids(2)).view(), 1, 2);
  // A user must not do this. It shows that the transpose is not computed again.
  table.values<float>()[1] = 100;
  std::vector<float> seen(2);
  on_threads(2, [&](int i) { seen[i] = elements_of<float>(look_up(ids(3 + i)))[1]; });
  BOOST_TEST(seen == std::vector<float>(2, 2), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(fast_and_strict_math_do_not_share_results) {
  Graph graph;
  graph.output("y", exp(graph.weight(counting_tensor({50})) / 7));
  const Executable strict = compile(graph);
  const Executable fast = compile(graph, {.math = Math::fast});
  BOOST_TEST(elements_of<float>(strict.call({}).front()) !=
             elements_of<float>(fast.call({}).front()));
}

BOOST_AUTO_TEST_CASE(a_graph_with_weights_dumps_parses_and_runs_again) {
  Graph graph;
  const Expr table = graph.weight(counting_tensor({40, 2}));
  std::array<bool, 40> is_odd{};
  for (int i = 1; i < 40; i += 2) is_odd[i] = true;
  const Expr flags = graph.constant(View(is_odd, {40, 1}));
  graph.output("y", gather(where(flags, table, -table), graph.input("ids", DType::i64, {2})));
  const std::string text = dump(graph, Stage::graph);
  const Graph parsed = Graph::parse(text);
  CHECK_ELEMENTS(compile(parsed)(ids(2)).view(), 0, -1, 2, 3);
  BOOST_TEST(dump(parsed, Stage::graph) == text);

  BOOST_TEST(!contains(dump(graph, Stage::fused), "0x08000000"));
  CHECK_REFUSED(Graph::parse(text.substr(0, text.find("{-#"))), "has no data for it");
  std::string longer = text;
  longer.insert(longer.find("0x08000000") + 10, "00");
  CHECK_REFUSED(Graph::parse(longer), "has 321 bytes; expected 320");
}

BOOST_AUTO_TEST_CASE(a_version_1_dump_with_its_elements_inline_still_opens) {
  const Graph graph = Graph::parse(R"(braze.graph version 1 {
    %0 = braze.input "ids" : tensor<2xi64>
    %1 = braze.constant dense<"0x0102030405060708090A0B0C0D0E0F101112"> : tensor<18xi8>
    %2 = braze.gather %1 [d1] by %0 below 18 : (tensor<18xi8>, tensor<2xi64>) -> tensor<2xi8>
    braze.output "y" %2 : tensor<2xi8>
  })");
  CHECK_ELEMENTS(compile(graph)(ids(2)).view(), 1, 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
