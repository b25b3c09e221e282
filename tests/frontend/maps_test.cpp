// What braze proves about positions, against counting them one by one.

#include <braze/braze.h>

#include <cmath>
#include <random>
#include <set>

#include "tests/runtime/checks.h"

using namespace braze;

namespace {

bool is_accepted(const auto& build) {
  try {
    build();
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

bool can_scatter(const Shape& shape, int rank, const IndexMap& map) {
  return is_accepted([&] { scatter(Graph().iota(shape, 0), std::vector(rank, 10), map); });
}

/// A coordinate as a symbol, and as its value at every position of a shape.
struct Coordinate {
  Index symbol;
  std::vector<std::int64_t> values;
};

class RandomMaps {
 public:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  Coordinate expression(const std::vector<Coordinate>& axes, int depth) {
    if (depth == 0) return axes[random_() % axes.size()];
    const Coordinate a = expression(axes, between(0, depth - 1));
    const Coordinate b = expression(axes, between(0, depth - 1));
    const std::int64_t k = between(1, 6) * (between(0, 4) == 0 ? -1 : 1);
    const auto over = [k](std::int64_t x) {
      return std::llround(std::floor(static_cast<double>(x) / static_cast<double>(k)));
    };
    const auto result = [&](const Index& symbol, const auto& f) {
      Coordinate c{symbol, a.values};
      std::ranges::transform(a.values, b.values, c.values.begin(), f);
      return c;
    };
    switch (between(0, 7)) {
    case 0: return result(a.symbol / k, [&](auto x, auto) { return over(x); });
    case 1:
    case 2: return result(a.symbol % k, [&](auto x, auto) { return x - (over(x) * k); });
    case 3: return result(abs(a.symbol - k), [&](auto x, auto) { return std::abs(x - k); });
    case 4:
      return result(minimum(a.symbol, b.symbol), [](auto x, auto y) { return std::min(x, y); });
    default: return result(a.symbol * k + b.symbol, [&](auto x, auto y) { return (x * k) + y; });
    }
  }

 private:
  std::mt19937 random_{1};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(maps)

BOOST_AUTO_TEST_CASE(common_layouts_can_be_written_through) {
  using I = const Index&;
  BOOST_TEST(can_scatter({5, 7}, 2, [](I y, I x) { return Indices{6 - x, 2 * y + 1}; }));
  BOOST_TEST(can_scatter({5, 7}, 1, [](I y, I x) { return Indices{y * 7 - x}; }));
  BOOST_TEST(can_scatter({5, 7}, 2, [](I y, I x) { return Indices{y + x, y - x}; }));
  BOOST_TEST(can_scatter({5, 7}, 2, [](I y, I x) { return Indices{y, (x + y * 3) % 7}; }));
  BOOST_TEST(can_scatter({5, 7}, 2, [](I y, I x) { return Indices{y, x + abs(y - 2)}; }));
  BOOST_TEST(can_scatter({7}, 1, [](I x) { return Indices{x * 3 % 7}; }));
  BOOST_TEST(can_scatter({500}, 3, [](I x) { return Indices{x / 64, x / 8 % 8, x % 8}; }));
  BOOST_TEST(can_scatter({500}, 3, [](I x) { return Indices{x / 64, x % 64 / 8, x % 8}; }));
  BOOST_TEST(can_scatter({500}, 2, [](I x) { return Indices{x / 3, x - x / 3 * 3}; }));
  BOOST_TEST(
      can_scatter({5, 7}, 2, [](I y, I x) { return Indices{(y * 7 + x) / 4, (y * 7 + x) % 4}; }));
  BOOST_TEST(
      can_scatter({6, 8}, 3, [](I y, I x) { return Indices{y % 2 * 2 + x % 2, y / 2, x / 2}; }));
  BOOST_TEST(can_scatter({70, 90}, 1, [](I y, I x) {
    return Indices{(y / 32 * 3 + x / 32) * 1024 + y % 32 * 32 + x % 32};
  }));
  BOOST_TEST(can_scatter({1, 4}, 1, [](I /*y*/, I x) { return Indices{x}; }));
}

BOOST_AUTO_TEST_CASE(no_accepted_map_writes_a_place_twice) {
  RandomMaps random;
  Graph graph;
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Shape shape = {random.between(1, 6), random.between(2, 9)};
    const int rank = random.between(1, 3);
    std::vector<std::vector<std::int64_t>> places(shape.elements());
    const auto map = [&](const Index& y, const Index& x) {
      std::vector<Coordinate> axes = {{y}, {x}};
      testing::for_each_coordinate(shape, [&](const PerAxis& at) {
        for (const int axis : {0, 1}) axes[axis].values.push_back(at[axis]);
      });
      // Coordinates that share a part are what the deductions work on.
      axes.push_back(random.expression(axes, 2));
      Indices result;
      for (int axis = 0; axis < rank; ++axis) {
        const Coordinate c = random.expression(axes, random.between(0, 3));
        result.push_back(c.symbol);
        for (std::size_t i = 0; i < places.size(); ++i) places[i].push_back(c.values[i]);
      }
      return result;
    };
    if (is_accepted([&] { scatter(graph.iota(shape, 0), std::vector(rank, 10), map); })) {
      ++accepted;
      BOOST_TEST_REQUIRE(std::set(places.begin(), places.end()).size() == places.size(),
                         "trial " << trial);
    }
  }
  BOOST_TEST(accepted > 2000);
}

BOOST_AUTO_TEST_CASE(a_pool_is_refused_just_when_a_window_is_empty) {
  RandomMaps random;
  Graph graph;
  for (int trial = 0; trial < 20'000; ++trial) {
    const int n = random.between(0, 5);
    const int kernel = random.between(1, 4);
    const int stride = random.between(1, 7);
    const int dilation = random.between(1, 7);
    const int begin = random.between(0, 12);
    const int end = random.between(0, 12);
    const int room = n + begin + end - (dilation * (kernel - 1)) - 1;
    if (room < 0) continue;
    bool all_hold_data = true;
    for (int start = -begin; start <= room - begin; start += stride) {
      bool holds_data = false;
      for (int k = 0; k < kernel; ++k) {
        holds_data = holds_data || (start + (k * dilation) >= 0 && start + (k * dilation) < n);
      }
      all_hold_data = all_hold_data && holds_data;
    }
    const PoolOptions options = {kernel, stride, dilation, {{begin}, {end}}};
    BOOST_TEST_REQUIRE(is_accepted([&] { max_pool(graph.iota({n}, 0), options); }) == all_hold_data,
                       "trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(a_map_reads_and_writes_at_the_highest_rank) {
  const Shape shape(std::vector(max_rank, 2));
  const auto reversed = [](const Indices& at) { return Indices(at.rbegin(), at.rend()); };
  Graph graph;
  const Expr numbers = reshape(graph.iota({shape.elements()}, 0), shape);
  graph.output("read", reindex(numbers, shape, reversed));
  graph.output("written", scatter(numbers, shape, reversed));
  std::vector<std::int64_t> expected(shape.elements());
  for (std::int64_t i = 0; i < shape.elements(); ++i) {
    for (int bit = 0; bit < max_rank; ++bit) expected[i] = (2 * expected[i]) + ((i >> bit) & 1);
  }
  for (const Tensor& result : compile(graph).call({}))
    BOOST_TEST(std::ranges::equal(result.values<std::int64_t>(), expected));
}

BOOST_AUTO_TEST_CASE(a_slice_that_leaves_its_axis_says_which_starts_would_do) {
  const Function slice =
      jit([](const Expr& x, const Expr& start) { return dynamic_slice(x, 0, start, 3); });
  const Tensor x(DType::f32, {8});
  BOOST_TEST(testing::contains(testing::message_of<RuntimeError>([&] { slice(x, 6); }),
                               "expected a start of 0 to 5, or -8 to -3"));
  for (const int start : {0, 5, -8, -3}) BOOST_CHECK_NO_THROW(slice(x, start));
}

BOOST_AUTO_TEST_SUITE_END()
