#include "ir/index/conditions.h"

#include <llvm/Support/MathExtras.h>

#include <cmath>
#include <numeric>

#include "ir/index/polynomial.h"

namespace braze::ir {
namespace {

using Kind = Polynomial::Atom::Kind;

thread_local Conditions* recording = nullptr;
thread_local bool is_literal = false;

/// Bounds in floating point, which cannot overflow. They are exact while they are small.
struct Range {
  static constexpr double huge = 0x1p64;
  static constexpr double exact_limit = 0x1p52;

  double lo = -huge;
  double hi = huge;

  static Range around(std::initializer_list<double> values) {
    const auto [lo, hi] = std::minmax(values);
    return {lo < -exact_limit ? -huge : std::min(lo, exact_limit),
            hi > exact_limit ? huge : std::max(hi, -exact_limit)};
  }
};
using SymbolRanges = std::map<unsigned, Range>;

Range range_of(const Size& size, SymbolRanges& symbols);

Range range_of(const Polynomial::Atom& atom, SymbolRanges& symbols) {
  if (atom.kind == Kind::symbol) return symbols[atom.id];
  const Range a = range_of(atom.lhs, symbols);
  const Range b = range_of(atom.rhs, symbols);
  switch (atom.kind) {
  case Kind::opaque: return a;
  case Kind::min: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
  case Kind::max: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
  case Kind::mod: return {0, std::max(b.hi - 1, 0.0)};
  case Kind::gcd: return a.lo > 0 && b.lo > 0 ? Range{1, std::min(a.hi, b.hi)} : Range();
  default: break;
  }
  if (b.lo < 1 || a.lo == -Range::huge || a.hi == Range::huge) return {};
  return Range::around({std::floor(a.lo / b.lo), std::floor(a.lo / b.hi), std::floor(a.hi / b.lo),
                        std::floor(a.hi / b.hi)});
}

Range range_of(const Size& size, SymbolRanges& symbols) {
  Range sum{0, 0};
  for (const auto& [coefficient, factors] : Polynomial::terms_of(size)) {
    Range product = Range::around({static_cast<double>(coefficient)});
    for (const auto& factor : factors) {
      const auto [lo, hi] = range_of(*factor, symbols);
      product = Range::around({product.lo * lo, product.lo * hi, product.hi * lo, product.hi * hi});
    }
    sum = Range::around({sum.lo + product.lo, sum.hi + product.hi});
  }
  return sum;
}

/// The value of `size`, without the rules that `substitute` applies to formulas. It may wrap. It
/// has no opaque parts, and no maximum that `ranges` decide.
Size value_at(const Size& size, Sizes symbols, SymbolRanges* ranges = nullptr) {
  if (size.is_constant()) return size;
  const auto max = [&](const Size& a, const Size& b) {
    if (ranges == nullptr) return ir::max(a, b);
    const Range excess = range_of(a - b, *ranges);
    return excess.lo >= 0 ? a : excess.hi <= 0 ? b : ir::max(a, b);
  };
  Size sum;
  for (const auto& [coefficient, factors] : size.formula()->terms) {
    Size product = coefficient;
    for (const auto& atom : factors) {
      const Size a =
          atom->kind == Kind::symbol ? symbols[atom->id] : value_at(atom->lhs, symbols, ranges);
      const Size b = value_at(atom->rhs, symbols, ranges);
      switch (atom->kind) {
      case Kind::floor_div: product *= floor_div(a, max(b, 1)); break;
      case Kind::mod: product *= mod(a, max(b, 1)); break;
      case Kind::min: product *= min(a, b); break;
      case Kind::max: product *= max(a, b); break;
      case Kind::gcd: product *= gcd(a, b); break;
      default: product *= a;
      }
    }
    sum += product;
  }
  return sum;
}

/// Writes each `k * (a floordiv k)` as `a - a mod k`. Then `a` often cancels, and what is left has
/// narrow bounds.
Size with_remainders(const Size& size) {
  for (const auto& term : Polynomial::terms_of(size)) {
    if (term.factors.size() != 1) continue;
    const Polynomial::Atom& atom = *term.factors.front();
    const std::int64_t k = atom.rhs.as_constant().value_or(0);
    if (atom.kind != Kind::floor_div || k < 1 || term.coefficient % k != 0) continue;
    return with_remainders(size - Polynomial::make({term}, 0) +
                           ((atom.lhs - mod(atom.lhs, k)) * (term.coefficient / k)));
  }
  return size;
}

bool holds_throughout(const Condition& condition, Range range) {
  const auto bound = static_cast<double>(condition.bound);
  const bool is_below = range.hi + (std::abs(bound) > Range::exact_limit ? 1024 : 0) < bound;
  switch (condition.relation) {
  case Relation::equal:
    return range.lo == bound && range.hi == bound && std::abs(bound) < Range::exact_limit;
  case Relation::not_equal: return is_below || range.lo > bound;
  case Relation::less: return is_below;
  default: return range.lo >= bound;
  }
}

/// Whether `a` exceeds `b` where each symbol is what `move` makes of its example.
bool exceeds_elsewhere(const Size& a, const Size& b, Size (*move)(std::int64_t)) {
  if (recording == nullptr || is_literal || differ_by_a_constant(a, b)) return false;
  const Extents others = llvm::map_to_vector<6>(recording->examples, move);
  return value_at(a, others) > value_at(b, others);
}

}  // namespace

llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Condition& condition) {
  constexpr std::array signs = {" == ", " != ", " < ", " >= "};
  return out << condition.formula << signs.at(llvm::to_underlying(condition.relation))
             << condition.bound;
}

