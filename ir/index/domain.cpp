#include "ir/index/domain.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace braze::ir {
namespace {

using Kind = IndexExpr::Kind;
__extension__ using Wide = __int128;

bool is_saturated(const Size& bound) {
  return bound.example() >= Interval::limit || bound.example() <= -Interval::limit;
}

/// `a + b * factor`, or the limit if its example is past that.
Size saturate(const Size& a, const Size& b = 0, const Size& factor = 0) {
  const Wide example = a.example() + (Wide{b.example()} * factor.example());
  if (example >= Interval::limit) return Interval::limit;
  return example <= -Interval::limit ? -Interval::limit : a + (b * factor);
}

/// `sum + x * factor`. A saturated bound stands for infinity, so it stays one.
Interval add_scaled(const Interval& sum, const Interval& x, const Size& factor) {
  const auto bound = [&](const Size& a, const Size& b, std::int64_t infinity) {
    return is_saturated(a) || is_saturated(b) ? Size(infinity) : saturate(a, b, factor);
  };
  const bool flips = factor < 0;
  return {bound(sum.lo, flips ? x.hi : x.lo, -Interval::limit),
          bound(sum.hi, flips ? x.lo : x.hi, Interval::limit)};
}

Interval divide(const Interval& x, const Size& divisor) {
  const auto bound = [&](const Size& a) { return is_saturated(a) ? a : floor_div(a, divisor); };
  return {bound(x.lo), bound(x.hi)};
}

/// The one quotient that all of `x` has, if it can be assumed to have one.
std::optional<Size> common_quotient(const Interval& x, const Size& divisor) {
  const auto [lo, hi] = divide(x, divisor);
  if (lo.example() != hi.example() || !assume_usually_at_most(hi, lo)) return std::nullopt;
  return hi.is_constant() ? hi : lo;
}

// Of two bounds that both hold, either will do. So these record no condition.
Size lower(const Size& a, const Size& b) { return a.example() < b.example() ? a : b; }
Size higher(const Size& a, const Size& b) { return a.example() > b.example() ? a : b; }

// Where only the wider of two bounds holds, it is picked if that choice is likely to last.
Size least(const Size& a, const Size& b) {
  if (assume_usually_at_most(a, b)) return a;
  return assume_usually_at_most(b, a) ? b : min(a, b);
}
Size most(const Size& a, const Size& b) {
  if (assume_usually_at_most(a, b)) return b;
  return assume_usually_at_most(b, a) ? a : max(a, b);
}

/// An expression written as `quotient * divisor + rest`. Where they are numbers, the rest's
/// constant is in `[0, divisor)`.
struct Split {
  IndexExpr quotient;
  IndexExpr rest;
};

Split split_multiples(const IndexExpr& e, const Size& divisor) {
  const Size& constant = e.constant_term();
  Size whole = floor_div(constant, divisor);
  // A quotient that is itself a formula with a division would only hide the rest.
  if (!whole.is_constant() && !always_divides(divisor, constant) &&
      !always_divides(divisor, constant + 1)) {
    whole = 0;
  }
  Split split{whole, constant - (whole * divisor)};
  for (const auto& [atom, coefficient] : e.terms()) {
    if (always_divides(divisor, coefficient)) {
      split.quotient = split.quotient + atom * floor_div(coefficient, divisor);
    } else {
      split.rest = split.rest + atom * coefficient;
    }
  }
  return split;
}

class Simplifier {
 public:
  explicit Simplifier(const Domain& domain) : domain_(domain) {}

  IndexExpr simplify(const IndexExpr& e) const {
    switch (e.kind()) {
    case Kind::variable: {
      const Interval range = domain_.range(e);
      return range.is_point() ? IndexExpr(range.lo) : e;
    }
    case Kind::floor_div: return quotient(simplify(e.lhs()), e.divisor());
    case Kind::mod: return remainder(simplify(e.lhs()), e.divisor());
    case Kind::min:
    case Kind::max: {
      const IndexExpr a = simplify(e.lhs());
      const IndexExpr b = simplify(e.rhs());
      const Interval difference = domain_.range(a - b);
      const bool is_min = e.kind() == Kind::min;
      if (difference.at_most(0)) return is_min ? a : b;
      if (difference.at_least(0)) return is_min ? b : a;
      return is_min ? min(a, b) : max(a, b);
    }
    case Kind::abs: {
      IndexExpr a = simplify(e.lhs());
      const Interval range = domain_.range(a);
      if (range.at_least(0)) return a;
      return range.at_most(0) ? -a : abs(a);
    }
    case Kind::sum: break;
    }
    return recombine(e.map_operands([&](const IndexExpr& atom) { return simplify(atom); }));
  }

