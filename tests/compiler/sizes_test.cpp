#include <llvm/Support/FormatVariadic.h>

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <random>

#include "compiler/formula_writer.h"

namespace braze::ir {
namespace {

using Point = std::array<std::int64_t, 2>;

std::string text(const auto& printable) { return llvm::formatv("{0}", printable); }

/// A formula, with the same function in plain arithmetic.
struct Sample {
  Size size;
  std::function<std::int64_t(const Point&)> value;
};

Sample random_sample(std::mt19937& random, const compiler::SymbolTable& table, int depth) {
  const auto pick = [&](int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); };
  if (depth == 0) {
    const int id = pick(0, 2);
    const int k = pick(-4, 6);
    if (id == 2) return {k, [=](const Point&) { return k; }};
    return {table[id] + k, [=](const Point& p) { return p[id] + k; }};
  }
  const Sample left = random_sample(random, table, depth - 1);
  const Sample right = random_sample(random, table, pick(0, depth - 1));
  const auto a = left.value;
  const auto b = right.value;
  const Size divisor = max(right.size, 1);
  const auto d = [=](const Point& p) { return std::max<std::int64_t>(b(p), 1); };
  const auto rest = [=](const Point& p) { return ((a(p) % d(p)) + d(p)) % d(p); };
  switch (pick(0, 7)) {
  case 0: return {left.size - right.size, [=](const Point& p) { return a(p) - b(p); }};
  case 1: return {left.size * right.size, [=](const Point& p) { return a(p) * b(p); }};
  case 2: return {min(left.size, right.size), [=](const Point& p) { return std::min(a(p), b(p)); }};
  case 3: return {max(left.size, right.size), [=](const Point& p) { return std::max(a(p), b(p)); }};
  case 4: return {mod(left.size, divisor), rest};
  case 5:
    return {floor_div(left.size, divisor), [=](const Point& p) { return (a(p) - rest(p)) / d(p); }};
  case 6: return {floor_div(left.size * divisor, divisor), a};
  default: return {left.size + right.size, [=](const Point& p) { return a(p) + b(p); }};
  }
}

compiler::SymbolTable two_symbols() {
  compiler::SymbolTable table;
  table.add({"rows", 5});
  table.add({"columns", 3});
  return table;
}

void for_each_point(const auto& visit) {
  for (std::int64_t i = 0; i < 100; ++i) visit(Point{i / 10, i % 10});
}

BOOST_AUTO_TEST_SUITE(sizes)

BOOST_AUTO_TEST_CASE(a_formula_has_its_value_when_substituted_and_when_a_call_evaluates_it) {
  std::mt19937 random(1);
  const compiler::SymbolTable table = two_symbols();
  for (int trial = 0; trial < 1000; ++trial) {
    const Sample sample = random_sample(random, table, 1 + (trial % 3));
    compiler::FormulaWriter writer(table);
    const runtime::Number number = writer.write(sample.size);
    const runtime::Formulas formulas = writer.finish();
    int wrong = sample.size.example() == sample.value({5, 3}) ? 0 : 1;
    for_each_point([&](const Point& p) {
      std::vector<std::int64_t> values = runtime::first_values(p);
      const bool is_right = !formulas.evaluate(values) && number.at(values) == sample.value(p) &&
                            sample.size.substitute({p[0], p[1]}).is(sample.value(p));
      wrong += is_right ? 0 : 1;
    });
    BOOST_TEST_REQUIRE(wrong == 0, text(sample.size));
  }
}

BOOST_AUTO_TEST_CASE(conditions_hold_just_where_every_comparison_has_the_same_answer) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    compiler::SymbolTable table = two_symbols();
    std::vector<std::function<bool(const Point&)>> answers;
    const Conditions::Recording recording(&table.conditions);
    for (int count = 0; count <= trial % 5; ++count) {
      const Sample a = random_sample(random, table, count % 3);
      const Sample b = random_sample(random, table, trial % 2);
      if (random() % 3 == 0) {
        answers.emplace_back([=, was = a.size == b.size](const Point& p) {
          return (a.value(p) == b.value(p)) == was;
        });
      } else {
        answers.emplace_back([=, was = a.size < b.size](const Point& p) {
          return (a.value(p) < b.value(p)) == was;
        });
      }
    }
    const runtime::Formulas formulas = compiler::FormulaWriter(table).finish();
    int wrong = 0;
    for_each_point([&](const Point& p) {
      std::vector<std::int64_t> values = runtime::first_values(p);
      const bool is_same =
          std::ranges::all_of(answers, [&](const auto& answer) { return answer(p); });
      wrong += formulas.evaluate(values).has_value() == is_same ? 1 : 0;
    });
    BOOST_TEST_REQUIRE(wrong == 0, "in trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(equal_polynomials_are_written_alike) {
  const compiler::SymbolTable table = two_symbols();
  const Size a = table[0];
  const Size b = table[1];
  BOOST_TEST(same((a + b) * (a - b), (a * a) - (b * b)));
  BOOST_TEST(same(floor_div((a * b * 6) + 2, 3), 2 * a * b));
  BOOST_TEST(always_divides(a, (a * b) + a));
  BOOST_TEST(!always_divides(5, a));
}

BOOST_AUTO_TEST_CASE(only_the_tightest_bounds_are_kept) {
  compiler::SymbolTable table = two_symbols();
  const Conditions::Recording recording(&table.conditions);
  BOOST_TEST((table[0] < 100 && 2 * table[0] <= 17 && table[0] != 50));
  BOOST_TEST(!assume_at_most(table[1], 2));
  const std::vector<Condition> conditions = table.conditions.list();
  BOOST_TEST_REQUIRE(conditions.size() == 1U);
  BOOST_TEST(text(conditions.front()) == "s0 < 9");
}

BOOST_AUTO_TEST_CASE(what_holds_of_every_remainder_is_no_condition) {
  compiler::SymbolTable table = two_symbols();
  const Conditions::Recording recording(&table.conditions);
  const Size half = floor_div(table[0], 2);
  const Size tile = ir::opaque(0, 7);
  BOOST_TEST((2 * half <= table[0] && 2 * tile * floor_div(half, tile) > table[0] - 14));
  BOOST_TEST(table.conditions.list().empty());
  const Size next = ir::opaque(1, table[1] + 1);
  BOOST_TEST(
      (table[1] >= 0 && floor_div(table[1], next) == 0 && mod(max(32 * table[1], 0), 16) == 0));
  BOOST_TEST(table.conditions.list().size() == 1U);
  BOOST_TEST((2 * tile * floor_div(half, tile) > table[0] - 13));
  BOOST_TEST(table.conditions.list().size() == 2U);
}

BOOST_AUTO_TEST_CASE(an_overflow_is_a_failure) {
  const compiler::SymbolTable table = two_symbols();
  compiler::FormulaWriter writer(table);
  writer.write(table[0] * table[1]);
  std::vector<std::int64_t> values = runtime::first_values(Point{1LL << 40, 1LL << 40});
  BOOST_TEST(writer.finish().evaluate(values).has_value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::ir