Conditions::Recording::Recording(Conditions* conditions)
    : outer_(std::exchange(recording, conditions)) {}

Conditions::Recording::~Recording() { recording = outer_; }

Literally::Literally() : outer_(std::exchange(is_literal, true)) {}

Literally::~Literally() { is_literal = outer_; }

void Conditions::record(const Size& a, Relation relation, const Size& b) {
  if (recording == nullptr) return;
  // A number stays apart, since it may be too large to subtract.
  __extension__ __int128 bound = 0;
  Size formula;
  if (b.is_constant()) {
    formula = a;
    bound = b.example();
  } else if (a.is_constant()) {
    formula = -b;
    bound -= a.example();
  } else {
    formula = a - b;
  }
  if (formula.is_constant()) return;

  Polynomial::Terms terms = formula.formula()->terms;
  if (terms.back().factors.empty()) bound -= terms.pop_back_val().coefficient;
  std::int64_t factor = 0;
  for (const auto& term : terms) factor = std::gcd(factor, term.coefficient);
  const bool is_order = relation == Relation::less || relation == Relation::at_least;
  if (!is_order && bound % factor != 0) return;
  bound = (bound / factor) + (bound % factor > 0 ? 1 : 0);
  if (terms.front().coefficient < 0) {
    factor = -factor;
    bound = is_order ? 1 - bound : -bound;
    if (is_order) relation = relation == Relation::less ? Relation::at_least : Relation::less;
  }
  if (bound != static_cast<std::int64_t>(bound)) return;
  for (auto& term : terms) term.coefficient /= factor;
  recording->add({Polynomial::make(std::move(terms), 0), relation, static_cast<std::int64_t>(bound),
                  recording->origin});
}

bool assume_usually_at_most(const Size& a, const Size& b) {
  // These keep the symbols' proportions, and share none of their factors.
  const auto larger = [](std::int64_t example) { return (Size(example) * 4) + 1; };
  return a.example() <= b.example() && !exceeds_elsewhere(a, b, larger) && a <= b;
}

bool assume_widely_at_most(const Size& a, const Size& b) {
  const auto smaller = [](std::int64_t example) { return Size((example / 4) + 1); };
  return a.example() <= b.example() && !exceeds_elsewhere(a, b, smaller) &&
         assume_usually_at_most(a, b);
}

void Conditions::add(const Condition& condition) {
  const std::uint64_t hash = condition.formula.hash();
  for (const auto& [key, position] : llvm::make_range(positions_.equal_range(hash))) {
    Condition& known = list_[position];
    if (known.relation != condition.relation || !same(known.formula, condition.formula)) continue;
    if (known.relation == Relation::not_equal && known.bound != condition.bound) continue;
    if (known.relation == Relation::less ? condition.bound < known.bound
                                         : condition.bound > known.bound)
      known = condition;
    return;
  }
  positions_.emplace(hash, list_.size());
  list_.push_back(condition);
}

std::vector<Condition> Conditions::list() const {
  const auto bounded_symbol = [](const Condition& condition) {
    return condition.relation == Relation::not_equal ? std::nullopt : as_symbol(condition.formula);
  };
  SymbolRanges symbols;
  for (const Condition& condition : list_) {
    const std::optional<unsigned> symbol = bounded_symbol(condition);
    if (!symbol) continue;
    Range& range = symbols[*symbol];
    const Range bound = Range::around({static_cast<double>(condition.bound)});
    if (condition.relation != Relation::less) range.lo = std::max(range.lo, bound.lo);
    if (condition.relation != Relation::at_least)
      range.hi = std::min(range.hi, bound.hi - (condition.relation == Relation::less ? 1 : 0));
  }
  Extents own;
  for (const std::int64_t example : examples) own.push_back(Size::symbol(own.size(), example));
  const auto is_implied = [&](const Condition& condition) {
    if (holds_throughout(condition, range_of(condition.formula, symbols))) return true;
    return holds_throughout(
        condition, range_of(with_remainders(value_at(condition.formula, own, &symbols)), symbols));
  };
  std::vector<Condition> needed;
  for (const Condition& condition : list_) {
    if (bounded_symbol(condition) || !is_implied(condition)) needed.push_back(condition);
  }
  return needed;
}

}  // namespace braze::ir
