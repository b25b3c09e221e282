// Long scans, sorts and updates are shared among blocks, and give the reference's results.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/gpu/scheduling.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

namespace data = boost::unit_test::data;

struct Ordered : Scheduling {
  Twin indices(const Shape& shape, std::int64_t low, std::int64_t high) {
    std::vector<Real> values(shape.elements());
    for (Real& value : values) value = static_cast<Real>(random.between(low, high));
    return trial.input(Array::of(DType::i64, shape, values));
  }
  /// Updates are in order on every target, so no bit may differ from the CPU's.
  void run_beside_the_cpu() {
    run();
    trial.compare(trial.run(), trial.run({.device = Device::cuda_emulator}),
                  Trial::Agree::but_for_which_nan);
  }
  bool has(const std::string& schedule) const {
    const Executable executable = trial.run({.device = Device::cuda_emulator}).executable;
    return executable.dump(Stage::loops).find('"' + schedule + '"') != std::string::npos;
  }
};

auto combiners() { return data::make({0, 1, 2, 3, 4}); }

BOOST_FIXTURE_TEST_SUITE(ordered, Ordered)

BOOST_DATA_TEST_CASE(a_scan_of_any_length_is_right,
                     data::make({64, 65, 1000, 4097}) *
                         data::make({DType::f32, DType::f64, DType::i32}),
                     length, dtype) {
  const Twin x = input({2, length}, dtype);
  OUTPUT_OF_X(cumsum(x, 1, {.exclusive = length % 2 == 0, .reverse = length == 1000}));
  run();
}

BOOST_DATA_TEST_CASE(a_scan_reads_and_writes_whole_sectors,
                     data::make({32, 1024, 1 << 20}) * data::make({0, 1}), length, axis) {
  const std::int64_t rows = (1 << 20) / length;
  const Shape shape = axis == 0 ? Shape{length, rows} : Shape{rows, length};
  // The reference's time grows with the square of the length. Sums of small integers are exact.
  std::vector<Real> terms(1 << 20);
  for (Real& term : terms) term = static_cast<Real>(random.between(-9, 9));
  std::vector<Real> sums = terms;
  const std::int64_t step = axis == 0 ? rows : 1;
  for (std::int64_t i = 0; i < std::ssize(sums); ++i)
    sums[i] += i / step % length > 0 ? sums[i - step] : 0;
  const Twin x = trial.input(Array::of(DType::f32, shape, terms));
  trial.output("y", {cumsum(x.expr, axis), Array::of(DType::f32, shape, sums)});
  run();
  // The terms are read twice, and so are the totals of their blocks.
  BOOST_TEST(excess() < 1.8);
}

BOOST_AUTO_TEST_CASE(an_infinity_reaches_only_later_sums) {
  std::vector<Real> terms(3000, 1);
  std::vector<Real> sums(3000, std::numeric_limits<Real>::infinity());
  terms[2090] = sums.back();
  std::iota(sums.begin(), sums.begin() + 2090, 1);
  const Twin x = trial.input(Array::of(DType::f32, {3000}, terms));
  trial.output("y", {cumsum(x.expr), Array::of(DType::f32, {3000}, sums)});
  run();
}

BOOST_AUTO_TEST_CASE(a_running_product_stays_zero_where_a_block_would_overflow) {
  std::vector<Real> factors(200, 1e30);
  factors.front() = 0;
  const Twin x = trial.input(Array::of(DType::f32, {200}, factors));
  trial.output("y", {cumprod(x.expr), Array::of(DType::f32, {200}, std::vector<Real>(200))});
  run();
}

BOOST_DATA_TEST_CASE(a_sort_of_any_length_is_stable,
                     data::make({1, 2, 29, 33, 2048, 2049, 4096, 9001}) *
                         data::make({DType::f32, DType::u8}),
                     length, dtype) {
  const Twin x = input({2, length}, dtype);
  OUTPUT_OF_X(argsort(x));
  run();
  BOOST_TEST(has("merge_by_rank") == (length > 32));
}

BOOST_AUTO_TEST_CASE(the_greatest_of_a_long_row_are_found) {
  const Twin x = input({2, 20000});
  OUTPUT_OF_X(top_k(x, 100).indices);
  run();
}

BOOST_DATA_TEST_CASE(rows_that_meet_keep_their_order, combiners(), combiner) {
  const UpdateOptions options{.combine = static_cast<CombineMode>(combiner),
                              .drop_out_of_range = true};
  trial.output("y", both([&](const auto&... operands) { return scatter_nd(operands..., options); },
                         input({30, 20, 5}), indices({50, 50, 2}, -25, 25), input({50, 50, 5})));
  run_beside_the_cpu();
  BOOST_TEST(has("runs"));
}

BOOST_DATA_TEST_CASE(elements_that_meet_keep_their_order, combiners() * data::make({0, 1, 2}),
                     combiner, axis) {
  const UpdateOptions options{.combine = static_cast<CombineMode>(combiner)};
  PerAxis shape{3, 3, 3};
  shape[axis] = 300;
  trial.output(
      "y",
      both([&](const auto&... operands) { return scatter_elements(operands..., axis, options); },
           input({9, 9, 9}), indices(shape, -9, 8), input(shape)));
  run_beside_the_cpu();
  BOOST_TEST(has("runs"));
}

BOOST_AUTO_TEST_CASE(a_sorted_update_still_reports_an_index_out_of_range) {
  const Function add = jit(
      [](const Expr& x, const Expr& at) {
        return scatter_elements(x, at, 1, 0, {.combine = CombineMode::add});
      },
      {.device = Device::cuda_emulator});
  std::vector<std::int64_t> at(500, 3);
  at[321] = 4;
  BOOST_CHECK_THROW(add(Tensor(DType::f32, {4}, Device::cuda_emulator),
                        Tensor::copy_of(View(at, {500}), Device::cuda_emulator)),
                    RuntimeError);
}

BOOST_AUTO_TEST_CASE(one_plan_serves_many_lengths_with_the_same_bits) {
  const auto build = [](const Expr& x) {
    const Expr at = cast(abs(x) * 9, DType::i64);
    return scatter_elements(cumsum(sort(x)), at, x, 0, {.combine = CombineMode::add});
  };
  const Function dynamic = jit(build, {.device = Device::cuda_emulator, .dynamic_axes = {{0, 0}}});
  const std::vector<std::int64_t> lengths = {5000, 4097, 6001, 2048, 100, 65, 64, 8192, 8193, 7000};
  for (const std::int64_t length : lengths) {
    std::vector<float> values(length);
    for (float& value : values) value = static_cast<float>(random.between(-3000, 3000)) / 999;
    const Tensor x = Tensor::copy_of(View(values, {length}), Device::cuda_emulator);
    const Tensor actual = Tensor::copy_of(dynamic(x), Device::cpu);
    const Tensor expected =
        Tensor::copy_of(jit(build, {.device = Device::cuda_emulator})(x), Device::cpu);
    BOOST_TEST(std::ranges::equal(actual.values<float>(), expected.values<float>()), length);
  }
  BOOST_TEST(std::cmp_less(dynamic.cache_stats().plans, lengths.size()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
