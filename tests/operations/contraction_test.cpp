// Matrix products, convolutions and attention.
#include <cmath>
#include <cstring>

#include "tests/operations/operands.h"

namespace braze::test {
namespace {

constexpr auto product_of = [](const auto& a, const auto& b) { return matmul(a, b); };

BOOST_AUTO_TEST_SUITE(contractions)

BOOST_DATA_TEST_CASE_F(Operands, products_of_awkward_shapes, devices(), device) {
  const std::vector<std::pair<Shape, Shape>> shapes = {{{13, 7}, {7, 37}},
                                                       {{1, 40}, {40, 100}},
                                                       {{50, 3}, {3, 1}},
                                                       {{5, 1}, {1, 9}},
                                                       {{9}, {9}},
                                                       {{9}, {2, 9, 4}},
                                                       {{3, 2, 9}, {9}},
                                                       {{2, 1, 7, 5}, {3, 5, 17}},
                                                       {{3, 1100}, {1100, 2}},
                                                       {{0, 4}, {4, 3}},
                                                       {{2, 0}, {0, 3}},
                                                       {{20, 1, 3}, {20, 3, 1}}};
  for (const auto& [left, right] : shapes) {
    output(both(product_of, input(left), input(right)));
    output(both(product_of, input(left), weight(right)));
    output(both(product_of, weight(left), input(right)));
  }
  check(device);
}

BOOST_DATA_TEST_CASE_F(Operands, products_of_every_type, devices(), device) {
  for (const DType dtype :
       {DType::f16, DType::bf16, DType::f64, DType::i8, DType::u32, DType::i64}) {
    output(both([](const auto& a, const auto& b) { return matmul(a + a * a, b); },
                input({7, 19}, dtype), weight({19, 21}, dtype)));
  }
  check(device);
}

BOOST_FIXTURE_TEST_CASE(products_between_other_operations, Operands) {
  const Twin x =
      trial.input(random.array(DType::f32, {19, 24}), Layout::strided({19, 24}, {1, 20}));
  output(both([](const auto& x) { return matmul(x, transpose(x)); }, x));
  output(both([](const auto& x, const auto& w,
                 const auto& b) { return transpose(relu(matmul(tanh(x), w) + b) + x); },
              x, weight({24, 24}), weight({24})));
  output(both([](const auto& x, const auto& u, const auto& v) { return matmul(x, matmul(u, v)); },
              x, weight({24, 30}), weight({30, 5})));
  output(both([](const auto& x, const auto& w) { return sum(matmul(flip(x, 0), w), 1); }, x,
              input({24, 50})));
  check();
}

BOOST_FIXTURE_TEST_CASE(products_with_little_reuse_or_many_terms, Operands) {
  // The terms lie side by side, far apart, and past the length at which a sum is split.
  output(both([](const auto& x, const auto& w) { return matmul(x, transpose(w)); }, input({2, 333}),
              input({21, 333})));
  output(both(product_of, input({1, 75}), input({75, 300})));
  output(both(product_of, input({2, 70'001}), input({70'001, 1})));
  // These terms add exactly, so that a lost one shows.
  output(both(product_of, trial.input(random.array(DType::f32, {2, 70'001}, Fill::coarse)),
              trial.input(random.array(DType::f32, {70'001, 1}, Fill::coarse))));
  // Many rows share each block of terms.
  output(both(product_of, input({50, 2100}), weight({2100, 3})));
  check();
}

BOOST_FIXTURE_TEST_CASE(a_spelled_out_product_becomes_a_contraction, Operands) {
  const auto spelled = [](const auto& a, const auto& b) { return sum(unsqueeze(a, {1}) * b, -1); };
  output(both(spelled, input({9, 30}), input({20, 30})));
  output(both(spelled, input({9, 30}, DType::f16) /* Nothing is rounded. */,
              weight({20, 30}, DType::f16)));
  check();
  BOOST_TEST(testing::contains(dump(trial.graph(), Stage::lowered), "braze.contract"));
}

BOOST_AUTO_TEST_CASE(a_batch_norm_is_folded_only_where_the_weights_stay_finite) {
  const std::vector<float> ones(2, 1);
  const auto normalised = [&](float weight, float scale) {
    const std::vector<float> weights = {weight, 0.1F};
    const std::vector<float> scales = {scale, 10};
    return jit([=](const Expr& x) {
      Graph graph = x.graph();
      const Expr one = graph.constant(View(ones, {2}));
      return batch_norm(conv(x, graph.constant(View(weights, {2, 1, 1}))), one, one,
                        {.scale = graph.constant(View(scales, {2})), .epsilon = 0});
    });
  };
  const std::vector<float> x = {0, 0x1p-100F};
  CHECK_ELEMENTS(normalised(0x1p102F, 2)(View(x, {1, 1, 2})), -2, 6, -10, -10);
  CHECK_ELEMENTS(normalised(0x1p102F, 0x1p30F)(View(x, {1, 1, 2})), -0x1p30, 0x3p30, -10, -10);
}

BOOST_AUTO_TEST_CASE(a_scale_whose_divisor_rounds_to_zero_is_not_folded) {
  const std::vector<float> weights = {1, -1};
  const std::vector<float> ones = {1};
  const Function scaled = jit([&](const Expr& x) {
    Graph graph = x.graph();
    const Expr one = graph.constant(View(ones, {1}));
    return (matmul(x, graph.constant(View(weights, {2, 1}))) + one) * (1 / ((one + 1e-10) - 1));
  });
  const std::vector<float> x = {3, 1};
  BOOST_TEST(testing::elements_of<float>(scaled(View(x, {1, 2}))) == std::vector<float>{INFINITY});
}

BOOST_AUTO_TEST_CASE(weights_that_a_half_type_holds_are_packed_in_it) {
  const Tensor any = noise({64, 128});
  const Tensor coarse =
      jit([](const Expr& w) { return cast(cast(w, DType::bf16), DType::f32); })(any);
  const Tensor x = noise({50, 64});
  const auto layer = [](const Tensor& w) {
    return jit([=](const Expr& x) { return matmul(x, x.graph().weight(w)); });
  };
  BOOST_TEST(testing::contains(layer(coarse).dump(Stage::fused, {x}), "xbf16>"));
  BOOST_TEST(!testing::contains(layer(any).dump(Stage::fused, {x}), "xbf16>"));
  const Function plain = jit([](const Expr& x, const Expr& w) { return matmul(x, w); });
  BOOST_TEST(testing::elements_of<float>(layer(coarse)(x)) ==
             testing::elements_of<float>(plain(x, coarse)));
}

BOOST_FIXTURE_TEST_CASE(einsum_agrees_with_what_it_abbreviates, Operands) {
  const auto expect = [&](std::string_view equation, const std::vector<Twin>& operands,
                          const Array& expected) {
    std::vector<Expr> exprs(operands.size());
    std::ranges::transform(operands, exprs.begin(), &Twin::expr);
    output({einsum(equation, exprs), expected});
  };
  const Twin a = input({2, 5, 7});
  const Twin b = input({2, 9, 7});
  const Twin c = input({9, 3});
  const Twin square = input({3, 3});
  const Array scores = matmul(a.array, transpose(b.array));
  expect("bqd,bkd->bqk", {a, b}, scores);
  expect("...qd, ...kd -> k...q", {a, b}, permute(scores, {2, 0, 1}));
  expect("bqd,bkd,kj->bqj", {a, b, c}, matmul(scores, c.array));
  expect("kj,jA", {c, square}, transpose(matmul(c.array, square.array)));
  expect("bqd,kj->q", {a, c}, sum(a.array, {0, 2}) * sum(c.array));
  expect("ii->i", {square}, slice(flatten(square.array), 0, 0, 9, 4));
  expect("ii", {square}, sum(slice(flatten(square.array), 0, 0, 9, 4)));
  expect("ij,kl->ikjl", {c, square},
         reshape(c.array, {9, 1, 3, 1}) * reshape(square.array, {3, 1, 3}));
  check();
}

BOOST_DATA_TEST_CASE_F(Operands, convolutions, devices(), device) {
  const auto add = [&](const Shape& x, const Shape& w, const ConvOptions& options) {
    output(both([&](const auto& x, const auto& w) { return conv(x, w, options); }, input(x),
                outputs % 3 == 2 ? input(w) : weight(w)));
  };
  add({2, 3, 9, 11}, {20, 3, 3, 3}, {.padding = {1, 1}});
  add({1, 5, 10, 7}, {3, 5, 3, 2}, {.strides = {2, 3}, .padding = AutoPad::same_lower});
  add({1, 4, 9, 9}, {17, 4, 1, 1}, {.strides = {2, 2}, .padding = {{1, 0}, {0, 3}}});
  add({2, 19, 7, 6}, {19, 1, 3, 3}, {.strides = {2, 1}, .padding = {1, 1}, .groups = 19});
  add({1, 9, 6, 6}, {18, 1, 2, 2}, {.groups = 9});
  add({1, 8, 7, 6}, {20, 3, 3, 3},
      {.dilations = {2, 1}, .padding = AutoPad::same_upper, .groups = 2, .channels_last = true});
  add({3, 200, 5}, {9, 200, 4}, {.padding = {5}});
  add({1, 2, 4, 5, 3}, {4, 2, 2, 3, 3}, {.padding = {0, 1, 1}});
  add({1, 1, 12}, {1, 1, 5}, {});
  add({1, 2, 4, 3}, {3, 2, 3, 3}, {.dilations = {60000, 60000}, .padding = {60000, 60000}});
  add({1, 2, 9, 20}, {3, 2, 2, 3}, {.strides = {60000, 4}, .padding = {60000, 1}});
  add({0, 2, 4}, {3, 2, 2}, {});
  add({1, 2, 0}, {3, 2, 2}, {.padding = {2}});
  check(device);
}

BOOST_DATA_TEST_CASE_F(Operands, transposed_convolutions, devices(), device) {
  const auto add = [&](const Shape& x, const Shape& w, const ConvOptions& options) {
    output(both([&](const auto& x, const auto& w) { return conv_transpose(x, w, options); },
                input(x), weight(w)));
  };
  add({1, 6, 4, 5}, {6, 17, 2, 2}, {.strides = {2, 2}});
  add({2, 4, 3, 4}, {4, 3, 4, 3},
      {.strides = {2, 2}, .padding = {1, 1}, .groups = 2, .output_padding = {1, 1}});
  add({1, 5, 4, 3}, {3, 9, 3, 3},
      {.strides = {3, 2},
       .dilations = {1, 2},
       .padding = AutoPad::same_upper,
       .channels_last = true});
  add({1, 3, 6}, {3, 2, 2}, {.strides = {5}, .padding = AutoPad::same_lower});
  add({1, 3, 6}, {3, 2, 3}, {.padding = {{3}, {0}}});
  add({1, 3, 6}, {3, 2, 4}, {.strides = {2}, .padding = {{5}, {1}}});
  // With this many taps, zeros go between the inputs.
  add({1, 2, 3, 4}, {2, 3, 5, 4}, {.strides = {2, 3}, .dilations = {2, 2}, .padding = {1, 2}});
  add({1, 5, 6, 7}, {5, 1, 3, 3}, {.strides = {2, 2}, .padding = {1, 1}, .groups = 5});
  add({2, 8, 3, 5}, {8, 3, 3, 3}, {.strides = {2, 2}, .padding = {1, 1}, .output_padding = {1, 1}});
  add({1, 3, 4, 18}, {18, 5, 3, 4},
      {.strides = {2, 2}, .dilations = {2, 1}, .groups = 2, .channels_last = true});
  add({1, 9, 6}, {9, 2, 2}, {.strides = {5}, .padding = AutoPad::same_lower});
  add({1, 9, 7}, {9, 17, 7}, {.strides = {3}, .padding = {{4}, {2}}});
  add({1, 8, 2, 3, 2}, {8, 2, 1, 3, 2}, {.strides = {2, 2, 1}});
  add({1, 8, 0}, {8, 2, 3}, {.strides = {2}});
  check(device);
}

BOOST_FIXTURE_TEST_CASE(an_infinity_reaches_only_the_results_under_its_taps, Operands) {
  using reference::infinity;
  for (const std::int64_t channels : {1, 8}) {
    std::vector<Real> values(2 * channels, 1);
    values.front() = infinity;
    const Twin x = trial.input(Array::of(DType::f32, {1, channels, 2}, values));
    const Expr ones = trial.graph().constant(1, DType::f32, {channels, 1, 3});
    const auto sum = static_cast<Real>(channels);
    output({conv_transpose(x.expr, ones, {.strides = {2}}),
            Array::of(DType::f32, {1, 1, 5}, {infinity, infinity, infinity, sum, sum})});
  }
  check();
}

BOOST_DATA_TEST_CASE_F(Operands, attention_with_groups_masks_and_a_past, devices(), device) {
  const Twin q = input({4, 3, 8});
  const Twin k = input({2, 5, 8});
  const Twin v = input({2, 5, 6});
  const auto repeated = [](const Array& x) {
    return flatten(broadcast(unsqueeze(x, {1}), {2, 2, 5, x.extent(2)}), 0, 1);
  };
  const Array scores = matmul(q.array, transpose(repeated(k.array))) * 0.25;
  const auto expect = [&](AttentionOptions options, const Array& weights) {
    options.scale = 0.25;
    output({attention(q.expr, k.expr, v.expr, options), matmul(weights, repeated(v.array))});
  };
  expect({}, softmax(scores));
  const Array earlier =
      Array::of(DType::boolean, {3, 5}, {1, 1, 1, 0, 0, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1});
  expect({.causal = true}, softmax(scores, -1, {.mask = earlier}));
  // The second query has no key.
  const Twin rows = trial.input(Array::of(DType::boolean, {3, 1}, {1, 0, 1}));
  expect({.mask = rows.expr}, softmax(scores, -1, {.mask = rows.array}));
  const Twin bias = trial.input(Array::of(DType::f32, {3, 1}, {0, -HUGE_VALL, 0}));
  expect({.mask = bias.expr}, softmax(scores, -1, {.mask = rows.array}));
  check(device);
}

BOOST_AUTO_TEST_CASE(a_row_has_the_same_bits_among_any_others) {
  const Tensor weights = noise({700, 45});
  const Tensor rows = noise({100, 700});
  const auto layer = [&](const Expr& x) { return matmul(x, x.graph().weight(weights)); };
  const Tensor all = jit(layer, {.threads = 2})(rows);
  const Function shared = jit(layer, {.threads = 1});
  for (const int count : {1, 2, 7, 20, 61}) {
    const Tensor some = shared(rows.view().slice(0, 0, count));
    BOOST_TEST(std::memcmp(some.data(), all.data(), sizeof(float) * 45 * count) == 0,
               count << " rows");
  }
}

BOOST_AUTO_TEST_CASE(a_product_that_underflows_keeps_its_sign_at_any_length) {
  const Function dot = jit([](const Expr& x) { return matmul(x, -x); });
  const std::vector<float> tiny(4, 1e-30F);
  for (const int length : {2, 3, 4})
    BOOST_TEST(std::signbit(dot(View(tiny, {4}).slice(0, 0, length)).at({}).as<float>()));
}

BOOST_AUTO_TEST_CASE(a_long_sum_keeps_counting) {
  const float one = 1;
  const View ones = View(&one, DType::f32, Layout()).broadcast({1 << 25});
  CHECK_ELEMENTS(jit([](const Expr& x) { return matmul(x, x); })(ones), 1 << 25);
}

BOOST_AUTO_TEST_CASE(what_surrounds_a_product_costs_no_pass) {
  const Tensor weights = noise({256, 256});
  const Tensor x = noise({512, 256});
  const Function layer =
      jit([&](const Expr& x) { return gelu(matmul(x, x.graph().weight(weights)) + 1) + x; });
  BOOST_TEST(layer.kernel_count({x}) == 1U);
  BOOST_TEST(layer.scratch_bytes({x}) < 256U << 10);
}

BOOST_AUTO_TEST_CASE(a_convolution_makes_no_copy_of_each_window) {
  const Tensor weights = noise({32, 32, 5, 5});
  const Tensor x = noise({1, 32, 128, 128});
  const Function layer = jit(
      [&](const Expr& x) { return relu(conv(x, x.graph().weight(weights), {.padding = {2, 2}})); });
  BOOST_TEST(layer.scratch_bytes({x}) < 3 * sizeof(float) * x.shape().elements() / 2);
}

BOOST_AUTO_TEST_CASE(the_scores_of_attention_never_exist_whole) {
  constexpr std::int64_t keys = 8192;
  const Function attend = jit([](const Expr& q, const Expr& k, const Expr& v) {
    return attention(q, k, v, {.causal = true});
  });
  const Function spelled = jit([](const Expr& q, const Expr& k, const Expr& v) {
    return matmul(softmax(matmul(q, transpose(k)) / 8), v);
  });
  const Prototype each(DType::f32, Shape{2, keys, 64});
  for (const Function& function : {attend, spelled}) {
    BOOST_TEST(function.prepare({each, each, each}).scratch_bytes() <
               3 * sizeof(float) * 2 * keys * 64);
  }
}

BOOST_AUTO_TEST_CASE(a_saved_graph_keeps_its_contractions) {
  Graph graph;
  graph.output("y",
               matmul(graph.input("a", DType::f32, {1, 2}), graph.input("b", DType::f32, {2, 2})));
  const std::vector<float> values = {1, 2, 3, 4};
  CHECK_ELEMENTS(compile(Graph::parse(dump(graph, Stage::graph)))(
                     View(values, {2, 2}).slice(0, 1, 2), View(values, {2, 2})),
                 15, 22);
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  Graph graph;
  const Expr a = graph.input("a", DType::f32, {2, 3, 4});
  const Expr b = graph.input("b", DType::f32, {5, 4, 6});
  CHECK_REFUSED(matmul(a, a), "cannot multiply shapes [2, 3, 4] and [2, 3, 4]");
  CHECK_REFUSED(matmul(a, b), "have the lengths 2 and 5");
  CHECK_REFUSED(matmul(a, cast(b, DType::f64)), "types f32 and f64 differ");
  CHECK_REFUSED(einsum("ijk,jk", {a}), "has 2 terms, but there are 1 operands");
  CHECK_REFUSED(einsum("ij", {a}), "does not suit an operand of 3 axes");
  CHECK_REFUSED(einsum("i.k", {a}), "only letters");
  CHECK_REFUSED(einsum("ijk->il", {a}), "label 'l'");
  CHECK_REFUSED(einsum("ii->i", {graph.constant(0, DType::f32, {1, 3})}),
                "the label 'i' takes a diagonal of shape [1, 3]");
  CHECK_REFUSED(conv(a, b), "has 3 channels, but the weights [5, 4, 6] take 4");
  CHECK_REFUSED(conv(a, a, {.groups = 3}), "groups is 3");
  CHECK_REFUSED(conv(a, a, {.strides = {0}}), "strides is [0]");
  CHECK_REFUSED(conv(a, a, {.dilations = {4}}), "too short for a window that spans 13");
  CHECK_REFUSED(attention(a, b, b), "do not match");
  CHECK_REFUSED(attention(a, a, a, {.mask = graph.constant(0, DType::f32, {5, 2, 3, 3})}),
                "attention: shape [5, 2, 3, 3] does not broadcast to [2, 3, 3]");
  CHECK_REFUSED(attention(a, a, a, {.mask = graph.constant(0, DType::i32)}),
                "attention: types f32 and i32 differ");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
