// Tests that need 9 GiB of memory, or a minute. They run only when asked for:
//
//   build/bin/test-functions --run_test=large --log_level=message
#include <braze/braze.h>

#include <boost/test/unit_test.hpp>

#include "tests/support/resident_memory.h"

namespace braze::testing {
namespace {

/// Its period is prime, so an offset that wraps at a power of two finds another value.
std::uint8_t pattern(std::int64_t position) { return position % 251; }

/// Whether each of `values` is what `expected` gives for its position.
bool is_everywhere(std::span<const std::uint8_t> values, const auto& expected) {
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != static_cast<std::uint8_t>(expected(i))) return false;
  }
  return true;
}

BOOST_AUTO_TEST_SUITE(large, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(resident_memory_levels_off_over_5000_distinct_graphs) {
  // An addend would become an argument, and then one kernel would serve every graph.
  const Function shift = jit([](const Expr& x, int amount) { return bitwise_xor(x, amount); });
  const Tensor x(DType::i32, {64});
  const std::uint64_t compiled_before = kernel_cache_stats().compilations;
  std::vector<double> resident;
  for (int amount = 1; amount <= 5000; ++amount) {
    BOOST_TEST_REQUIRE(shift(x, amount).at({63}).as<int>() == amount);
    if (amount % 1000 != 0) continue;
    resident.push_back(test::resident_mebibytes());
    BOOST_TEST_MESSAGE(amount << " graphs: " << resident.back() << " MiB");
  }
  BOOST_TEST(kernel_cache_stats().compilations == compiled_before + 5000);
  BOOST_TEST(resident[4] < resident[1] * 1.02);
}

BOOST_AUTO_TEST_CASE(more_than_2_to_the_32_elements) {
  constexpr std::int64_t rows = 65'539;
  constexpr std::int64_t columns = 65'537;
  constexpr std::int64_t count = rows * columns;
  Tensor matrix = Tensor::uninitialized(DType::u8, Layout::dense({rows, columns}));
  const std::span values = matrix.values<std::uint8_t>();
  std::vector<std::int64_t> row_sums(rows);
  std::vector<std::int64_t> column_sums(columns);
  std::int64_t total = 0;
  for (std::int64_t i = 0, row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column, ++i) {
      values[i] = pattern(i);
      row_sums[row] += values[i];
      column_sums[column] += values[i];
    }
    total += row_sums[row];
  }
  const View flat = matrix.view().reshape({count});

  {
    const Tensor y = jit([](const Expr& x) { return x * 3 + 1; })(matrix);
    BOOST_TEST(is_everywhere(y.values<std::uint8_t>(), [](auto i) { return pattern(i) * 3 + 1; }));
  }
  {
    const Tensor y =
        jit([](const Expr& x) { return pad(x, {5}, {9}, {.mode = PadMode::reflect}); })(flat);
    BOOST_TEST(is_everywhere(y.values<std::uint8_t>(), [](std::int64_t i) {
      return pattern(i - 5 < count ? std::abs(i - 5) : (2 * (count - 1)) - (i - 5));
    }));
  }
  {
    const Tensor y = jit([](const Expr& x) { return pad(x + 1, {1, 2}, {3, 4}); })(matrix);
    BOOST_TEST(is_everywhere(y.values<std::uint8_t>(), [](std::int64_t i) {
      const std::int64_t row = (i / (columns + 6)) - 1;
      const std::int64_t column = (i % (columns + 6)) - 2;
      const bool inside = row >= 0 && row < rows && column >= 0 && column < columns;
      return inside ? pattern((row * columns) + column) + 1 : 0;
    }));
  }

  const Function sums = jit([](const Expr& x, int axis) { return sum(cast(x, DType::i64), axis); });
  const Tensor by_row = sums(matrix, 1);
  const Tensor by_column = sums(matrix, 0);
  BOOST_TEST(std::ranges::equal(by_row.values<std::int64_t>(), row_sums));
  BOOST_TEST(std::ranges::equal(by_column.values<std::int64_t>(), column_sums));
  BOOST_TEST(sums(flat, 0).at({}).as<std::int64_t>() == total);
  values[count - 7] = 255;
  const Tensor position = jit([](const Expr& x) { return argmax(x, 0); })(flat);
  BOOST_TEST(position.at({}).as<std::int64_t>() == count - 7);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
