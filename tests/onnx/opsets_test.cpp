// The forms of operators that the ONNX project's own cases leave out, old ones above all.

#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {

BOOST_AUTO_TEST_SUITE(opsets)

BOOST_AUTO_TEST_CASE(old_broadcast_starts_at_its_axis) {
  const Tensors operands = {counting({2, 2}), f32({10, 20})};
  expect("y = Add<broadcast = 1, axis = 0>(a, b)", operands, {f32({2, 2}, {10, 11, 22, 23})}, 6);
  expect("y = Add<broadcast = 1>(a, b)", operands, {f32({2, 2}, {10, 21, 12, 23})}, 6);
  expect_refusal([&] { run("y = Add(a, b)", operands, 6); }, "broadcast is not set");
  expect_refusal([&] { run("y = Add<broadcast = 1>(a, b)", operands, 7); }, "attribute broadcast");
}

BOOST_AUTO_TEST_CASE(old_prelu_has_a_slope_for_each_channel) {
  const Tensors operands = {filled({1, 2, 2}, -1.0F), f32({2, 3})};
  expect("y = PRelu(a, b)", operands, {f32({1, 2, 2}, {-2, -2, -3, -3})}, 6);
  expect("y = PRelu(a, b)", operands, {f32({1, 2, 2}, {-2, -3, -2, -3})}, 7);
}

BOOST_AUTO_TEST_CASE(old_softmax_flattens) {
  const Tensor x = filled({1, 2, 4}, 3.0F);
  expect("y = Softmax(a)", {x}, {filled({1, 2, 4}, 0.125F)}, 12);
  expect("y = Softmax<axis = 1>(a)", {x}, {filled({1, 2, 4}, 0.5F)}, 13);
  expect("y = LogSoftmax(a)", {x}, {filled({1, 2, 4}, -2.0794415F)}, 12);
}

BOOST_AUTO_TEST_CASE(attributes_that_became_inputs) {
  const Tensor x = f32({1, 3}, {1, 2, 3});
  expect("y = Clip<max = 2.5>(a)", {x}, {f32({1, 3}, {1, 2, 2.5})}, 10);
  expect("y = Pad<pads = [0, 1, 0, -1], value = 9.0>(a)", {x}, {f32({1, 3}, {9, 1, 2})}, 10);
  expect("y = Slice<starts = [1], ends = [9], axes = [1]>(a)", {x}, {f32({1, 2}, {2, 3})}, 9);
  expect("y, y1 = Split<axis = 1, split = [1, 2]>(a)", {x}, {f32({1, 1}, {1}), f32({1, 2}, {2, 3})},
         12);
  expect("y = Squeeze<axes = [0]>(a)", {x}, {f32({1, 2, 3})}, 12);
  expect("y = Unsqueeze<axes = [-1]>(a)", {x}, {f32({1, 3, 1}, {1, 2, 3})}, 12);
  expect("y = ReduceSum<axes = [1]>(a)", {x}, {f32({1, 1}, {6})}, 12);
  expect("y = ReduceMean<axes = [0], keepdims = 0>(a)", {x}, {f32({1, 2, 3})}, 17);
}

BOOST_AUTO_TEST_CASE(optional_inputs_and_outputs_may_be_omitted) {
  expect("y = Clip(a, , b)", {f32({-5, 5}), scalar(1.0F)}, {f32({-5, 1})});
  expect("y, , y1 = LayerNormalization<epsilon = 0.0>(a, b)", {f32({1, 5}), f32({3, 3})},
         {f32({-3, 3}), f32({0.5})});
}

BOOST_AUTO_TEST_CASE(constants_come_in_five_forms) {
  expect(
      "y = Constant<value_int = 3>() y1 = Constant<value_ints = [1, 2]>()"
      "y2 = Constant<value_float = 0.5>() y3 = Constant<value_floats = [1.5]>()"
      "y4 = Constant<value = int32[1] {4}>()",
      {}, {scalar<std::int64_t>(3), i64({1, 2}), scalar(0.5F), f32({1.5}), list({4})});
  expect_refusal([] { run("y = Constant()", {}); }, "has 0 values");
}

