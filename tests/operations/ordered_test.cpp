// Sorts, running values and updates at sizes that the property test does not reach, and in place.
#include "tests/operations/operands.h"

namespace braze::test {
namespace {

constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();
using reference::infinity;

BOOST_FIXTURE_TEST_SUITE(ordered, Operands)

BOOST_DATA_TEST_CASE(every_type_is_ordered_stably, devices(), device) {
  for (const DType dtype : all_types) {
    const Twin x = trial.input(random.array(dtype, {2, 300}, Fill::special));
    output(OF_X(sort(x)));
    output(OF_X(argsort(x, -1, SortOrder::descending)));
  }
  check(device);
}

BOOST_DATA_TEST_CASE(nan_is_largest_and_zeros_are_equal, devices(), device) {
  const Twin x = trial.input(Array::of(DType::f32, {6}, {0.0L, nan, -0.0L, infinity, -nan, 0.0L}));
  output({argsort(x.expr), Array::of(DType::i64, {6}, {0, 2, 5, 3, 1, 4})});
  output({top_k(x.expr, 5).indices, Array::of(DType::i64, {5}, {1, 4, 3, 0, 2})});
  check(device);
}

BOOST_DATA_TEST_CASE(short_rows_and_the_first_few_are_ordered_without_a_sort, devices(), device) {
  for (const DType dtype : {DType::f32, DType::i64, DType::boolean}) {
    const Twin x = trial.input(random.array(dtype, {3, 64}, Fill::special));
    output(OF_X(argsort(slice(x, 1, 0, 32))));
    output(OF_X(top_k(x, 2, 0).indices));
    output(OF_X(top_k(x, 8).indices));
    output(OF_X(top_k(flatten(x), 3, 0, SortOrder::ascending).values));
  }
  check(device);
  BOOST_TEST(!testing::contains(dump(trial.graph(), Stage::lowered), "braze.sort"));
}

BOOST_DATA_TEST_CASE(the_last_key_of_a_type_is_found_once_in_each_place, devices(), device) {
  std::vector<Real> values(600, UINT32_MAX);
  values[20] = 7;
  const Expr x = trial.input(Array::of(DType::u32, {600}, values)).expr;
  for (const Expr& row : {x, slice(x, 0, 0, 100), slice(x, 0, 0, 21)}) {
    output({top_k(row, 4, 0, SortOrder::ascending).indices,
            Array::of(DType::i64, {4}, {20, 0, 1, 2})});
  }
  check(device);
}

BOOST_AUTO_TEST_CASE(a_row_may_end_anywhere_in_a_vector_of_keys) {
  const Function order = jit([](const Expr& x) { return argsort(x); }, {.dynamic_axes = {{0, 1}}});
  const Tensor keys = jit([](const Expr& x) { return round(x * 20); })(noise({2, 300}));
  for (std::int64_t length = 1; length <= 300; length += length < 70 ? 1 : 13) {
    const View rows = keys.view().slice(1, 0, length);
    std::vector<std::int64_t> expected;
    for (const std::int64_t row : {0, 1}) {
      std::vector<std::int64_t> positions = testing::counting<std::int64_t>(length);
      std::ranges::stable_sort(positions, {},
                               [&](std::int64_t i) { return keys.at({row, i}).as<float>(); });
      expected.insert(expected.end(), positions.begin(), positions.end());
    }
    BOOST_TEST(testing::elements_of<std::int64_t>(order(rows)) == expected, length);
  }
}

BOOST_AUTO_TEST_CASE(long_rows_are_ordered) {
  for (const Fill fill : {Fill::coarse, Fill::special}) {
    const Twin x = trial.input(random.array(DType::f32, {70'001}, fill));
    output(OF_X(argsort(x)));
    output(OF_X(top_k(x, 5).indices));
    output(OF_X(top_k(x, 50).indices));
    output(OF_X(top_k(x, 9000, 0, SortOrder::ascending).values));
  }
  check();
}

BOOST_DATA_TEST_CASE(columns_are_scanned_side_by_side, devices(), device) {
  for (const std::int64_t columns : {3, 8, 43, 203}) {
    const Twin x = trial.input(random.array(DType::f32, {2, 50, columns}, Fill::coarse));
    output(OF_X(cumsum(x, 1)));
    output(OF_X(cumsum(abs(x), 1)));
    output(OF_X(cumsum(abs(x), 0)));
    output(OF_X(permute(cumsum(x, 1, {.exclusive = true}), {2, 0, 1})));
    output(OF_X(cumsum(permute(x, {0, 2, 1}), 2)));
  }
  check(device);
}

BOOST_DATA_TEST_CASE(a_later_infinity_reaches_no_earlier_sum, devices(), device) {
  const Twin x = trial.input(Array::of(DType::f32, {4}, {1, 2, infinity, -infinity}));
  output({cumsum(x.expr), Array::of(DType::f32, {4}, {1, 3, infinity, nan})});
  output({cumsum(x.expr, 0, {.exclusive = true}), Array::of(DType::f32, {4}, {0, 1, 3, infinity})});
  check(device);
}

BOOST_DATA_TEST_CASE(the_last_of_repeated_indices_wins, devices(), device) {
  const Twin x = input({3, 200}, DType::f16);
  const Twin y = input({5000, 200}, DType::f16);
  std::vector<Real> rows(5000);
  for (Real& row : rows) row = random.below(2);
  const Twin at = trial.input(Array::of(DType::i32, {5000, 1}, rows));
  output(both([](const auto&... operands) { return scatter_nd(operands...); }, x, at, y));
  check(device);
}

BOOST_DATA_TEST_CASE(an_update_in_place_is_not_seen_by_other_readers, devices(), device) {
  const Twin x = input({6, 40});
  const Twin y = trial.input(Array::of(DType::i64, {}, {2}));
  trial.output("updated", OF_XY(update_slice(x, 0, y, slice(x, 0, 1, 4) * 2)), {.buffer = 0});
  output(OF_X(reduce_max(x, 0)));
  check(device);
}

BOOST_AUTO_TEST_CASE(an_update_in_place_touches_only_what_changes) {
  // All but the first row of the cache lies in the guard page.
  const GuardedBuffer memory(64 * sizeof(float), End::high);
  const MutableView cache(memory.bytes().data(), DType::f32, Layout::dense({16, 64}));
  const Function append = jit(
      [](const Expr& x, const Expr& at, const Expr& row) { return update_slice(x, 0, at, row); });
  const std::vector<float> row = testing::counting<float>(64);
  append.run({cache, 0, View(row, {1, 64})}, {cache});
  BOOST_TEST(cache.at({0, 63}).as<float>() == 63);

  const MutableView pages = cache.reshape({4, 4, 64});
  const Function put = jit(
      [](const Expr& x, const Expr& at, const Expr& values) { return scatter_nd(x, at, -values); });
  const std::vector<int> page_and_slot = {0, 0};
  put.run({pages, View(page_and_slot, {1, 2}), View(row, {1, 64})}, {pages});
  BOOST_TEST(cache.at({0, 63}).as<float>() == -63);
}

BOOST_AUTO_TEST_CASE(indices_out_of_range_are_refused) {
  const std::vector<float> four(4);
  const View x(four, {4});
  const Function put = jit(
      [](const Expr& y, const Expr& at) { return scatter_elements(y, reshape(at, {1}), 1, 0); });
  const Function replace =
      jit([](const Expr& y, const Expr& at) { return update_slice(y, 0, at, slice(y, 0, 0, 2)); });
  CHECK_ELEMENTS(put(x, std::int64_t{-4}), 1, 0, 0, 0);
  for (const std::int64_t at : {std::int64_t{4}, std::int64_t{-5}, INT64_MAX, INT64_MIN}) {
    BOOST_CHECK_THROW(put(x, at), RuntimeError);
    BOOST_CHECK_THROW(replace(x, at), RuntimeError);
  }
  BOOST_CHECK_THROW(replace(x, 3), RuntimeError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
