#include "runtime/exec/formulas.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace braze::runtime {
namespace {

using Operation = Formulas::Operation;

/// Returns false if the step is a test that fails, or if it overflows.
bool run(const Formulas::Step& step, const std::int64_t* values, std::int64_t& result) {
  std::int64_t a = 0;
  std::int64_t b = 0;
  if (__builtin_add_overflow(step.lhs.constant, values[step.lhs.slot], &a) ||
      __builtin_add_overflow(step.rhs.constant, values[step.rhs.slot], &b)) {
    return false;
  }
  // A divisor of 0 occurs only in the index of a tensor that has no elements.
  const std::int64_t divisor = std::max<std::int64_t>(b, 1);
  switch (step.operation) {
  case Operation::add: return !__builtin_add_overflow(a, b, &result);
  case Operation::multiply: return !__builtin_mul_overflow(a, b, &result);
  case Operation::floor_div: result = (a / divisor) - (a % divisor < 0 ? 1 : 0); break;
  case Operation::mod: result = (a % divisor) + (a % divisor < 0 ? divisor : 0); break;
  case Operation::min: result = std::min(a, b); break;
  case Operation::max: result = std::max(a, b); break;
  case Operation::gcd:
    if (std::min(a, b) == INT64_MIN) return false;
    result = std::gcd(a, b);
    break;
  case Operation::equal: return a == b;
  case Operation::not_equal: return a != b;
  case Operation::less: return a < b;
  case Operation::at_least: return a >= b;
  }
  return true;
}

/// Returns how many of the steps succeed.
std::size_t run(std::span<const Formulas::Step> steps, std::int64_t* values, std::size_t first) {
  std::size_t done = 0;
  while (done < steps.size() && run(steps[done], values, values[first + done])) ++done;
  return done;
}

}  // namespace

std::int64_t Estimate::at(Values values) const {
  constexpr double most = 0x1p62;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
  return static_cast<std::int64_t>(
      std::min((factor * static_cast<double>(measure.at(values))) + 0.5, most));
}

std::optional<Formulas::Failure> Formulas::evaluate(std::vector<std::int64_t>& values) const {
  const std::size_t first = 1 + symbols.size();
  values.resize(first + std::max(checks.size(), steps.size()));
  if (const std::size_t done = run(checks, values.data(), first); done < checks.size()) {
    return std::ranges::count_if(std::span(checks).first(done), [](const Step& step) {
      return step.operation >= Operation::equal;
    });
  }
  if (run(steps, values.data(), first) < steps.size()) return conditions.size();
  return std::nullopt;
}

std::string Formulas::describe(Failure failure, Values values) const {
  if (failure == conditions.size()) return "a size overflows";
  const Condition& condition = conditions[failure];
  std::vector<std::string> legend;
  legend.reserve(condition.symbols.size());
  for (const unsigned id : condition.symbols)
    legend.push_back(fmt::format("s{} is {} ({})", id, values[1 + id], symbols[id]));
  return fmt::format("{}{}{} fails, where {}", condition.origin,
                     condition.origin.empty() ? "" : ": ", condition.text,
                     fmt::join(legend, " and "));
}

}  // namespace braze::runtime
