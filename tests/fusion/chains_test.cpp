// Long chains of arithmetic run as several short loops, and give the bits that one loop does.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

bool is_cut(Trial& trial) { return contains(checked(trial, Stage::fused), "a long chain"); }

BOOST_AUTO_TEST_SUITE(chains)

BOOST_DATA_TEST_CASE(a_costly_function_of_another_has_a_loop_of_its_own,
                     (std::array{DType::f16, DType::f32, DType::f64}), dtype) {
  Trial trial;
  const Twin x = trial.input(Random().array(dtype, {7, 1001}, Fill::special));
  OUTPUT_OF_X(tanh(sigmoid(x) * x));
  BOOST_TEST(is_cut(trial));
  const auto fused = trial.run();
  BOOST_TEST(fused.executable.kernel_count() == 1);
  if (dtype != DType::f16)
    BOOST_CHECK_NO_THROW(
        trial.compare(fused, trial.run({.fuse = false}), Trial::Agree::but_for_which_nan));
}

BOOST_AUTO_TEST_CASE(functions_side_by_side_share_a_loop) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {7, 1001}));
  OUTPUT_OF_X(tanh(x) * sigmoid(x));
  BOOST_TEST(!is_cut(trial));
}

BOOST_AUTO_TEST_CASE(a_chain_of_many_functions_stays_one_kernel) {
  Graph graph;
  Expr x = graph.input("x", DType::f32, {1 << 16});
  for (int step = 0; step < 50; ++step) x = tanh(x);
  graph.output("y", x);
  BOOST_TEST(compile(graph).kernel_count() == 1);
}

BOOST_AUTO_TEST_CASE(rows_of_five_or_six_registers_are_right) {
  for (const std::int64_t length : {17, 19, 22, 33, 37, 40, 41, 47, 65, 77, 80, 90}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {9, length}, Fill::special));
    const Twin y = trial.input(Random().array(DType::f32, {9, 1}));
    OUTPUT_OF_XY(tanh(x + y));
    BOOST_TEST(trial.failure() == "", "rows of " << length);
  }
}

BOOST_AUTO_TEST_CASE(rows_that_a_tile_merges_end_in_one_vector) {
  for (const std::int64_t columns : {53, 59, 62}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {9, 8, 64, columns}, Fill::special));
    OUTPUT_OF_X(softmax(x, 0));
    BOOST_TEST(trial.failure() == "", "rows of " << columns);
  }
}

BOOST_AUTO_TEST_CASE(cheap_arithmetic_on_a_stored_value_is_recomputed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {64, 200}));
  OUTPUT_OF_X(layer_norm(tanh(x), 1));
  const std::string fused = checked(trial, Stage::fused);
  // The tanh is stored, and each of the two later passes subtracts the mean from it.
  BOOST_TEST(fused.find("braze.tanh") == fused.rfind("braze.tanh"));
  BOOST_TEST(fused.find("braze.sub") != fused.rfind("braze.sub"));
}

BOOST_AUTO_TEST_CASE(tiles_of_whole_vectors_have_no_tail) {
  for (const std::int64_t extra : {0, 3}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {(1031 * 128) + extra}));
    OUTPUT_OF_X(tanh(x));
    const bool has_tail = contains(checked_for_8_lanes(trial, Stage::loops), "masked_tail");
    BOOST_TEST(has_tail == (extra > 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