 private:
  /// `e` as `quotient * factor + rest` with the rest known to be in `[0, factor)`, if it can be.
  std::optional<Split> exact_split(const IndexExpr& e, const Size& factor) const {
    const auto [quotient, rest] = split_multiples(e, factor);
    const std::optional<Size> carry = common_quotient(domain_.range(rest), factor);
    if (!carry) return std::nullopt;
    return Split{quotient + *carry, rest - (*carry * factor)};
  }

  /// An exact split of `e` by a proper factor of `divisor`, which it returns too.
  std::optional<std::pair<Split, Size>> split_by_factor(const IndexExpr& e,
                                                        const Size& divisor) const {
    auto steps = llvm::map_to_vector(e.terms(), [](auto& t) { return t.coefficient; });
    std::ranges::sort(steps, std::greater(),
                      [](const Size& step) { return llvm::AbsoluteValue(step.example()); });
    Size factor = divisor;
    for (const Size& step : steps) {
      factor = common_factor(factor, step);
      if (factor.is(1)) break;
      if (same(factor, divisor)) continue;
      if (auto split = exact_split(e, factor)) return std::pair(*split, factor);
    }
    return std::nullopt;
  }

  IndexExpr quotient(const IndexExpr& e, const Size& divisor) const {
    if (const auto split = exact_split(e, divisor)) return split->quotient;
    const auto [whole, rest] = split_multiples(e, divisor);
    if (const auto split = split_by_factor(rest, divisor)) {
      return whole + quotient(split->first.quotient, floor_div(divisor, split->second));
    }
    // (x / k + y) / c is (x + y * k) / (k * c).
    for (const auto& [atom, coefficient] : rest.terms()) {
      if (atom.kind() != Kind::floor_div || !coefficient.is(1)) continue;
      const IndexExpr dividend = atom.lhs() + (rest - atom) * atom.divisor();
      const Interval range = add_scaled({0, 0}, domain_.range(rest), atom.divisor());
      const Size product = saturate(0, atom.divisor(), divisor);
      if (!is_saturated(product) && !is_saturated(range.lo) && !is_saturated(range.hi)) {
        return whole + quotient(dividend, product);
      }
    }
    if (rest.kind() == Kind::mod && always_divides(divisor, rest.divisor())) {
      return whole + remainder(quotient(rest.lhs(), divisor), floor_div(rest.divisor(), divisor));
    }
    return whole + floor_div(rest, divisor);
  }

  IndexExpr remainder(const IndexExpr& e, const Size& divisor) const {
    if (const auto split = exact_split(e, divisor)) return split->rest;
    const IndexExpr rest = split_multiples(e, divisor).rest;
    if (const auto split = split_by_factor(rest, divisor)) {
      const auto& [parts, factor] = *split;
      return remainder(parts.quotient, floor_div(divisor, factor)) * factor + parts.rest;
    }
    for (const auto& [atom, coefficient] : rest.terms()) {
      if (atom.kind() != Kind::mod) continue;
      const Size period = saturate(0, atom.divisor(), coefficient);
      if (!is_saturated(period) && always_divides(divisor, period)) {
        return remainder(rest + (atom.lhs() - atom) * coefficient, divisor);
      }
    }
    return mod(rest, divisor);
  }

