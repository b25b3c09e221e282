// What an export relies on to have a plan and enough memory at each size.

#include "compiler/export/cover.h"

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>

#include "compiler/tape.h"

namespace braze::compiler {
namespace {

using runtime::Interval;
using runtime::Operation;

BOOST_AUTO_TEST_SUITE(cover)

BOOST_AUTO_TEST_CASE(an_interval_holds_the_result_at_each_of_its_points) {
  std::minstd_rand engine;
  const auto interval = [&] {
    const std::int64_t least = static_cast<std::int64_t>(engine() % 31) - 12;
    return Interval{least, least + static_cast<std::int64_t>(engine() % 3 * (engine() % 5))};
  };
  int wrong = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const runtime::Step step{
        static_cast<Operation>(trial % (1 + static_cast<int>(Operation::at_least)))};
    const Interval a = interval();
    const Interval b = interval();
    Interval bounds;
    const bool is_sure = apply(step.operation, a, b, bounds);
    for (std::int64_t x = a.least; x <= a.most; ++x) {
      for (std::int64_t y = b.least; y <= b.most; ++y) {
        std::int64_t result = 0;
        const bool succeeds = apply(step.operation, x, y, result);
        wrong += is_sure && !(succeeds && (step.is_test() || bounds.contains(result)));
        wrong += a.is_point() && b.is_point() &&
                 (succeeds != is_sure || (is_sure && !bounds.is_point()));
      }
    }
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(each_size_is_visited_once_with_a_region_that_holds_there) {
  const auto class_of = [](std::int64_t x, std::int64_t y) {
    return std::tuple(x % 3, x * y < 500, y >= 17);
  };
  std::vector<Point> examples;
  const auto make_region = [&](const Point& point) {
    examples.push_back(point);
    const auto [remainder, is_small, is_wide] = class_of(point[0], point[1]);
    Tape tape(3);
    tape.test(Operation::equal, tape.compute(Operation::mod, Tape::symbol(0), 3), remainder);
    tape.test(is_small ? Operation::less : Operation::at_least,
              tape.multiply(Tape::symbol(0), Tape::symbol(1)), 500);
    tape.test(is_wide ? Operation::at_least : Operation::less, Tape::symbol(1), 17);
    return Region{tape.steps()};
  };
  std::map<Point, int> visits;
  Cover(make_region, [&](const Box& box, std::size_t region) {
    for (std::int64_t x = box[0].least; x <= box[0].most; ++x) {
      for (std::int64_t y = box[1].least; y <= box[1].most; ++y)
        visits[{x, y}] +=
            class_of(x, y) == class_of(examples[region][0], examples[region][1]) ? 1 : 2;
    }
  }).extend_over({{0, 59}, {1, 40}});
  BOOST_TEST(examples.size() == 12);
  BOOST_TEST(visits.size() == 60 * 40);
  BOOST_TEST(std::ranges::all_of(visits, [](const auto& entry) { return entry.second == 1; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::compiler
