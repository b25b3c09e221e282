#include <mlir/AsmParser/AsmParser.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "ir/dialect/ops.h"
#include "ir/index/domain.h"

namespace braze::ir {
namespace {

const IndexExpr d0 = IndexExpr::variable(0);
const IndexExpr d1 = IndexExpr::variable(1);
constexpr std::array<std::int64_t, 3> shape = {4, 6, 9};
using Point = std::array<std::int64_t, 3>;

std::string text(const IndexExpr& e) { return llvm::formatv("{0}", e); }

/// An expression, with the same function in plain arithmetic.
struct Sample {
  IndexExpr e;
  std::function<std::int64_t(const Point&)> value;
};

Sample random_sample(std::mt19937& random, int depth) {
  const auto pick = [&](int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); };
  if (depth == 0) {
    const int axis = pick(0, 2);
    const int shift = pick(-4, 4);
    return {IndexExpr::variable(axis) + shift, [=](const Point& p) { return p[axis] + shift; }};
  }
  const Sample left = random_sample(random, depth - 1);
  const Sample right = random_sample(random, pick(0, depth - 1));
  const auto a = left.value;
  const auto b = right.value;
  const std::int64_t k = std::array{1, 2, 3, 4, 6, 9, 12, 54}[pick(0, 7)];
  const auto rest = [=](const Point& p) { return ((a(p) % k) + k) % k; };
  switch (pick(0, 8)) {
  case 0: return {left.e - right.e, [=](const Point& p) { return a(p) - b(p); }};
  case 1: return {min(left.e, right.e), [=](const Point& p) { return std::min(a(p), b(p)); }};
  case 2: return {max(left.e, k), [=](const Point& p) { return std::max(a(p), k); }};
  case 3: return {abs(left.e), [=](const Point& p) { return std::abs(a(p)); }};
  case 4: return {mod(left.e, k), rest};
  case 5: return {floor_div(left.e, k), [=](const Point& p) { return (a(p) - rest(p)) / k; }};
  case 6: return {floor_div(left.e, k) * k + mod(left.e, k), a};
  default: return {left.e * k + right.e, [=](const Point& p) { return (a(p) * k) + b(p); }};
  }
}

BOOST_AUTO_TEST_CASE(simplifying_keeps_every_value_and_ranges_hold_them) {
  std::mt19937 random(1);
  const Domain domain({shape[0], shape[1], shape[2]});
  for (int trial = 0; trial < 3000; ++trial) {
    const Sample sample = random_sample(random, 1 + (trial % 5));
    const IndexExpr simple = domain.simplify(sample.e);
    const Interval range = domain.range(simple);
    int wrong = 0;
    for (std::int64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
      const Point p = {i / 54, i / 9 % 6, i % 9};
      const std::int64_t value = sample.value(p);
      wrong +=
          static_cast<int>(sample.e.evaluate({p[0], p[1], p[2]}) != value ||
                           simple.example_at(p) != value || value < range.lo || value > range.hi);
    }
    BOOST_TEST_REQUIRE(wrong == 0, text(sample.e) << " became " << text(simple));
  }
}

BOOST_AUTO_TEST_CASE(printing_and_parsing_keep_an_expression) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<BrazeDialect>();
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    const IndexExpr e = random_sample(random, 4).e;
    const mlir::Attribute map = IndexMapAttr::get(&context, e);
    const std::string printed = llvm::formatv("{0}", map);
    BOOST_TEST_REQUIRE((mlir::parseAttribute(printed, &context) == map), printed);
  }
}

BOOST_AUTO_TEST_CASE(a_reshape_there_and_back_leaves_no_division) {
  using Shape = Extents;
  const auto reshape = [](const Shape& from, const Shape& to) {
    return Domain(to).simplify(delinearize(linearize(identity_coordinates(to.size()), to), from));
  };
  const std::vector<Shape> shapes = {{10080},      {96, 105},       {6, 35, 48}, {7, 9, 160},
                                     {48, 35, 6},  {2, 3, 4, 420},  {14, 8, 90}, {5, 7, 9, 32},
                                     {21, 20, 24}, {2, 2, 2, 1260}, {35, 288},   {10, 12, 14, 6}};
  for (const Shape& here : shapes) {
    for (const Shape& there : shapes) {
      const Coordinates both =
          Domain(here).simplify(compose(reshape(here, there), reshape(there, here)));
      for (const auto [axis, e] : llvm::enumerate(both)) {
        BOOST_TEST(text(e) == text(IndexExpr::variable(axis)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(ranges_and_facts_remove_clamps) {
  Domain domain({shape[0], shape[1], shape[2]});
  BOOST_TEST(text(domain.simplify(clamp(d0 * 2 - 1, 0, 7))) == "max(d0 * 2 - 1, 0)");
  BOOST_TEST(text(domain.simplify(max(d0 - d1, 0))) == "max(d0 - d1, 0)");
  domain.assume_non_negative(d0 - d1);
  BOOST_TEST(text(domain.simplify(max(d0 - d1, 0))) == "d0 - d1");
}

BOOST_AUTO_TEST_CASE(a_range_that_overflows_stays_unbounded) {
  const Domain domain({std::int64_t{1} << 46});
  const IndexExpr huge = floor_div(d0 * (std::int64_t{1} << 40) + 1, 1 << 30);
  BOOST_TEST(domain.range(huge).hi.is(Interval::limit));
}

}  // namespace
}  // namespace braze::ir