BOOST_AUTO_TEST_CASE(old_resize_is_asymmetric) {
  expect("y = Resize(a, b)", {counting({2, 4}), f32({1.5, 0.6F})},
         {f32({3, 2}, {0, 2, 0, 2, 4, 6})}, 10);
  expect("y = Resize<mode = \"linear\">(a, b)", {f32({0, 4}), f32({2})}, {f32({0, 2, 4, 4})}, 10);
}

BOOST_AUTO_TEST_CASE(resize_takes_empty_tensors_for_omitted_ones) {
  expect("y = Resize(a, b, b, c)", {f32({1, 2}), f32({}), i64({4})}, {f32({1, 1, 2, 2})}, 11);
  expect_refusal([] { run("y = Resize(a)", {f32({1})}); }, "exactly one of scales and sizes");
}

BOOST_AUTO_TEST_CASE(resize_multiplies_lengths_in_f32) {
  expect("r = Resize(a, , b) y = Shape(r)", {counting({10}), f32({0.7F})}, {i64({7})});
}

BOOST_AUTO_TEST_CASE(resize_aligns_the_corners_of_the_whole_result) {
  expect(R"(y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(a, , b))",
         {counting({5}), f32({0.7F})}, {f32({0, 2, 4})});
  // The scale of 0.5, not 2 / 5, sets the width of the blend.
  expect(
      R"(y = Resize<mode = "linear", antialias = 1, coordinate_transformation_mode = "align_corners">(a, , b))",
      {counting({5}), f32({0.5F})}, {f32({0.25, 3.75})}, 19);
}

BOOST_AUTO_TEST_CASE(upsample_takes_its_scales_in_three_ways) {
  const Tensor x = f32({1, 1, 1, 2}, {0, 4});
  const Tensor blended = f32({1, 1, 1, 4}, {0, 2, 4, 4});
  expect("y = Upsample<mode = \"bilinear\", height_scale = 1.0, width_scale = 2.0>(a)", {x},
         {blended}, 6);
  expect("y = Upsample<mode = \"linear\", scales = [1.0, 1.0, 1.0, 2.0]>(a)", {x}, {blended}, 7);
  expect("y = Upsample(a, b)", {f32({0, 4}), f32({2.5})}, {f32({0, 0, 0, 4, 4})}, 9);
  expect_refusal([] { run("y = Upsample(a, b)", {f32({0, 4}), f32({0.5})}, 9); }, "1 or more");
  expect_refusal([&] { run("y = Upsample<scales = [2.0]>(a)", {x}, 7); }, "for each axis");
}

BOOST_AUTO_TEST_CASE(dropout_keeps_everything_at_inference) {
  const Tensor x = f32({1, -2});
  const Tensor kept = list({true, true});
  expect("y = Dropout<is_test = 1>(a)", {x}, {x}, 6);
  expect("y, y1 = Dropout<ratio = 0.9>(a)", {x}, {x, f32({1, 1})}, 7);
  expect("y, y1 = Dropout<ratio = 0.9>(a)", {x}, {x, kept}, 10);
  expect("y, y1 = Dropout<seed = 3>(a, b, c)", {x, scalar(0.9F), scalar(false)}, {x, kept});
  expect("r = Constant<value_float = 0.0>() y = Dropout(a, r, b)", {x, scalar(true)}, {x});
  expect_refusal([&] { run("y = Dropout(a, , b)", {x, scalar(true)}); }, "lacks: training mode");
  expect_refusal([&] { run("y = Dropout(a)", {x}, 6); }, "lacks: training mode");
}

