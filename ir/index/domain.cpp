#include "ir/index/domain.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

namespace braze::ir {
namespace {

using Kind = IndexExpr::Kind;
__extension__ using Wide = __int128;

bool is_saturated(std::int64_t bound) { return std::abs(bound) >= Interval::limit; }

std::int64_t saturate(Wide value) {
  return static_cast<std::int64_t>(std::clamp<Wide>(value, -Interval::limit, Interval::limit));
}

/// `sum + x * factor`. A saturated bound stands for infinity, so it stays one.
Interval add_scaled(Interval sum, Interval x, std::int64_t factor) {
  if (factor < 0) std::swap(x.lo, x.hi);
  const auto bound = [&](std::int64_t a, std::int64_t b, std::int64_t infinity) {
    return is_saturated(a) || is_saturated(b) ? infinity : saturate(a + (Wide{b} * factor));
  };
  return {bound(sum.lo, x.lo, -Interval::limit), bound(sum.hi, x.hi, Interval::limit)};
}

Interval divide(Interval x, std::int64_t divisor) {
  const auto bound = [&](std::int64_t a) {
    return is_saturated(a) ? a : llvm::divideFloorSigned(a, divisor);
  };
  return {bound(x.lo), bound(x.hi)};
}

/// An expression written as `quotient * divisor + rest`, with the rest's constant in
/// `[0, divisor)`.
struct Split {
  IndexExpr quotient;
  IndexExpr rest;
};

Split split_multiples(const IndexExpr& e, std::int64_t divisor) {
  Split split{llvm::divideFloorSigned(e.constant_term(), divisor),
              llvm::mod(e.constant_term(), divisor)};
  for (const auto& [atom, coefficient] : e.terms()) {
    if (coefficient % divisor == 0) {
      split.quotient = split.quotient + atom * (coefficient / divisor);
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
      if (difference.hi <= 0) return is_min ? a : b;
      if (difference.lo >= 0) return is_min ? b : a;
      return is_min ? min(a, b) : max(a, b);
    }
    case Kind::abs: {
      IndexExpr a = simplify(e.lhs());
      const Interval range = domain_.range(a);
      if (range.lo >= 0) return a;
      return range.hi <= 0 ? -a : abs(a);
    }
    case Kind::sum: break;
    }
    return recombine(e.map_operands([&](const IndexExpr& atom) { return simplify(atom); }));
  }

 private:
  /// `e` as `quotient * factor + rest` with the rest known to be in `[0, factor)`, if it can be.
  std::optional<Split> exact_split(const IndexExpr& e, std::int64_t factor) const {
    const auto [quotient, rest] = split_multiples(e, factor);
    const Interval carry = divide(domain_.range(rest), factor);
    if (!carry.is_point()) return std::nullopt;
    return Split{quotient + carry.lo, rest - (carry.lo * factor)};
  }

  /// An exact split of `e` by a proper factor of `divisor`, which it returns too.
  std::optional<std::pair<Split, std::int64_t>> split_by_factor(const IndexExpr& e,
                                                                std::int64_t divisor) const {
    auto steps = llvm::map_to_vector(e.terms(), [](auto& t) { return std::abs(t.coefficient); });
    llvm::sort(steps, std::greater());
    std::int64_t factor = divisor;
    for (const std::int64_t step : steps) {
      factor = std::gcd(factor, step);
      if (factor == 1) break;
      if (auto split = exact_split(e, factor)) return std::pair(*split, factor);
    }
    return std::nullopt;
  }

