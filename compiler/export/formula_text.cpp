#include "compiler/export/formula_text.h"

#include <fmt/format.h>

namespace braze::compiler {
namespace {

using runtime::Number;
using runtime::Operation;

/// A formula with more operations than this is too long to read.
constexpr int most_operations = 8;

class Printer {
 public:
  /// How tightly an expression binds.
  enum Level : std::uint8_t { sum, product, atom };

  Printer(std::span<const runtime::Step> steps, std::span<const std::string> symbols)
      : steps_(steps), symbols_(symbols) {}

  bool has_given_up() const { return operations_left_ < 0; }

  std::string print(Number number, Level needed) {
    const auto [constant, slot] = number;
    const auto at = [&](Level level, const std::string& text) {
      return level < needed ? '(' + text + ')' : text;
    };
    if (slot == 0) return std::to_string(constant);
    if (constant != 0) {
      return at(sum, fmt::format("{} {} {}", print({0, slot}, sum), constant < 0 ? '-' : '+',
                                 std::abs(constant)));
    }
    if (slot <= symbols_.size()) return symbols_[slot - 1];
    if (--operations_left_ < 0) return "";

    const auto [operation, lhs, rhs] = steps_[slot - 1 - symbols_.size()];
    const auto call = [&, a = lhs, b = rhs](const char* name) {
      return fmt::format("{}({}, {})", name, print(a, sum), print(b, sum));
    };
    switch (operation) {
    case Operation::add: return at(sum, print(lhs, sum) + " + " + print(rhs, sum));
    case Operation::multiply:
      if (rhs == -1) return at(sum, '-' + print(lhs, atom));
      return at(product, print(lhs, product) + " * " + print(rhs, atom));
    case Operation::floor_div: return at(product, print(lhs, product) + " / " + print(rhs, atom));
    case Operation::mod: return call("mod");
    case Operation::min: return call("min");
    case Operation::max: return call("max");
    default: return call("gcd");
    }
  }

 private:
  std::span<const runtime::Step> steps_;
  std::span<const std::string> symbols_;
  int operations_left_ = most_operations;
};

}  // namespace

std::string formula_text(Number number, std::span<const runtime::Step> steps,
                         std::span<const std::string> symbols) {
  Printer printer(steps, symbols);
  const std::string text = printer.print(number, Printer::sum);
  return printer.has_given_up() ? "" : text;
}

}  // namespace braze::compiler