  /// Uses `x = (x / c) * c + x % c`, in whichever direction makes the sum smaller.
  IndexExpr recombine(const IndexExpr& sum) const {
    const auto terms = sum.terms();
    if (terms.size() < 2) return sum;
    for (const auto& [atom, coefficient] : terms) {
      if (atom.kind() != Kind::mod && atom.kind() != Kind::floor_div) continue;
      IndexExpr other = sum;
      if (atom.kind() == Kind::mod) {
        const IndexExpr multiple = quotient(atom.lhs(), atom.divisor()) * atom.divisor();
        other = sum + (atom.lhs() - multiple - atom) * coefficient;
      } else if (always_divides(atom.divisor(), coefficient)) {
        const IndexExpr multiple = atom.lhs() - remainder(atom.lhs(), atom.divisor());
        other = sum - atom * coefficient + multiple * floor_div(coefficient, atom.divisor());
      }
      if (other.size() < sum.size()) return recombine(other);
    }
    return join_digits(sum, terms);
  }

  /// Uses `(x / c % n) * c + x % c = x % (c * n)`.
  IndexExpr join_digits(const IndexExpr& sum, llvm::ArrayRef<IndexExpr::Term> terms) const {
    for (const auto& [low, coefficient] : terms) {
      if (low.kind() != Kind::mod) continue;
      const IndexExpr& x = low.lhs();
      for (const auto& [high, factor] : terms) {
        if (high.kind() != Kind::mod || is_saturated(factor) ||
            !same(factor, saturate(0, coefficient, low.divisor()))) {
          continue;
        }
        const Size both = saturate(0, low.divisor(), high.divisor());
        if (is_saturated(both)) continue;
        // Simplifying `x % c` drops multiples of `c`, which the high digit still has.
        const IndexExpr whole = x + (high.lhs() - quotient(x, low.divisor())) * low.divisor();
        const IndexExpr other = sum - high * factor + (remainder(whole, both) - low) * coefficient;
        if (other.size() < sum.size()) return recombine(other);
      }
    }
    return sum;
  }

  const Domain& domain_;
};

}  // namespace

Domain::Domain(Sizes shape) {
  for (const Size& extent : shape) add_variable({0, extent - 1});
}

unsigned Domain::add_variable(Interval range) {
  ranges_.push_back(std::move(range));
  return ranges_.size() - 1;
}

void Domain::set_range(unsigned variable, Interval range) {
  if (variable >= ranges_.size()) ranges_.resize(variable + 1);
  ranges_[variable] = std::move(range);
}

Interval Domain::range(const IndexExpr& e) const {
  if (const auto constant = e.as_size()) return {saturate(*constant), saturate(*constant)};

  Interval result;
  switch (e.kind()) {
  case Kind::variable:
    if (e.id() < ranges_.size()) result = ranges_[e.id()];
    break;
  case Kind::floor_div: result = divide(range(e.lhs()), e.divisor()); break;
  case Kind::mod: {
    const Interval a = range(e.lhs());
    const std::optional<Size> quotient = common_quotient(a, e.divisor());
    const Size shift = quotient.value_or(0) * e.divisor();
    result =
        quotient ? Interval{a.lo - shift, a.hi - shift} : Interval{0, saturate(e.divisor() - 1)};
    break;
  }
  case Kind::min:
  case Kind::max: {
    const Interval a = range(e.lhs());
    const Interval b = range(e.rhs());
    result = e.kind() == Kind::min ? Interval{least(a.lo, b.lo), lower(a.hi, b.hi)}
                                   : Interval{higher(a.lo, b.lo), most(a.hi, b.hi)};
    break;
  }
  case Kind::abs: {
    const Interval a = range(e.lhs());
    result = {higher(higher(a.lo, -a.hi), 0), most(-a.lo, a.hi)};
    break;
  }
  case Kind::sum:
    result = range(e.constant_term());
    for (const auto& [atom, coefficient] : e.terms()) {
      result = add_scaled(result, range(atom), coefficient);
    }
    break;
  }

  for (const IndexExpr& fact : facts_) {
    if (fact.size() != e.size()) continue;
    if (const auto above = (e - fact).as_size()) result.lo = higher(result.lo, *above);
    if (const auto below = (e + fact).as_size()) result.hi = lower(result.hi, *below);
  }
  return result;
}

IndexExpr Domain::simplify(const IndexExpr& e) const { return Simplifier(*this).simplify(e); }

Coordinates Domain::simplify(llvm::ArrayRef<IndexExpr> map) const {
  return llvm::map_to_vector<6>(map, [&](const IndexExpr& e) { return simplify(e); });
}

}  // namespace braze::ir
