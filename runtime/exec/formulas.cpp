#include "runtime/exec/formulas.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

namespace braze::runtime {

std::int64_t Estimate::at(Values values) const {
  constexpr double most = 0x1p62;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
  return static_cast<std::int64_t>(
      std::min((factor * static_cast<double>(measure.at(values))) + 0.5, most));
}

std::optional<Formulas::Failure> Formulas::evaluate(std::vector<std::int64_t>& values) const {
  const std::size_t first = 1 + symbols.size();
  values.resize(first + std::max(checks.size(), steps.size()));
  if (const std::size_t done = run_steps(checks, values.data(), first); done < checks.size())
    return std::ranges::count_if(std::span(checks).first(done), &Step::is_test);
  if (run_steps(steps, values.data(), first) < steps.size()) return conditions.size();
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
