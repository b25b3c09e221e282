// Products and convolutions with few columns fill their registers, and are right.
#include <boost/test/unit_test.hpp>

#include <regex>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(narrow_products)

BOOST_AUTO_TEST_CASE(a_panel_of_three_registers_spills_no_sum) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 64, 9, 12}));
  const Twin y = trial.constant(Random(2).array(DType::f32, {24, 64, 3, 3}));
  OUTPUT_OF_XY(conv(x, y, {}));
  const std::string code = checked_for_8_lanes(trial, Stage::assembly);
  BOOST_TEST(contains(code, "vfmadd231ps"));
  BOOST_TEST(!std::regex_search(code, std::regex(R"(\(%rsp\), %ymm\d+\n(.*\n){0,3}\s*vfmadd)")));
}

BOOST_AUTO_TEST_CASE(five_registers_of_columns_are_one_panel) {
  for (const std::int64_t terms : {9, 70}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {101, terms}));
    const Twin y = trial.constant(Random(2).array(DType::f32, {terms, 35}));
    OUTPUT_OF_XY(matmul(x, y));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::fused), "over [101, 1, 40]"));
  }
}

BOOST_AUTO_TEST_CASE(windows_in_the_lanes_take_a_row_of_taps_together) {
  for (const std::int64_t stride : {1, 2}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {1, 10, 6, 70}));
    const Twin y = trial.constant(Random(2).array(DType::f32, {2, 10, 2, 3}));
    OUTPUT_OF_XY(conv(x, y, {.strides = {stride, stride}}));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::fused), "over [2, 10, 3]"));
  }
}

BOOST_AUTO_TEST_CASE(a_few_dozen_rows_read_a_narrow_operand_where_it_lies) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 23, 70}));
  const Twin y = trial.input(Random(2).array(DType::f32, {2, 70, 37}));
  OUTPUT_OF_XY(matmul(x, y));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::fused), "a contraction reads it"));
}

BOOST_AUTO_TEST_CASE(only_the_last_panel_of_an_operand_has_a_border) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 130, 70}));
  const Twin y = trial.input(Random(2).array(DType::f32, {2, 70, 100}));
  OUTPUT_OF_XY(matmul(x, y));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::loops), "masked_tail"));
}

BOOST_AUTO_TEST_CASE(a_plane_of_joined_rows_is_stored_from_the_registers) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 10, 64, 37}));
  const Twin y = trial.constant(Random(2).array(DType::f32, {6, 10, 1, 1}));
  OUTPUT_OF_XY(conv(x, y));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(trial.run().executable.scratch_bytes() == 0);
}

BOOST_AUTO_TEST_CASE(a_few_terms_of_an_odd_number_of_columns_need_no_shuffles) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {500, 5}));
  const Twin y = trial.constant(Random(2).array(DType::f32, {5, 11}));
  OUTPUT_OF_XY(matmul(x, y));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::assembly), "vperm"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
