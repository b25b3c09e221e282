// Sizes, branches and loops that depend on data.
#include "tests/operations/operands.h"

namespace braze::test {
namespace {

Expr positives(const Expr& x) { return compress(x, greater(x, 0)) * 2; }

// `length` elements, of which the first `count` are positive.
Tensor with_positives(int length, int count) {
  std::vector<float> values = testing::counting<float>(length, 1);
  std::fill(values.begin() + count, values.end(), -1);
  return Tensor::copy_of(View(values, {length}));
}

BOOST_AUTO_TEST_SUITE(measured)

BOOST_DATA_TEST_CASE(a_count_is_a_size_for_what_follows, devices(), device) {
  const Function f = jit([](const Expr& x) { return std::vector{positives(x), sum(positives(x))}; },
                         {.device = device});
  for (const int count : {3, 0, 1, 40, 2, 17}) {
    const std::vector<Tensor> results =
        f.call({Tensor::copy_of(with_positives(40, count), device)});
    BOOST_TEST(results[0].shape() == Shape{count});
    CHECK_ELEMENTS(Tensor::copy_of(results[1], Device::cpu), count * (count + 1.0));
  }
}

BOOST_AUTO_TEST_CASE(new_counts_compile_nothing) {
  const Function f = jit(positives);
  for (const int count : {20, 31, 45}) f(with_positives(60, count));
  const std::int64_t plans = f.cache_stats().plans;
  for (int count = 21; count < 45; ++count) {
    BOOST_TEST(f(with_positives(60, count)).shape() == Shape{count});
  }
  BOOST_TEST(f.cache_stats().plans == plans);
  BOOST_TEST(f.metrics().work.calls == 27);
}

BOOST_AUTO_TEST_CASE(a_graph_that_is_built_once_takes_any_count) {
  Graph graph;
  graph.output("y", positives(graph.input("x", DType::f32, {5})));
  const Executable executable = compile(graph);
  BOOST_TEST(executable.depends_on_data());
  CHECK_REFUSED(Graph::parse(executable.dump(Stage::graph), "saved"), "depends on data");
  CHECK_ELEMENTS(executable.call({with_positives(5, 3)})[0], 2, 4, 6);
  CHECK_ELEMENTS(executable.call({with_positives(5, 1)})[0], 2);
  BOOST_TEST(executable.call({with_positives(5, 0)})[0].shape() == Shape{0});
}

BOOST_AUTO_TEST_CASE(a_result_may_be_longer_but_not_shorter) {
  const Function f = jit(positives);
  std::vector<float> memory(4, 9);
  const MutableView result(memory, {4});
  f.run({with_positives(8, 3)}, {result});
  CHECK_ELEMENTS(result, 2, 4, 6, 9);
  CHECK_REFUSED(f.run({with_positives(8, 5)}, {result}), "[5]");
}

BOOST_AUTO_TEST_CASE(a_branch_that_is_not_taken_does_not_run) {
  const Function f = jit([](const Expr& x, const Expr& at) {
    return symbolic::measure(less(at, 3)) != 0 ? gather(x, at) : x;
  });
  CHECK_ELEMENTS(f(with_positives(3, 3), 1), 2);
  CHECK_ELEMENTS(f(with_positives(3, 3), 1000), 1, 2, 3);
  CHECK_ELEMENTS(f(with_positives(3, 3), 2), 3);
}

BOOST_AUTO_TEST_CASE(a_hostile_length_is_refused) {
  const Function f = jit([](const Expr& x, const Expr& length) {
    return symbolic::broadcast(sum(x), {symbolic::measure(length)}) + 1;
  });
  CHECK_ELEMENTS(f(with_positives(2, 2), std::int64_t{2}), 4, 4);
  BOOST_CHECK_THROW(f(with_positives(2, 2), std::int64_t{-3}), UsageError);
  BOOST_CHECK_THROW(f(with_positives(2, 2), INT64_MAX), UsageError);
  CHECK_ELEMENTS(f(with_positives(2, 2), std::int64_t{3}), 4, 4, 4);
}

BOOST_DATA_TEST_CASE(a_loop_stops_when_its_state_says_so, devices(), device) {
  const Function doublings = jit(
      [](const Expr& x) {
        const LoopBody body = [](const std::vector<Expr>& state, const Expr& /*step*/) {
          return LoopStep{.state = {less(state[1] * 2, 20), state[1] * 2}, .outputs = {state[1]}};
        };
        return loop_while(body, {less(x, 20), x}).outputs[0];
      },
      {.device = device});
  CHECK_ELEMENTS(Tensor::copy_of(doublings(3), Device::cpu), 3, 6, 12);
  CHECK_ELEMENTS(Tensor::copy_of(doublings(19), Device::cpu), 19);
  BOOST_TEST(doublings(20).shape() == Shape{0});
}

// Stacks `length` copies of `x` in each step, for as long as `x` is positive.
Expr stacked_copies(const Expr& x, std::int64_t length, std::int64_t max_steps) {
  const LoopBody body = [&](const std::vector<Expr>& state, const Expr& /*step*/) {
    return LoopStep{.state = state, .outputs = {broadcast(x, {length})}};
  };
  return loop_while(body, {greater(x, 0)}, max_steps).outputs[0];
}

BOOST_AUTO_TEST_CASE(a_loop_that_is_refused_measures_nothing) {
  const Function refused = jit([](const Expr& x) { return stacked_copies(x, max_elements, 5); });
  CHECK_REFUSED(refused(1.0F), "past the limit");

  const Function recovers = jit([](const Expr& x) {
    CHECK_REFUSED(stacked_copies(x, max_elements, 5), "past the limit");
    return symbolic::broadcast(x, {symbolic::measure(cast(x, DType::i64))});
  });
  CHECK_ELEMENTS(recovers(3.0F), 3, 3, 3);
}

BOOST_AUTO_TEST_CASE(a_loop_takes_no_memory_for_steps_past_its_last) {
  constexpr std::int64_t huge = max_elements / 4;
  const Function none = jit([](const Expr& x) { return stacked_copies(x, huge, 0); });
  BOOST_TEST(none(1.0F).shape() == (Shape{0, huge}));
  const Function some = jit([](const Expr& x) { return sum(stacked_copies(x, 3, 20)); });
  CHECK_ELEMENTS(some(2.0F), 120);
}

BOOST_AUTO_TEST_CASE(a_loop_that_may_stop_is_compiled_ahead) {
  const Function doubled = jit([](const Expr& x) {
    const LoopBody body = [](const std::vector<Expr>& state, const Expr& /*step*/) {
      return LoopStep{.state = {less(state[1] * 2, 20), state[1] * 2}};
    };
    return loop_while(body, {less(x, 20), x}).state[1];
  });
  doubled.prepare({3});
  const std::int64_t plans = doubled.cache_stats().plans;
  CHECK_ELEMENTS(doubled(3), 24);
  BOOST_TEST(doubled.cache_stats().plans == plans);
}

BOOST_AUTO_TEST_CASE(a_graph_with_a_loop_is_checked_as_any_other_is) {
  const LoopBody body = [](const std::vector<Expr>& state, const Expr& /*step*/) {
    return LoopStep{.state = {state[0] + 1}};
  };
  Graph graph;
  const Expr last = loop(graph, body, {graph.input("x", DType::f32, {2})}, 3).state[0];
  Tensor y(DType::f32, {2});
  CHECK_REFUSED(compile(graph).run({with_positives(2, 2)}, {y}), "got 1 result; expected 0");

  graph.output("y", last);
  CHECK_REFUSED(compile(graph, {.input_layouts = {Layout()}}), "input \"x\" has shape [2]");
  CHECK_REFUSED(compile(graph, {.output_layouts = {y.layout(), y.layout()}}), "has 2 entries");
  CHECK_ELEMENTS(compile(graph, {.output_layouts = {y.layout()}})(with_positives(2, 2)), 4, 5);

  graph.output("z", loop(graph, body, {last}, symbolic::symbol(graph, "n", 3)).state[0]);
  CHECK_REFUSED(compile(graph), R"(the symbol "n" is not an extent of any input)");
}

BOOST_AUTO_TEST_CASE(what_a_loop_shares_is_computed_even_if_it_takes_no_step) {
  const Function f = jit([](const Expr& x, const Expr& steps) {
    const Expr total = sum(x);
    const LoopBody body = [&](const std::vector<Expr>& state, const Expr& /*step*/) {
      return LoopStep{.state = {state[0] + total}};
    };
    return loop(x.graph(), body, {x}, symbolic::measure(steps)).state[0] * total;
  });
  CHECK_ELEMENTS(f(with_positives(2, 2), 2), 21, 24);
  CHECK_ELEMENTS(f(with_positives(2, 2), 0), 3, 6);
}

BOOST_AUTO_TEST_CASE(a_huge_region_costs_no_more_than_the_image) {
  const std::vector<float> ones(16, 1);
  const std::vector<float> regions = {-65536, 1, 65536, 2, 1, -65536, 2, 65536};
  const std::vector<int> images = {0, 0};
  const Function pooled = jit([](const Expr& x, const Expr& boxes, const Expr& owners) {
    return roi_align(x, boxes, owners, 1, 1) * 131072;
  });
  // Six of each region's samples lie from -1 to 4, where the image counts.
  CHECK_ELEMENTS(pooled(View(ones, {1, 1, 4, 4}), View(regions, {2, 4}), View(images, {2})), 6, 6);
}

BOOST_AUTO_TEST_CASE(a_scan_has_the_same_kernels_at_any_length) {
  const Function totals = jit([](const Expr& x) {
    const ScanBody body = [](const std::vector<Expr>& state, const std::vector<Expr>& items) {
      return LoopStep{.state = {state[0] + items[0]}};
    };
    return scan(body, {gather(x, 0) * 0}, {x}).state[0];
  });
  CHECK_ELEMENTS(totals(with_positives(4, 4)), 10);
  CHECK_ELEMENTS(totals(with_positives(1000, 1000)), 500'500);
  BOOST_TEST(totals.kernel_count({with_positives(1000, 0)}) ==
             totals.kernel_count({with_positives(4, 0)}));
}

BOOST_DATA_TEST_CASE(suppression_keeps_what_only_a_dropped_box_overlaps, devices(), device) {
  // Each box overlaps the next by three fifths, and the one after that by a third.
  const std::vector<float> boxes = {0, 0, 4, 1, 1, 0, 5, 1, 2, 0, 6, 1, 50, 0, 54, 1};
  const std::vector<float> scores = {0.9F, 0.8F, 0.7F, 0.1F, 0.5F, 0.6F, 0.4F, 0.7F};
  const Function kept =
      jit([](const Expr& b,
             const Expr& s) { return non_max_suppression(b, s, {.score_threshold = 0.2}); },
          {.device = device});
  const Tensor rows = kept(Tensor::copy_of(View(boxes, {1, 4, 4}), device),
                           Tensor::copy_of(View(scores, {1, 2, 4}), device));
  CHECK_ELEMENTS(Tensor::copy_of(rows, Device::cpu), 0, 0, 0, 0, 0, 2, 0, 1, 3, 0, 1, 1);
}

BOOST_AUTO_TEST_CASE(a_threshold_of_suppression_is_one_float) {
  Graph graph;
  const std::vector<float> corners = {0, 0, 4, 1, 1, 0, 5, 1};
  const Expr boxes = cast(graph.constant(View(corners, {1, 2, 4})), DType::f16);
  const Expr scores = graph.iota({1, 1, 2}, 2, DType::f16);
  const Expr several = graph.constant(0.5, DType::f16, {3, 1, 1});
  CHECK_REFUSED(non_max_suppression(boxes, scores, {.score_threshold = several}),
                "score_threshold has shape [3, 1, 1]; expected one element");
  const Expr one = graph.constant(0.5, DType::f16, {1});
  graph.output("kept", non_max_suppression(boxes, scores, {.iou_threshold = one}));
  CHECK_ELEMENTS(compile(graph)(), 0, 0, 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