BOOST_AUTO_TEST_CASE(opsets_28_and_29) {
  expect("y = Log1p(a) y1 = Expm1(a)", {f32({1e-8F, -1})},
         {f32({1e-8F, -inf}), f32({1e-8F, -0.63212056F})}, 29);
  expect("y = SpaceToDepth<blocksize = 2, mode = \"CRD\">(a) y1 = SpaceToDepth<blocksize = 2>(a)",
         {counting({1, 2, 2, 2})},
         {counting({1, 8, 1, 1}), f32({1, 8, 1, 1}, {0, 4, 1, 5, 2, 6, 3, 7})}, 28);
  expect("y = MeanVarianceNormalization<axes = [0], epsilon = 2.0>(a)", {f32({1, 5})},
         {f32({-0.5, 0.5})}, 29);
  expect("y = BitShift<direction = \"RIGHT\">(a, b)", {list({-8, -8, 8}), list({1, -1, 32})},
         {list({-4, -1, 0})}, 28);
  expect("y = Mod(a, b)", {f32({-1, 1, 1}), f32({3, -inf, inf})}, {f32({2, -inf, 1})}, 28);
  // The reciprocal shows that a remainder of zero has the divisor's sign.
  expect("r = Mod(a, b) y = Reciprocal(r)", {f32({0, -6}), f32({-3, 3})}, {f32({-inf, inf})}, 28);
}

BOOST_AUTO_TEST_CASE(empty_auto_pad_is_notset) {
  expect("y = MaxPool<kernel_shape = [2], auto_pad = \"\", pads = [1, 0]>(a)",
         {counting({1, 1, 3})}, {counting({1, 1, 3})});
}

BOOST_AUTO_TEST_CASE(linear_resize_of_integers_rounds) {
  expect("y = Resize<mode = \"linear\">(a, , b)", {list<std::uint8_t>({0, 255}), f32({2})},
         {list<std::uint8_t>({0, 64, 191, 255})});
}

BOOST_AUTO_TEST_CASE(old_group_norm_has_a_scale_for_each_group) {
  expect("y = GroupNormalization<num_groups = 2, epsilon = 0.0>(a, b, c)",
         {f32({1, 4, 1}, {0, 2, 0, 8}), f32({2, 3}), f32({10, 20})},
         {f32({1, 4, 1}, {8, 12, 17, 23})}, 18);
}

BOOST_AUTO_TEST_CASE(batch_norm_without_spatial_has_statistics_for_each_element) {
  const Tensor ones = filled({1, 2}, 1.0F);
  expect("y = BatchNormalization<spatial = 0, epsilon = 0.0>(a, b, b, c, d)",
         {f32({1, 1, 2}, {5, 5}), ones, f32({1, 2}, {1, 2}), f32({1, 2}, {4, 9})},
         {f32({1, 1, 2}, {3, 2})}, 7);
}

BOOST_AUTO_TEST_CASE(batch_norm_trains_as_each_opset_says) {
  const Tensors operands = {f32({2, 1}, {1, 5}), f32({1}), f32({0})};
  const std::string form = "BatchNormalization<epsilon = 0.0, momentum = 0.5";
  const Tensor trained = f32({2, 1}, {-1, 1});
  expect("y = " + form + ">(a, b, c, c, b)", operands, {trained}, 6);
  expect("y = " + form + ">(a, b, c, c, b)", operands, {operands[0]}, 9);
  expect("y, y1, y2 = " + form + ">(a, b, c, c, b)", operands, {trained, f32({1.5}), f32({2.5})},
         9);
  expect("y, m, v, s, t = " + form + ">(a, b, c, c, b)", operands, {trained}, 9);
  expect("x, , , y, y1 = " + form + ">(a, b, c, c, b)", operands, {f32({3}), f32({4})}, 9);
  expect("y = " + form + ", training_mode = 1>(a, b, c, c, b)", operands, {trained}, 15);
}

