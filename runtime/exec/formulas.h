// The numbers of a plan as functions of a call's sizes, and the conditions that those must meet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/standalone/steps.h"

namespace braze::runtime {

/// The slots of one evaluation: a zero, then the symbols, then the result of each step.
using Values = std::span<const std::int64_t>;

/// The slots that an evaluation starts with.
inline std::vector<std::int64_t> first_values(std::span<const std::int64_t> symbols) {
  std::vector<std::int64_t> values(1 + symbols.size());
  std::ranges::copy(symbols, values.begin() + 1);
  return values;
}

/// A quantity that is taken to grow in proportion to `measure`.
struct Estimate {
  std::int64_t at(Values values) const;

  Number measure;
  double factor = 1;
};

/// Two straight-line programs over the symbols. The `n`th test among `checks` is `conditions[n]`.
struct Formulas {
  /// A condition in words, for messages.
  struct Condition {
    /// Symbol `i` is written `s`i.
    std::string text;
    std::vector<unsigned> symbols;
    /// What requires the condition. Empty if that is not known.
    std::string origin;
  };
  /// The position of the first condition that fails. An overflow fails the one that it comes
  /// before, or one past the last.
  using Failure = std::size_t;

  /// `values` comes with the zero and the symbols, which it keeps. Unless a condition fails, it
  /// then has every slot that a `Number` may use.
  std::optional<Failure> evaluate(std::vector<std::int64_t>& values) const;
  /// As `s0 < 16 fails, where s0 is 16 (axis 1 of "x")`.
  std::string describe(Failure failure, Values values) const;

  /// What each symbol stands for.
  std::vector<std::string> symbols;
  std::vector<Condition> conditions;
  /// These run first, so that sizes which fail cost little. `steps` then reuse their slots.
  std::vector<Step> checks;
  std::vector<Step> steps;
};

}  // namespace braze::runtime