  IndexExpr quotient(const IndexExpr& e, std::int64_t divisor) const {
    if (const auto split = exact_split(e, divisor)) return split->quotient;
    const auto [whole, rest] = split_multiples(e, divisor);
    if (const auto split = split_by_factor(rest, divisor)) {
      return whole + quotient(split->first.quotient, divisor / split->second);
    }
    // (x / k + y) / c is (x + y * k) / (k * c).
    for (const auto& [atom, coefficient] : rest.terms()) {
      if (atom.kind() != Kind::floor_div || coefficient != 1) continue;
      const IndexExpr dividend = atom.lhs() + (rest - atom) * atom.divisor();
      const Interval range = add_scaled({0, 0}, domain_.range(rest), atom.divisor());
      const std::int64_t product = saturate(Wide{atom.divisor()} * divisor);
      if (!is_saturated(product) && !is_saturated(range.lo) && !is_saturated(range.hi)) {
        return whole + quotient(dividend, product);
      }
    }
    if (rest.kind() == Kind::mod && rest.divisor() % divisor == 0) {
      return whole + remainder(quotient(rest.lhs(), divisor), rest.divisor() / divisor);
    }
    return whole + floor_div(rest, divisor);
  }

  IndexExpr remainder(const IndexExpr& e, std::int64_t divisor) const {
    if (const auto split = exact_split(e, divisor)) return split->rest;
    const IndexExpr rest = split_multiples(e, divisor).rest;
    if (const auto split = split_by_factor(rest, divisor)) {
      const auto& [parts, factor] = *split;
      return remainder(parts.quotient, divisor / factor) * factor + parts.rest;
    }
    for (const auto& [atom, coefficient] : rest.terms()) {
      if (atom.kind() == Kind::mod && Wide{atom.divisor()} * coefficient % divisor == 0) {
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
      } else if (coefficient % atom.divisor() == 0) {
        const IndexExpr multiple = atom.lhs() - remainder(atom.lhs(), atom.divisor());
        other = sum - atom * coefficient + multiple * (coefficient / atom.divisor());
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
        if (high.kind() != Kind::mod || factor != Wide{coefficient} * low.divisor()) continue;
        const std::int64_t both = saturate(Wide{low.divisor()} * high.divisor());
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

Domain::Domain(llvm::ArrayRef<std::int64_t> shape) {
  for (const std::int64_t extent : shape) add_variable({0, extent - 1});
}

unsigned Domain::add_variable(Interval range) {
  ranges_.push_back(range);
  return ranges_.size() - 1;
}

void Domain::set_range(unsigned variable, Interval range) {
  if (variable >= ranges_.size()) ranges_.resize(variable + 1);
  ranges_[variable] = range;
}

Interval Domain::range(const IndexExpr& e) const {
  if (const auto constant = e.as_constant()) return {saturate(*constant), saturate(*constant)};

  Interval result;
  switch (e.kind()) {
  case Kind::variable:
    if (e.id() < ranges_.size()) result = ranges_[e.id()];
    break;
  case Kind::floor_div: result = divide(range(e.lhs()), e.divisor()); break;
  case Kind::mod: {
    const Interval a = range(e.lhs());
    result = divide(a, e.divisor()).is_point()
                 ? Interval{llvm::mod(a.lo, e.divisor()), llvm::mod(a.hi, e.divisor())}
                 : Interval{0, saturate(e.divisor() - 1)};
    break;
  }
  case Kind::min:
  case Kind::max: {
    const Interval a = range(e.lhs());
    const Interval b = range(e.rhs());
    result = e.kind() == Kind::min ? Interval{std::min(a.lo, b.lo), std::min(a.hi, b.hi)}
                                   : Interval{std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    break;
  }
  case Kind::abs: {
    const Interval a = range(e.lhs());
    result = {std::max<std::int64_t>({a.lo, -a.hi, 0}), std::max(-a.lo, a.hi)};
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
    if (const auto above = (e - fact).as_constant()) result.lo = std::max(result.lo, *above);
    if (const auto below = (e + fact).as_constant()) result.hi = std::min(result.hi, *below);
  }
  return result;
}

IndexExpr Domain::simplify(const IndexExpr& e) const { return Simplifier(*this).simplify(e); }

Coordinates Domain::simplify(llvm::ArrayRef<IndexExpr> map) const {
  return llvm::map_to_vector<6>(map, [&](const IndexExpr& e) { return simplify(e); });
}

}  // namespace braze::ir
