// Faults that the property test or a user found, each at the least size that shows it.
#include <boost/test/unit_test.hpp>

#include "tests/runtime/checks.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

BOOST_AUTO_TEST_SUITE(regressions)

BOOST_AUTO_TEST_CASE(a_strided_tail_stays_inside_its_buffer) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u64, {3659}), Layout::strided({3659}, {3}));
  OUTPUT_OF_X(minimum(x, 1000));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_pool_over_wrapped_padding_compiles) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 12, 13}));
  OUTPUT_OF_X(
      max_pool(pad(exp(x), {0, 1, 1}, {0, 1, 1}, {.mode = PadMode::wrap}), {.kernel = {3, 3}}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_fold_in_a_last_vector_of_one_lane_takes_no_lanes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 1, 22'000}));
  OUTPUT_OF_X(max_pool(x, {.kernel = {100}, .strides = {10}, .dilations = {10}, .padding = {100}}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(outputting_a_copy_of_a_half_float_does_not_round_the_original) {
  Trial trial;
  Twin x = trial.input(Random().array(DType::bf16, {50}));
  x = OF_X(x / 3);
  OUTPUT_OF_X(resize(x, {50}));
  OUTPUT_OF_X(broadcast(x, {50}));
  OUTPUT_OF_X(x * 3);
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(ceil_mode_applies_to_valid_padding) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 1, 5}));
  const PoolOptions options{
      .kernel = {2}, .strides = {2}, .padding = AutoPad::valid, .ceil_mode = true};
  const Twin y = OUTPUT_OF_X(max_pool(x, options));
  BOOST_TEST((y.expr.shape() == Shape{1, 1, 3}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(the_far_end_of_a_long_resize_keeps_every_bit_of_its_weights) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f64, {50'000}));
  OUTPUT_OF_X(resize(x, {47'111}, {.mode = Interpolation::linear}));
  for (const auto coordinates : {ResizeCoordinates::half_pixel, ResizeCoordinates::align_corners,
                                 ResizeCoordinates::asymmetric}) {
    OUTPUT_OF_X(
        resize(slice(x, 0, 0, 4001), {6001},
               {.mode = Interpolation::linear, .coordinates = coordinates, .scales = {1.5}}));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_batch_norm_with_a_scale_of_zero_does_not_overflow) {
  Trial trial;
  const Twin x = trial.input(Array::of(DType::f32, {1, 1}, {0x1p127L}));
  const Twin y = trial.input(Array::of(DType::f32, {1}, {0}));
  // The reference would allow NaN too.
  trial.output("y", {batch_norm(x.expr, y.expr, y.expr, {.scale = y.expr}),
                     Array::of(DType::f32, {1, 1}, {0})});
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_gpu_takes_weights_whose_products_have_13_axes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 1, 1, 1, 2}));
  const Twin y = trial.constant(Random().array(DType::f32, {17, 2, 3, 2, 4}));
  OUTPUT_OF_XY(
      conv(x, y, {.strides = {3, 3, 1}, .padding = {{0, 0, 0}, {2, 1, 3}}, .channels_last = true}));
  BOOST_TEST(trial.failure({.device = Device::cuda_emulator}) == "");
}

BOOST_AUTO_TEST_CASE(a_gpu_sums_weights_as_it_does_arguments) {
  Trial trial;
  const Array values = Random().array(DType::f32, {5989});
  const Twin x = trial.input(values);
  const Twin y = trial.constant(values);
  const auto total = [](const auto& terms) { return sum(sin(terms)); };
  trial.output("of arguments", both(total, x));
  trial.output("of weights", both(total, y));
  const Trial::Run run = trial.run({.device = Device::cuda_emulator});
  BOOST_TEST(run.outputs[0] == run.outputs[1]);
}

BOOST_AUTO_TEST_CASE(a_product_narrows_a_ragged_batch) {
  Trial trial;
  Random random;
  const Array sample = random.array(DType::f32, {9, 48});
  const Twin x = trial.ragged({sample}, {Layout::dense(sample.shape())}, {}).first;
  const Twin y = trial.input(random.array(DType::f32, {48, 8}));
  OUTPUT_OF_XY(tanh(matmul(x, y)));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(rows_that_crowd_the_cache_are_transposed_through_scratch) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {70, 1024}));
  const Twin y = trial.input(Random().array(DType::f32, {1024, 70}));
  OUTPUT_OF_XY(transpose(x) + y);
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(trial.run().executable.scratch_bytes() > 0);
}

BOOST_AUTO_TEST_CASE(so_are_crowded_parts_of_a_concatenation_with_short_rows) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {170, 512, 2}));
  const Twin y = trial.input(Random(2).array(DType::f32, {133, 512, 2}));
  OUTPUT_OF_XY(permute(concat(std::vector{x, y}, 0), {1, 2, 0}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(trial.run().executable.scratch_bytes() > 0);
}

BOOST_AUTO_TEST_CASE(a_widened_panel_is_read_after_it_is_written) {
  for (const std::int64_t terms : {1, 3}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::bf16, {400, terms}));
    const Twin y = trial.constant(Random().array(DType::bf16, {terms, 19}));
    OUTPUT_OF_XY(matmul(x, y));
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_AUTO_TEST_CASE(a_cubic_resize_reads_past_2_to_the_31) {
  Graph graph;
  const Expr ramp = graph.iota({std::int64_t{1} << 33}, 0, DType::f64);
  graph.output("y", resize(ramp, {2}, {.mode = Interpolation::cubic}));
  CHECK_ELEMENTS(compile(graph)(), 0x1p31 - 0.5, 0x3p31 - 0.5);
}

BOOST_AUTO_TEST_CASE(positions_far_outside_read_the_nearer_end) {
  const std::vector<float> row = {1, 2, 4};
  const std::vector<float> far = {-INFINITY, -5, 7, 1e30F, INFINITY};
  Graph graph;
  const Expr x = graph.constant(View(row, {3}));
  const Expr at = graph.constant(View(far, {5}));
  graph.output("cubic", resample(x, 0, at, {.mode = Interpolation::cubic}));
  graph.output("antialiased",
               resample(x, 0, at, {.mode = Interpolation::linear, .antialias = true}));
  const std::vector<int> ends = {0, 0, 7, 9, 11};
  const Expr past_its_scale =
      resize(x, {12}, {.mode = Interpolation::linear, .scales = {2}, .antialias = true});
  graph.output("resized", gather(past_its_scale, graph.constant(View(ends, {5}))));
  graph.output("grid", grid_sample(reshape(x, {1, 1, 3}), reshape(at, {1, 5, 1}),
                                   {.padding_mode = GridPadding::border}));
  for (const Tensor& y : compile(graph).call({})) CHECK_ELEMENTS(y, 1, 1, 4, 4, 4);
}

BOOST_AUTO_TEST_CASE(a_recurrent_layer_refuses_options_that_it_cannot_use) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {2, 1, 1});
  const Expr w = graph.input("w", DType::f32, {1, 1});
  const auto same = [](const Expr& y) { return y; };
  CHECK_REFUSED(rnn(x, w, w, {.clip = -1}), "rnn: clip is -1");
  CHECK_REFUSED(rnn(x, w, w, {.cell = w}), "rnn: cell and peepholes are for lstm");
  CHECK_REFUSED(rnn(x, w, w, {.activations = {same, same}}), "expected at most 1");
  CHECK_REFUSED(rnn(x, w, w, {.activations = {nullptr}}), "an empty function");
}

BOOST_AUTO_TEST_CASE(a_function_that_overflows_is_infinite_for_the_next_sum) {
  Trial trial;
  const Twin x = trial.input(Array::of(DType::f32, {2}, {reference::infinity, 1}));
  OUTPUT_OF_X(cosh(x) - x);
  OUTPUT_OF_X(exp2(x) - x);
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
