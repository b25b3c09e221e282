// The operators of whole networks, and a model as part of a larger function.

#include <braze/braze.h>

#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {

BOOST_AUTO_TEST_SUITE(networks)

BOOST_AUTO_TEST_CASE(gemm_with_a_beta_of_zero_ignores_its_bias) {
  expect("y = Gemm<alpha = 2.0, beta = 0.0, transB = 1>(a, b, c)",
         {f32({1, 2}, {1, 2}), f32({2, 2}, {1, 2, 3, 4}), f32({nan, inf})},
         {f32({1, 2}, {10, 22})});
}

BOOST_AUTO_TEST_CASE(a_bias_must_not_widen_a_product) {
  expect_refusal(
      [] { run("y = Gemm(a, b, c)", {counting({1, 2}), counting({2, 2}), counting({3, 2})}); },
      "does not broadcast");
  expect_refusal(
      [] { run("y = Conv(a, b, c)", {counting({1, 1, 4}), counting({2, 1, 2}), counting({1})}); },
      "B has shape [1]; expected [2]");
  expect_refusal(
      [] { run("y = Conv<kernel_shape = [3]>(a, b)", {counting({1, 1, 4}), counting({2, 1, 2})}); },
      "kernel_shape is [3]");
}

BOOST_AUTO_TEST_CASE(an_output_shape_cuts_a_transposed_convolution_at_the_start_first) {
  const Tensors inputs = {f32({1, 1, 2}, {1, 10}), f32({1, 1, 3}, {1, 2, 3})};
  expect("y = ConvTranspose<strides = [2]>(a, b)", inputs, {f32({1, 1, 5}, {1, 2, 13, 20, 30})});
  expect("y = ConvTranspose<strides = [2], output_shape = [4]>(a, b)", inputs,
         {f32({1, 1, 4}, {2, 13, 20, 30})});
  expect("y = ConvTranspose<strides = [2], output_shape = [6]>(a, b)", inputs,
         {f32({1, 1, 6}, {1, 2, 13, 20, 30, 0})});
}

BOOST_AUTO_TEST_CASE(each_index_of_a_point_is_checked_against_its_own_axis) {
  expect("y = GatherND(a, b)", {counting({2, 3}), i64({2, 2}, {1, -1, -2, 1})}, {f32({5, 1})});
  expect("y = GatherND<batch_dims = 1>(a, b)", {counting({2, 3}), i64({2, 1}, {2, 0})},
         {f32({2, 3})});
  BOOST_CHECK_THROW(run("y = GatherND(a, b)", {counting({2, 3}), i64({1, 2}, {0, 3})}),
                    RuntimeError);
}

BOOST_AUTO_TEST_CASE(a_cubic_resize_keeps_a_line_straight) {
  // This coefficient makes the kernel exact for straight lines, away from the edges.
  expect(
      R"(r = Resize<mode = "cubic", cubic_coeff_a = -0.5, coordinate_transformation_mode = "asymmetric">(a, , , b) y = Slice(r, c, d))",
      {counting({6}), i64({12}), i64({2}), i64({7})}, {f32({1, 1.5, 2, 2.5, 3})});
}

BOOST_AUTO_TEST_CASE(attention_follows_its_past_and_gives_zeros_where_all_is_masked) {
  // Equal keys make each result the mean of the values that count.
  const Tensor zeros = filled({1, 1, 2, 1}, 0.0F);
  const Tensor past = f32({1, 1, 1, 1}, {3});
  const Tensor values = f32({1, 1, 2, 1}, {5, 10});
  expect("y, k, y2 = Attention<is_causal = 1>(a, a, b, , c, c)", {zeros, values, past},
         {f32({1, 1, 2, 1}, {4, 6}), f32({1, 1, 3, 1}, {3, 5, 10})}, 23);
  expect("y = Attention(a, a, b, c)", {zeros, values, tensor<bool>({2, 1}, {false, true})},
         {f32({1, 1, 2, 1}, {0, 5})}, 24);
}

BOOST_AUTO_TEST_CASE(a_rotary_embedding_turns_pairs_and_keeps_the_rest) {
  const Tensors inputs = {f32({1, 1, 1, 5}, {1, 2, 3, 4, 5}), f32({1, 1, 2}, {0, 1}),
                          f32({1, 1, 2}, {1, 0})};
  expect("y = RotaryEmbedding<rotary_embedding_dim = 4>(a, b, c)", inputs,
         {f32({1, 1, 1, 5}, {-3, 2, 1, 4, 5})}, 23);
  expect("y = RotaryEmbedding<rotary_embedding_dim = 4, interleaved = 1>(a, b, c)", inputs,
         {f32({1, 1, 1, 5}, {-2, 1, 3, 4, 5})}, 23);
}

BOOST_AUTO_TEST_CASE(a_model_fuses_with_what_surrounds_it) {
  const OnnxModel layer =
      load(R"((float[N, 2] x) => (float[N, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
    product = MatMul(x, w)
    y = Neg(product)
  })");
  const Function twice =
      jit([&](const Expr& x) { return layer.apply(layer.apply({x + 1})).at(0) / 2; });
  expect_near({twice(f32({1, 2}, {0, 1}))}, {f32({1, 2}, {18.5, 27})});
  BOOST_TEST(twice.kernel_count({f32({1, 2}, {0, 1})}) == 1U);

  expect_refusal([&] { twice(counting({1, 3})); }, "has shape [1, 3], but the model takes");
  expect_refusal([&] { layer.apply({}); }, "got 0 inputs");
  const OnnxModel shaped =
      load("(float[4] x, int64[2] n) => (float[A, B] y) { y = Reshape(x, n) }");
  const Function reshaped = jit([&](const Expr& x, const Expr& n) { return shaped.apply({x, n}); });
  expect_near(reshaped.call({counting({4}), i64({2, 2})}), {counting({2, 2})});
  expect_near(reshaped.call({counting({4}), i64({1, 4})}), {counting({1, 4})});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing
