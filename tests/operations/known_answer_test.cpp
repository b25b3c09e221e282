// The rules in which compilers differ, with their answers written out. These hold the reference to
// account as well as braze, and show that a trial can fail.
#include <boost/test/unit_test.hpp>

#include "tests/support/outputs.h"

namespace braze::test {
namespace {

constexpr Real inf = reference::infinity;
constexpr Real nan = NAN;

struct Answers {
  Twin vector(DType dtype, const std::vector<Real>& numbers) {
    return trial.input(Array::of(dtype, {numbers.size()}, numbers));
  }

  // The reference must allow each answer, and little else; then braze is held to the reference.
  void expect(const Twin& value, const std::vector<Real>& answers,
              std::source_location where = std::source_location::current()) {
    const std::string line = "line " + std::to_string(where.line());
    const Array allowed = trial.output(line, value).array;
    BOOST_REQUIRE_EQUAL(allowed.elements().size(), answers.size());
    for (std::size_t i = 0; i < answers.size(); ++i) {
      const reference::Value& element = allowed.elements()[i];
      const Real answer = answers[i];
      BOOST_TEST_CONTEXT(line << ": the reference has " << to_string(element) << " for "
                              << answer) {
        BOOST_TEST(element.allows(answer));
        BOOST_TEST(element.nan == std::isnan(answer));
        BOOST_TEST(!(element.high - element.low > 1e-5L));
      }
    }
  }

  void teardown() const { BOOST_TEST(trial.failure() == ""); }