BOOST_AUTO_TEST_CASE(normalisations_take_mixed_types) {
  expect("y = BatchNormalization<epsilon = 0.0>(a, b, b, b, b)", {list({Float16(8)}), f32({4})},
         {list({Float16(12)})});
  expect("y, y1 = LayerNormalization<stash_type = 11, epsilon = 0.0>(a, b)",
         {f32({1, 3}), f32({1, 1})}, {f32({-1, 1}), list({2.0})});
}

BOOST_AUTO_TEST_CASE(pow_takes_any_exponent) {
  expect("y = Pow(a, b)", {f32({-1}), i64({(1LL << 24) + 1})}, {f32({-1})});
  expect("y = Pow(a, b)", {i64({3, 49, 10}), f32({39, 0.5, 0.5})},
         {i64({4052555153018976267, 7, 3})});
}

BOOST_AUTO_TEST_CASE(float_functions_take_integers) {
  expect("y = ReduceL2(a)", {list({3, -4})}, {list({5})});
  expect("y = Shrink<lambd = 1.5, bias = 1.0>(a)", {list({-4, 1, 2})}, {list({-3, 0, 1})});
}

BOOST_AUTO_TEST_CASE(gather_elements_takes_fewer_indices_than_rows) {
  expect("y = GatherElements<axis = 1>(a, b)", {counting({3, 2}), i64({1, 2}, {1, 0})},
         {f32({1, 2}, {1, 0})});
}

BOOST_AUTO_TEST_CASE(attributes_that_contradict_are_refused) {
  const auto refused = [](const std::string& node, const std::string& cause) {
    expect_refusal([&] { run(node, {counting({1, 1, 3})}); }, cause);
  };
  refused("y = MaxPool<kernel_shape = [2], auto_pad = \"VALID\", pads = [1, 1]>(a)", "both");
  refused("y = MaxPool<kernel_shape = [1, 2]>(a)", "does not match the spatial axes");
  refused("y = MaxPool<kernel_shape = [2], pads = [1]>(a)", "two amounts for each");
  refused("y = MaxPool(a)", "kernel_shape is missing");
  refused("y, y1 = Split<axis = 2>(a)", "has no 2 equal parts");
  refused("y, y1 = Split<axis = 2, num_outputs = 3>(a)", "there are 2 outputs");
}

BOOST_AUTO_TEST_CASE(a_quantised_product_drops_the_axis_of_a_vector) {
  using Byte = std::uint8_t;
  const std::string node = "y = QLinearMatMul(a, b, c, d, e, c, e, c)";
  const Tensor vector = list<Byte>({1, 2});
  const Tensor matrix = tensor<Byte>({2, 2}, {1, 2, 3, 4});
  const Tensor zero = list<Byte>({0});
  expect(node, {matrix, f32({2, 3}), zero, vector, f32({1})}, {list<Byte>({10, 33})});
  expect(node, {vector, f32({2}), zero, matrix, f32({1})}, {list<Byte>({14, 20})});
  expect(node, {vector, f32({2}), zero, vector, f32({1})}, {scalar<Byte>(10)});
}

BOOST_AUTO_TEST_CASE(recurrent_inputs_have_one_part_for_each_direction) {
  const Tensor one = counting({1, 1, 1});
  const Tensor two = counting({2, 1, 1});
  expect_refusal([&] { run("y = RNN(a, b, c)", {one, two, one}); }, "input 1 has shape [2, 1, 1]");
  expect_refusal([&] { run("y = RNN(a, b, c)", {one, one, two}); }, "input 2 has shape [2, 1, 1]");
  expect_refusal([&] { run("y = RNN(a, b, c, , , d)", {one, one, one, two}); },
                 "input 5 has shape");
}

BOOST_AUTO_TEST_CASE(hardmax_of_empty_rows_is_empty) {
  expect("y = Hardmax(a)", {f32({2, 0}, {})}, {f32({2, 0}, {})});
  expect("y = Hardmax(a)", {f32({2, 0}, {})}, {f32({2, 0}, {})}, 11);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing
