// The ways in which a CPU arranges a contraction: none but Winograd's may change a bit.
#include <cmath>

#include "tests/operations/operands.h"

namespace braze::test {
namespace {

using testing::contains;
using testing::elements_of;

/// The norm of the difference, over that of `expected`.
double distance(const Tensor& actual, const Tensor& expected) {
  const auto a = elements_of<double>(actual);
  const auto b = elements_of<double>(expected);
  BOOST_REQUIRE(actual.shape() == expected.shape());
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    difference += (a[i] - b[i]) * (a[i] - b[i]);
    norm += b[i] * b[i];
  }
  return std::sqrt(difference / norm);
}

/// Operands whose sums of products round nowhere, in any order.
struct ExactOperands : Operands {
  static constexpr auto product = [](const auto& x, const auto& w) { return matmul(x, w); };

  Twin exact_input(const Shape& shape) {
    return trial.input(random.array(DType::f32, shape, Fill::coarse));
  }
  Twin exact_weight(const Shape& shape) {
    return trial.constant(random.array(DType::f32, shape, Fill::coarse));
  }
};

BOOST_AUTO_TEST_SUITE(register_tiles)

BOOST_FIXTURE_TEST_CASE(rows_that_end_inside_a_step, Operands) {
  const auto layer = [&](const Shape& x, const Shape& w, const ConvOptions& options) {
    output(both([&](const auto& x, const auto& w) { return relu(conv(abs(x), w, options)); },
                input(x), weight(w)));
  };
  for (const int width : {1, 13, 17, 29}) {
    layer({1, 3, width, 24}, {24, 1, 3, 3},
          {.padding = {1, 1}, .groups = 24, .channels_last = true});
    layer({1, 2, width, 5}, {16, 5, 3, 3}, {.padding = {1, 1}, .channels_last = true});
  }
  layer({1, 40, 6, 31}, {40, 1, 5, 5}, {.strides = {2, 2}, .padding = {2, 2}, .groups = 40});
  layer({1, 190, 23}, {8, 190, 7}, {.padding = {3}});
  check();
}

BOOST_FIXTURE_TEST_CASE(planes_that_are_whole_pages_apart, Operands) {
  for (const std::int64_t channels : {8, 21}) {
    output(both([](const auto& x, const auto& w) { return conv(abs(x), w, {.padding = {1, 1}}); },
                input({1, channels, 16, 64}), weight({16, channels, 3, 3})));
  }
  check();
}

BOOST_AUTO_TEST_CASE(long_integers_wrap_in_tiles) {
  for (const DType dtype : {DType::i32, DType::u32, DType::i64, DType::u64}) {
    Trial trial;
    Random random;
    const auto product = [](const auto& x, const auto& w) { return matmul(x, w); };
    for (const auto [terms, columns] : {std::pair(26, 7), {600, 2}, {40, 35}}) {
      const Twin x = trial.input(random.array(dtype, {9, terms}));
      const Array factor = random.array(dtype, {terms, columns});
      trial.output("argument " + std::to_string(terms), both(product, x, trial.input(factor)));
      trial.output("weight " + std::to_string(terms), both(product, x, trial.constant(factor)));
    }
    BOOST_TEST(trial.failure() == "", to_string(dtype));
    BOOST_TEST(contains(dump(trial.graph(), Stage::loops), "register_tiles"));
  }
}

BOOST_FIXTURE_TEST_CASE(columns_in_panels_of_each_width, Operands) {
  for (const int columns : {11, 16, 24, 33, 48, 64, 65, 77, 96, 127, 129, 144}) {
    output(both([](const auto& x, const auto& w) { return matmul(abs(x), w); }, input({15, 10}),
                weight({10, columns})));
  }
  check();
}

BOOST_FIXTURE_TEST_CASE(arguments_are_read_in_place_up_to_their_ends, Operands) {
  const auto layer = [](const auto& x, const auto& w) { return relu(matmul(x, w)); };
  for (const int rows : {1, 5, 13, 29, 131}) {
    for (const int columns : {9, 18, 39, 70, 150})
      output(both(layer, input({rows, 11}), input({11, columns})));
  }
  output(both(layer, input({3, 17, 7}, DType::f64), input({3, 7, 35}, DType::f64)));
  output(both(layer, input({2, 19}, DType::f16), input({19, 21}, DType::f16)));
  check();
}

BOOST_FIXTURE_TEST_CASE(the_terms_after_the_last_whole_block_count_once, ExactOperands) {
  for (const int columns : {1, 2, 3, 7, 8})
    output(both(product, exact_input({7, 531}), exact_weight({531, columns})));
  output(both(product, exact_input({3, 1029}), exact_input({1029, 5})));
  output(both(product, exact_input({2, 259}), exact_input({259, 300})));
  output(both(product, exact_input({1, 66'003}), exact_weight({66'003, 9})));
  output(both(product, exact_input({2, 66'003}), exact_weight({66'003, 2})));
  check();
}

BOOST_FIXTURE_TEST_CASE(few_filters_share_the_loads_of_their_terms, ExactOperands) {
  for (const int columns : {2, 3, 5, 6, 7}) {
    output(both(product, exact_input({13, 128}), exact_weight({128, columns})));
    output(both(product, exact_input({2, 5, 135}), exact_input({2, 135, columns})));
  }
  for (const int filters : {1, 2, 4, 6}) {
    for (const int groups : {1, 2}) {
      output(both(
          [&](const auto& x, const auto& w) {
            return conv(x, w, {.strides = {1, groups}, .padding = {1, 1}, .groups = groups});
          },
          exact_input({2, 37 * groups, 3, 5}), exact_weight({filters * groups, 37, 3, 3})));
    }
  }
  check();
}

BOOST_FIXTURE_TEST_CASE(long_products_of_odd_width_have_their_terms_in_the_lanes, ExactOperands) {
  for (const int columns : {5, 9, 10, 17, 21}) {
    output(both(product, exact_input({7, 528}), exact_weight({528, columns})));
    output(both(product, exact_input({131, 512}), exact_input({512, columns})));
  }
  check();

  const Tensor x = noise({150, 1024});
  const Tensor w = noise({1024, 10}, 2);
  const Function layer = jit([&](const Expr& a) { return matmul(a, a.graph().weight(w)); });
  BOOST_TEST(contains(layer.dump(Stage::lowered, {x}), "braze.reduce"));
  const Tensor expected = layer(x);
  for (const int rows : {1, 3, 17}) {
    BOOST_TEST(elements_of<float>(layer(x.view().slice(0, 0, rows))) ==
               elements_of<float>(expected.view().slice(0, 0, rows)));
  }
}

BOOST_AUTO_TEST_CASE(few_filters_read_their_argument_in_place) {
  const Tensor w = noise({256, 2});
  const Function layer = jit([&](const Expr& x) { return matmul(x, x.graph().weight(w)); });
  const std::string fused = layer.dump(Stage::fused, {noise({100, 256})});
  BOOST_TEST((contains(fused, " mod ") && !contains(fused, "a contraction reads it")));
}

BOOST_AUTO_TEST_CASE(a_varying_number_of_terms_gives_the_bits_of_a_fixed_one) {
  const auto product = [](const Expr& x, const Expr& w) { return softmax(matmul(x, w)); };
  for (const int columns : {3, 300}) {
    const Function shared = jit(product, {.dynamic_axes = {{0, 1}, {1, 0}}});
    for (const int terms : {530, 544, 512, 100}) {
      const Tensor x = noise({2, terms});
      const Tensor w = noise({terms, columns}, 2);
      BOOST_TEST(elements_of<float>(shared(x, w)) == elements_of<float>(jit(product)(x, w)), terms);
    }
  }
}

BOOST_AUTO_TEST_CASE(windows_keep_their_bits_as_they_come_to_outnumber_the_filters) {
  const auto layer = [](const Expr& x, const Expr& w) { return conv(x, transpose(w)); };
  const Tensor w = noise({4, 3, 512}, 2);
  const Function shared = jit(layer, {.dynamic_axes = {{0, 2}}});
  for (const int length : {5, 6, 7, 10, 4}) {
    const Tensor x = noise({1, 512, length});
    BOOST_TEST(elements_of<float>(shared(x, w)) == elements_of<float>(jit(layer)(x, w)), length);
  }
}

BOOST_AUTO_TEST_CASE(a_varying_part_of_a_few_filters_gives_the_bits_of_a_fixed_one) {
  const Tensor w = noise({512, 8}, 2);
  const auto layer = [&](const Expr& x) {
    return matmul(x, symbolic::slice(x.graph().weight(w), 0, 0, symbolic::shape(x)[1]));
  };
  const Function shared = jit(layer, {.dynamic_axes = {{0, 1}}});
  for (const int terms : {320, 300, 256}) {
    const Tensor x = noise({5, terms});
    BOOST_TEST(elements_of<float>(shared(x)) == elements_of<float>(jit(layer)(x)), terms);
  }
}

BOOST_AUTO_TEST_CASE(a_sample_of_planes_has_the_same_bits_in_any_batch) {
  for (const auto [side, filters] : {std::pair(1, 1), std::pair(3, 12), std::pair(6, 1)}) {
    const Tensor batch = noise({20, 70, side, side});
    const Tensor w = noise({filters, 70, 1, 1}, 2);
    const Function layer =
        jit([&](const Expr& x) { return sum(exp(conv(x, x.graph().weight(w))), {1, 2, 3}); });
    BOOST_TEST(elements_of<float>(layer(batch.view().slice(0, 0, 1))).front() ==
               elements_of<float>(layer(batch)).front());
  }
}

BOOST_FIXTURE_TEST_CASE(few_filters_run_along_the_planes_of_an_argument, Operands) {
  const auto layer = [](const auto& x, const auto& w) { return relu(conv(x, w)); };
  for (const int filters : {1, 3, 7}) {
    for (const Shape& x : {Shape{2, 40, 3, 9}, Shape{1, 40, 37, 2}, Shape{1, 40, 2, 70}})
      output(both(layer, input(x), weight({filters, 40, 1, 1})));
  }
  output(both(layer, input({1, 9, 3, 4, 5}), weight({2, 9, 1, 1, 1})));
  output(
      both([](const auto& x, const auto& w) { return conv_transpose(x, w, {.strides = {2, 2}}); },
           input({2, 9, 7, 5}), weight({9, 3, 2, 2})));
  check();
}

BOOST_FIXTURE_TEST_CASE(planes_that_become_outputs_are_never_transposed, Operands) {
  const auto layer = [](const auto& x, const auto& w) { return relu(conv(abs(x), w)); };
  output(both(layer, input({2, 9, 13, 15}), weight({40, 9, 1, 1})));
  output(both(layer, input({1, 11, 2, 131}), weight({33, 11, 1, 1})));
  check();
  BOOST_TEST(!contains(dump(trial.graph(), Stage::loops), "transposed"));
}

BOOST_AUTO_TEST_CASE(joined_rows_of_planes_are_read_in_place) {
  const Tensor w = noise({3, 40, 1, 1});
  const Function layer = jit([&](const Expr& x) { return conv(x, x.graph().weight(w)); });
  BOOST_TEST(!contains(layer.dump(Stage::fused, {noise({2, 40, 15, 13})}), "contraction reads it"));
}

BOOST_AUTO_TEST_CASE(a_transposed_row_has_the_same_bits_among_any_others) {
  const Tensor all = noise({200, 70});
  for (const int columns : {2, 5, 24}) {
    const Tensor w = noise({200, columns}, 2);
    const Function layer =
        jit([&](const Expr& x) { return softmax(matmul(transpose(x), x.graph().weight(w))); });
    const Tensor expected = layer(all);
    for (const int rows : {1, 3, 17}) {
      BOOST_TEST(elements_of<float>(layer(Tensor::copy_of(all.view().slice(1, 0, rows)))) ==
                     elements_of<float>(expected.view().slice(0, 0, rows)),
                 rows << " by " << columns);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(few_filters_have_their_windows_in_the_lanes, Operands) {
  for (const int filters : {1, 2, 3}) {
    for (const int width : {17, 41, 70}) {
      output(both([](const auto& x, const auto& w) { return conv(x, w, {.padding = {1, 1}}); },
                  input({2, 5, 3, width}), weight({filters, 5, 3, 3})));
    }
  }
  check();
}

BOOST_AUTO_TEST_CASE(few_terms_need_no_tiles_and_keep_their_bits) {
  const auto product = [](const Expr& a, const Expr& w) { return matmul(a, w); };
  const Function tiled = jit(product, {.dynamic_axes = {{0, 1}, {1, 0}}});
  for (const std::int64_t terms : {2, 3, 6}) {
    for (const std::int64_t columns : {1, 9}) {
      const Tensor x = noise({50, terms});
      const Tensor w = noise({terms, columns}, 2);
      const Function layer = jit([&](const Expr& a) { return matmul(a, a.graph().weight(w)); });
      BOOST_TEST(contains(tiled.dump(Stage::lowered, {x, w}), "braze.contract"));
      BOOST_TEST(!contains(layer.dump(Stage::lowered, {x}), "braze.contract"));
      BOOST_TEST(!contains(jit(product).dump(Stage::lowered, {x, w}), "braze.contract"));
      BOOST_TEST(elements_of<float>(layer(x)) == elements_of<float>(tiled(x, w)));
      BOOST_TEST(elements_of<float>(jit(product)(x, w)) == elements_of<float>(tiled(x, w)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_sum_after_a_varying_few_terms_has_the_bits_of_a_fixed_few) {
  const auto scores = [](const Expr& a, const Expr& b) { return softmax(matmul(a, b)); };
  const Tensor a = noise({300, 4});
  const Tensor b = noise({4, 200}, 2);
  BOOST_TEST(elements_of<float>(jit(scores, {.dynamic_axes = {{0, 1}, {1, 0}}})(a, b)) ==
             elements_of<float>(jit(scores)(a, b)));
}

BOOST_FIXTURE_TEST_CASE(bytes_of_either_sign_less_a_zero_point, Operands) {
  const auto centred = [](const auto& x, const auto& zero) {
    return cast(x, DType::i32) - cast(zero, DType::i32);
  };
  const auto product = [](const auto& a, const auto& b) { return matmul(a, b); };
  const auto convolve = [](const auto& x, const auto& w) {
    return conv(x, w, {.padding = {1, 2}});
  };
  for (const DType left : {DType::u8, DType::i8}) {
    for (const DType right : {DType::u8, DType::i8}) {
      const auto argument = [&](const Shape& shape, DType dtype) {
        return both(centred, input(shape, dtype), input({}, dtype));
      };
      const auto constant = [&](const Shape& shape, const Shape& zero = {}) {
        return both(centred, weight(shape, right), weight(zero, right));
      };
      output(both(product, argument({9, 70}, left), constant({70, 33})));
      output(both(product, constant({33, 70}), argument({70, 9}, left)));
      output(both(product, argument({2, 20, 7}, left), argument({2, 7, 20}, right)));
      output(both(product, argument({9, 8}, left), constant({8, 20}, {20})));
      output(both(convolve, argument({1, 6, 4, 5}, left), constant({17, 6, 3, 3})));
    }
  }
  check();
  BOOST_TEST(contains(dump(trial.graph(), Stage::lowered), "packed 4").p_predicate_value ==
             contains(describe_cpu(), "vnni").p_predicate_value);
}

BOOST_AUTO_TEST_CASE(weights_are_packed_as_f16_only_if_it_holds_them_all) {
  const Tensor x = noise({30, 64});
  const Function plain = jit([](const Expr& a, const Expr& w) { return matmul(a, w); });
  const Function coarsen = jit([](const Expr& w) { return cast(cast(w, DType::f16), DType::f32); });
  for (const auto [last, fits] :
       {std::pair(0x3p-24F, true), std::pair(-65504.0F, true), std::pair(0x3p-25F, false),
        std::pair(65536.0F, false), std::pair(0x1.002p0F, false), std::pair(0x1p-130F, false)}) {
    Tensor w = coarsen(noise({64, 128}));
    w.values<float>().back() = last;
    const Function layer = jit([&](const Expr& a) { return matmul(a, a.graph().weight(w)); });
    BOOST_TEST((layer.dump(Stage::fused, {x}).find("xf16>") != std::string::npos) == fits, last);
    BOOST_TEST(elements_of<float>(layer(x)) == elements_of<float>(plain(x, w)));
  }
}

BOOST_AUTO_TEST_CASE(far_rows_are_prefetched_beside_weights_of_any_width) {
  const Tensor x = noise({70, 2049});
  const Tensor narrow = jit([](const Expr& w) { return cast(w, DType::f16); })(noise({2049, 9}));
  const Function plain =
      jit([](const Expr& a, const Expr& w) { return matmul(a, cast(w, DType::f32)); });
  const Function layer =
      jit([&](const Expr& a) { return matmul(a, cast(a.graph().weight(narrow), DType::f32)); },
          {.threads = 1});
  BOOST_TEST(elements_of<float>(layer(x)) == elements_of<float>(plain(x, narrow)));
}

BOOST_AUTO_TEST_CASE(tiles_for_any_number_of_threads_give_the_same_bits) {
  const Tensor expand = noise({96, 24, 1, 1});
  const Tensor filter = noise({96, 1, 3, 3});
  const Tensor project = noise({24, 96, 3, 3});
  const auto block = [&](const Expr& x) {
    Graph graph = x.graph();
    const Expr wide = relu(conv(x, graph.weight(expand)));
    const Expr mixed = silu(conv(wide, graph.weight(filter), {.padding = {1, 1}, .groups = 96}));
    return softmax(x + conv(mixed, graph.weight(project), {.padding = {1, 1}}), 1);
  };
  const Tensor x = noise({1, 24, 45, 38});
  const auto alone = elements_of<float>(jit(block, {.threads = 1})(x));
  for (const int threads : {2, 3, 16, 64})
    BOOST_TEST((elements_of<float>(jit(block, {.threads = threads})(x)) == alone), threads);
}

BOOST_AUTO_TEST_CASE(fast_math_saves_products_of_windows_of_three) {
  struct Case {
    Shape x;
    Shape weights;
    ConvOptions options;
    bool saves;
  };
  const std::vector<Case> cases = {
      {{2, 32, 18, 21}, {40, 32, 3, 3}, {.padding = {1, 1}}, true},
      {{1, 9, 9, 64}, {64, 32, 3, 3}, {.groups = 2, .channels_last = true}, true},
      {{1, 48, 203}, {48, 48, 3}, {.padding = {{2}, {0}}}, true},
      {{1, 32, 20, 40}, {32, 32, 3, 3}, {.strides = {1, 2}}, true},
      {{1, 32, 4, 12, 12}, {32, 32, 3, 3, 3}, {}, true},
      {{1, 32, 20, 20}, {32, 32, 3, 3}, {.dilations = {2, 2}}, false},
      {{1, 3, 20, 20}, {32, 3, 3, 3}, {}, false}};
  for (const Case& c : cases) {
    const Tensor x = noise(c.x);
    const Tensor weights = noise(c.weights, 2);
    const auto layer = [&](const Expr& a) { return conv(a, a.graph().weight(weights), c.options); };
    const Function strict = jit(layer);
    const Function fast = jit(layer, {.math = Math::fast});
    strict.set_timing(true);
    fast.set_timing(true);
    BOOST_TEST(distance(fast(x), strict(x)) < 1e-5, to_string(c.x));
    BOOST_TEST((fast.metrics().work.timed_flops < strict.metrics().work.timed_flops) == c.saves,
               to_string(c.x));
  }
}

BOOST_AUTO_TEST_CASE(fast_windows_keep_their_bits_at_any_batch_and_in_a_shared_plan) {
  const Tensor weights = noise({16, 16, 3, 3});
  const auto layer = [&](const Expr& x) {
    return conv_transpose(x, x.graph().weight(weights), {.padding = {1, 1}});
  };
  const Function shared =
      jit(layer, {.math = Math::fast, .dynamic_axes = {{0, 0}, {0, 2}, {0, 3}}});
  for (const auto [height, width] : {std::pair(17, 18), std::pair(19, 20), std::pair(7, 9)}) {
    const Tensor batch = noise({3, 16, height, width});
    const Tensor all = shared(batch);
    BOOST_TEST(distance(all, jit(layer)(batch)) < 1e-5);
    const Tensor last = jit(layer, {.math = Math::fast})(batch.view().slice(0, 2, 3));
    BOOST_TEST((elements_of<float>(last) == elements_of<float>(all.view().slice(0, 2, 3))));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