  Trial trial;
};

BOOST_FIXTURE_TEST_SUITE(known_answers, Answers)

BOOST_AUTO_TEST_CASE(integers_wrap_and_never_trap) {
  const Twin x = vector(DType::i8, {-128, -7, 7, 5, -1});
  const Twin y = vector(DType::i8, {-1, 2, -2, 0, 8});
  expect(OF_XY(x / y), {-128, -3, -3, 0, 0});
  expect(OF_XY(rem(x, y)), {0, -1, 1, 0, -1});
  expect(OF_XY(mod(x, y)), {0, 1, -1, 0, 7});
  expect(OF_XY(x + y), {127, -5, 5, 5, 7});
  expect(OF_XY(pow(x, y)), {0, 49, 0, 1, 1});
  expect(OF_XY(shift_left(x, y)), {0, -28, 0, 5, 0});
  expect(OF_XY(shift_right(x, y)), {-1, -2, 0, 5, -1});
  expect(OF_X(abs(x)), {-128, 7, 7, 5, 1});
}

BOOST_AUTO_TEST_CASE(casts_truncate_and_saturate) {
  const Twin x = vector(DType::f32, {nan, -inf, 300, -1.75, 2.5});
  expect(OF_X(cast(x, DType::u8)), {0, 0, 255, 0, 2});
  expect(OF_X(cast(x, DType::i64)), {0, -0x1p63L, 300, -1, 2});
  expect(OF_X(cast(x, DType::boolean)), {1, 1, 1, 1, 1});
  expect(OF_X(round(x)), {nan, -inf, 300, -2, 2});
}

BOOST_AUTO_TEST_CASE(casts_round_once) {
  // Through `f32`, each would first become a tie, and then round down.
  const Twin x = vector(DType::f64, {1 + 0x1p-11L + 0x1p-40L});
  const Twin y = vector(DType::i64, {0x1p40L + 0x1p32L + 1});
  expect(OF_X(cast(x, DType::f16)), {1 + 0x1p-10L});
  expect(both([](const auto& z) { return cast(z, DType::bf16); }, y), {0x1p40L + 0x1p33L});
}

BOOST_AUTO_TEST_CASE(halves_are_carried_in_f32_until_a_cast_or_an_output) {
  const Twin x = vector(DType::f16, {2048, 60000});
  expect(OF_X(x + 1 - x), {1, 1});
  expect(OF_X(x * 4 / 8), {1024, 30000});
  expect(OF_X(cast(x + 1, DType::f16) - x), {0, 0});
  const Twin y = OUTPUT_OF_X(x + 3);
  expect(OF_XY(y - x), {4, 0});
}

BOOST_AUTO_TEST_CASE(no_rewrite_changes_a_value) {
  const Twin x = vector(DType::f32, {inf, nan, -0.0L, 5, 0x1p-149L});
  expect(OF_X(x * 0), {nan, nan, -0.0L, 0, 0});
  expect(OF_X(x - x), {nan, nan, 0, 0, 0});
  expect(OF_X(x + 0), {inf, nan, 0, 5, 0x1p-149L});
  expect(OF_X(x / 3), {inf, nan, -0.0L, 5.0F / 3, 0});
}

BOOST_AUTO_TEST_CASE(nan_propagates_and_wins) {
  const Twin x = vector(DType::f32, {1, nan, 3, nan, 3, 3});
  expect(OF_X(relu(x)), {1, nan, 3, nan, 3, 3});
  expect(OF_X(clip(x, 5, 2)), {2, nan, 2, nan, 2, 2});
  expect(OF_X(max_pool(x, {.kernel = {2}})), {nan, nan, nan, nan, 3});
  expect(OF_X(max_pool_with_indices(x, {.kernel = {2}}).indices), {1, 1, 3, 3, 4});
  expect(OF_X(reduce_min(x)), {nan});
  expect(OF_X(argmin(x)), {1});
  expect(OF_X(argmax(x, 0, {.last = true})), {3});
}

BOOST_AUTO_TEST_CASE(padding_follows_numpy) {
  const Twin x = vector(DType::i32, {1, 2, 3});
  expect(OF_X(pad(x, 5, 1, {.mode = PadMode::reflect})), {2, 1, 2, 3, 2, 1, 2, 3, 2});
  expect(OF_X(pad(x, 4, 1, {.mode = PadMode::symmetric})), {3, 3, 2, 1, 1, 2, 3, 3});
  expect(OF_X(pad(x, 4, 1, {.mode = PadMode::wrap})), {3, 1, 2, 3, 1, 2, 3, 1});
  expect(OF_X(pad(x, -1, 3, {.mode = PadMode::wrap})), {2, 3, 2, 3, 2});
}

BOOST_AUTO_TEST_CASE(padding_is_data_but_a_pools_own_is_not) {
  const Twin x = vector(DType::f32, {-4, -2, -6});
  expect(OF_X(pad(relu(x), 1, 0, {.value = -1})), {-1, 0, 0, 0});
  expect(OF_X(max_pool(pad(x, 1, 1), {.kernel = {2}})), {0, -2, -2, 0});
  expect(OF_X(max_pool(x, {.kernel = {2}, .padding = {1}})), {-4, -2, -2, -6});
  expect(OF_X(avg_pool(x, {.kernel = {2}, .padding = AutoPad::same_upper})), {-3, -4, -6});
  expect(OF_X(avg_pool(x, {.kernel = {2}, .padding = AutoPad::same_lower})), {-4, -3, -4});
}

BOOST_AUTO_TEST_CASE(ceil_mode_drops_a_window_of_padding_and_never_counts_its_overhang) {
  const Twin x = vector(DType::f32, {3, 3, 6, 2});
  PoolOptions options{
      .kernel = {3}, .strides = {2}, .padding = {1}, .ceil_mode = true, .count_include_pad = true};
  expect(OF_X(avg_pool(x * 0.75, options)), {1.5, 2.75, 0.75});
  options.strides = {5};
  expect(OF_X(avg_pool(x, options)), {2});
}

BOOST_AUTO_TEST_CASE(reductions_over_nothing) {
  const Twin x = vector(DType::f32, {});
  expect(OF_X(sum(x)), {0});
  expect(OF_X(product(x)), {1});
  expect(OF_X(mean(x)), {nan});
  expect(OF_X(reduce_max(x)), {-inf});
  expect(OF_X(reduce_min(cast(x, DType::i8))), {127});
}

BOOST_AUTO_TEST_CASE(rows_with_nothing_in_them) {
  const Twin x = vector(DType::f32, {-inf, -inf});
  expect(OF_X(softmax(x)), {nan, nan});
  expect(OF_X(logsumexp(x)), {-inf});
  expect(OF_X(softmax(x, 0, {.mask = is_nan(x)})), {0, 0});
  expect(OF_X(mean(x, 0, {.mask = is_nan(x)})), {0});
  expect(OF_X(lp_normalize(exp(x))), {0, 0});
}

BOOST_AUTO_TEST_CASE(one_output_of_a_pytorch_resize_is_the_first_input_at_any_scale) {
  const Twin x = vector(DType::f32, {1, 2, 4});
  ResizeOptions options{.mode = Interpolation::linear, .scales = {0.5}};
  expect(OF_X(resize(x, {1}, options)), {1.5});
  options.coordinates = ResizeCoordinates::pytorch_half_pixel;
  expect(OF_X(resize(x, {1}, options)), {1});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(trials)

BOOST_AUTO_TEST_CASE(notice_one_wrong_bit) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {100}));
  trial.output("y", {.expr = x.expr * (1.0F / 3), .array = x.array / 3});
  BOOST_TEST(trial.failure().starts_with("wrong result"));
}

BOOST_AUTO_TEST_CASE(notice_one_missing_term) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {5000}));
  trial.output("y", {.expr = sum(slice(x.expr, 0, 0, -1)), .array = sum(x.array)});
  BOOST_TEST(trial.failure().starts_with("wrong result"));
}

BOOST_AUTO_TEST_CASE(notice_a_stray_write) {
  const auto shifted = [](const reference::Coordinates& at) {
    return reference::Coordinates{at[0] + 1};
  };
  Trial trial;
  const Twin x = trial.input(Array::of(DType::u8, {2}, {7, 7}));
  trial.output("y", {.expr = x.expr, .array = scatter(x.array, {2}, shifted)});
  BOOST_TEST(trial.failure().starts_with("stray write"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
