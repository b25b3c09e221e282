#include "ir/index/size.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/index/conditions.h"
#include "ir/index/polynomial.h"

namespace braze::ir {
namespace {

using Atom = Polynomial::Atom;
using Factors = Polynomial::Factors;
using Term = Polynomial::Term;
using Terms = Polynomial::Terms;
using Kind = Atom::Kind;

/// A formula with more terms than this is replaced by its value, which bounds the time of a
/// product.
constexpr std::size_t most_terms = 256;

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t bits = (seed * 0x9e3779b97f4a7c15) + value + 1;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits ^ (bits >> 32);
}

bool by_hash(const std::shared_ptr<const Atom>& a, const std::shared_ptr<const Atom>& b) {
  return a->hash < b->hash;
}

bool alike(const Size& a, const Size& b);

bool alike(const std::shared_ptr<const Atom>& a, const std::shared_ptr<const Atom>& b) {
  return a == b || (a->hash == b->hash && a->kind == b->kind && a->id == b->id &&
                    alike(a->lhs, b->lhs) && alike(a->rhs, b->rhs));
}

bool alike(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return alike(x, y); });
}

/// As `same`, whatever the examples of formulas are.
bool alike(const Size& a, const Size& b) {
  if (a.is_constant() || b.is_constant()) return a.as_constant() == b.as_constant();
  return a.hash() == b.hash() &&
         std::ranges::equal(a.formula()->terms, b.formula()->terms, [](auto& x, auto& y) {
           return x.coefficient == y.coefficient && alike(x.factors, y.factors);
         });
}

/// Multiplying two products by a third keeps this order.
bool precedes(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, by_hash);
}

/// Adds `term * by` for each of `terms` to `sum`. Returns false if a number overflows.
[[nodiscard]] bool accumulate(Terms& sum, const Terms& terms, const Term& by) {
  for (const Term& term : terms) {
    Term product;
    if (llvm::MulOverflow(term.coefficient, by.coefficient, product.coefficient)) return false;
    std::ranges::merge(term.factors, by.factors, std::back_inserter(product.factors), by_hash);
    auto* place = llvm::find_if(sum, [&](const Term& other) {
      return precedes(product.factors, other.factors) || alike(product.factors, other.factors);
    });
    if (place == sum.end() || !alike(product.factors, place->factors)) {
      if (product.coefficient != 0) sum.insert(place, std::move(product));
    } else if (llvm::AddOverflow(place->coefficient, product.coefficient, place->coefficient)) {
      return false;
    } else if (place->coefficient == 0) {
      sum.erase(place);
    }
  }
  return sum.size() <= most_terms;
}

std::optional<Term> divide(Term term, const Term& by) {
  if (term.coefficient == INT64_MIN || term.coefficient % by.coefficient != 0) return std::nullopt;
  term.coefficient /= by.coefficient;
  for (const auto& factor : by.factors) {
    auto* found = llvm::find_if(term.factors, [&](const auto& own) { return alike(own, factor); });
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// `quotient * divisor + rest`, where no term of the rest is a multiple of the divisor's first.
struct Division {
  Division(const Size& a, const Size& divisor) : rest(Polynomial::terms_of(a)) {
    const Terms by = Polynomial::terms_of(divisor);
    for (std::size_t i = 0; i < rest.size();) {
      const std::optional<Term> part = divide(rest[i], by.front());
      if (!part) {
        ++i;
      } else if (!accumulate(quotient, {*part}, {1}) ||
                 !accumulate(rest, by, {-part->coefficient, part->factors})) {
        quotient.clear();
        rest = Polynomial::terms_of(a);
        return;
      }
    }
  }

  /// The rest, if it is a number.
  std::optional<std::int64_t> constant_rest() const {
    if (rest.empty()) return 0;
    return rest.front().factors.empty() ? std::optional(rest.front().coefficient) : std::nullopt;
  }

  Terms quotient;
  Terms rest;
};

Size operation(Kind kind, const Size& a, const Size& b, std::int64_t example) {
  return Polynomial::make(Atom{.kind = kind, .lhs = a, .rhs = b}, example);
}

/// An operation whose operands may change places.
Size commutative(Kind kind, const Size& a, const Size& b, std::int64_t example) {
  const bool is_first = b.is_constant() || (!a.is_constant() && a.hash() < b.hash());
  return operation(kind, is_first ? a : b, is_first ? b : a, example);
}

Size substitute(const Atom& atom, Sizes values, Size::Extremes extremes) {
  if (atom.kind == Kind::symbol) return values[atom.id];
  const Size a = atom.lhs.substitute(values, extremes);
  const Size b = atom.rhs.substitute(values, extremes);
  const bool decides = extremes == Size::Extremes::decide;
  switch (atom.kind) {
  case Kind::floor_div: return floor_div(a, b);
  case Kind::mod: return mod(a, b);
  case Kind::min: return decides ? std::min(a, b) : min(a, b);
  case Kind::max: return decides ? std::max(a, b) : max(a, b);
  case Kind::gcd: return gcd(a, b);
  default: return opaque(atom.id, a);
  }
}

}  // namespace

Terms Polynomial::terms_of(const Size& size) {
  if (const Polynomial* formula = size.formula()) return formula->terms;
  return size.is(0) ? Terms() : Terms{{size.example()}};
}

Size Polynomial::make(Terms terms, std::int64_t example) {
  if (terms.empty()) return 0;
  if (terms.front().factors.empty()) return terms.front().coefficient;
  auto formula = llvm::makeIntrusiveRefCnt<Polynomial>();
  for (const auto& [coefficient, factors] : terms) {
    formula->hash = mix(formula->hash, coefficient);
    for (const auto& factor : factors) formula->hash = mix(formula->hash, factor->hash);
  }
  formula->terms = std::move(terms);
  Size size = example;
  size.formula_ = std::move(formula);
  return size;
}

Size Polynomial::make(Atom atom, std::int64_t example) {
  atom.hash = mix(static_cast<std::uint64_t>(atom.kind), atom.id);
  if (atom.kind != Kind::opaque) atom.hash = mix(mix(atom.hash, atom.lhs.hash()), atom.rhs.hash());
  return make(Terms{{1, {std::make_shared<const Atom>(std::move(atom))}}}, example);
}

Size Size::symbol(unsigned id, std::int64_t example) {
  return Polynomial::make(Atom{.id = id}, example);
}

std::int64_t Size::fixed() const {
  test_equal(*this, example_);
  return example_;
}

const Polynomial* Size::formula() const { return static_cast<const Polynomial*>(formula_.get()); }
std::uint64_t Size::hash() const { return formula_ ? formula()->hash : bits(); }
bool Size::same_formulas(const Size& a, const Size& b) { return alike(a, b); }

Size Size::substitute(Sizes values, Extremes extremes) const {
  if (!formula_) return *this;
  Size sum;
  for (const auto& [coefficient, factors] : formula()->terms) {
    Size product = coefficient;
    for (const auto& factor : factors) product *= ir::substitute(*factor, values, extremes);
    sum += product;
  }
  return sum;
}

// Where a formula would overflow, the numbers wrap, and the plan serves only them.

Size Size::add(const Size& a, const Size& b, std::int64_t sign) {
  if (b.is(0)) return a;
  Terms sum = Polynomial::terms_of(a);
  std::int64_t example = 0;
  const bool overflows = sign > 0 ? llvm::AddOverflow(a.example_, b.example_, example)
                                  : llvm::SubOverflow(a.example_, b.example_, example);
  if (!overflows && accumulate(sum, Polynomial::terms_of(b), {sign}))
    return Polynomial::make(std::move(sum), example);
  return Size(a.fixed()) + (Size(b.fixed()) * sign);
}

Size Size::multiply(const Size& a, const Size& b) {
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  const Terms terms = Polynomial::terms_of(a);
  Terms product;
  std::int64_t example = 0;
  if (!llvm::MulOverflow(a.example_, b.example_, example) &&
      llvm::all_of(Polynomial::terms_of(b),
                   [&](const Term& by) { return accumulate(product, terms, by); })) {
    return Polynomial::make(std::move(product), example);
  }
  return Size(a.fixed()) * b.fixed();
}

bool Size::test_equal(const Size& a, const Size& b) {
  const bool is_equal = a.example_ == b.example_;
  Conditions::record(a, is_equal ? Relation::equal : Relation::not_equal, b);
  return is_equal;
}

bool Size::test_less(const Size& a, const Size& b) {
  const bool is_less = a.example_ < b.example_;
  Conditions::record(a, is_less ? Relation::less : Relation::at_least, b);
  return is_less;
}

// A divisor of 0 occurs only in the index of a tensor that has no elements. It counts as 1.

Size floor_div(const Size& a, const Size& divisor) {
  if (divisor.is(0)) return a;
  const std::int64_t example =
      llvm::divideFloorSigned(a.example(), std::max<std::int64_t>(divisor.example(), 1));
  if (a.is_constant() && divisor.is_constant()) return example;
  Division division(a, divisor);
  const std::optional<std::int64_t> rest = division.constant_rest();
  Size fraction;
  if (rest && divisor.is_constant()) {
    fraction = llvm::divideFloorSigned(*rest, divisor.example());
  } else if (rest == 0 || rest == -1) {
    fraction = *rest;
  } else {
    fraction = operation(Kind::floor_div, Polynomial::make(division.rest, 0), divisor, 0);
  }
  if (!accumulate(division.quotient, Polynomial::terms_of(fraction), {1}))
    return operation(Kind::floor_div, a, divisor, example);
  return Polynomial::make(std::move(division.quotient), example);
}

Size mod(const Size& a, const Size& divisor) {
  if (divisor.is(0)) return 0;
  const std::int64_t example = llvm::mod(a.example(), std::max<std::int64_t>(divisor.example(), 1));
  if (a.is_constant() && divisor.is_constant()) return example;
  const Division division(a, divisor);
  const std::optional<std::int64_t> rest = division.constant_rest();
  if (rest == 0 || (rest && divisor.is_constant())) return example;
  if (rest == -1) return divisor - 1;
  return operation(Kind::mod, Polynomial::make(division.rest, 0), divisor, example);
}

Size min(const Size& a, const Size& b) {
  const Size& least = a.example() <= b.example() ? a : b;
  if ((a.is_constant() && b.is_constant()) || differ_by_a_constant(a, b)) return least;
  return commutative(Kind::min, a, b, least.example());
}

Size max(const Size& a, const Size& b) {
  const Size& most = a.example() >= b.example() ? a : b;
  if ((a.is_constant() && b.is_constant()) || differ_by_a_constant(a, b)) return most;
  return commutative(Kind::max, a, b, most.example());
}

Size gcd(const Size& a, const Size& b) {
  const std::int64_t example = std::gcd(a.example(), b.example());
  if ((a.is_constant() && b.is_constant()) || a.is(1) || b.is(1)) return example;
  return commutative(Kind::gcd, a, b, example);
}

Size opaque(unsigned id, const Size& value) {
  return Polynomial::make(Atom{.kind = Kind::opaque, .id = id, .lhs = value}, value.example());
}

bool assume_at_most(const Size& a, const Size& b) { return a.example() <= b.example() && a <= b; }

Size common_factor(const Size& a, const Size& b) {
  if (!a.is_constant() || !b.is_constant()) {
    if (always_divides(a, b)) return a;
    if (b.example() != 0 && exact_quotient(a, b)) return abs(b);
  }
  std::int64_t factor = 0;
  for (const Size* size : {&a, &b}) {
    for (const Term& term : Polynomial::terms_of(*size))
      factor = std::gcd(factor, term.coefficient);
  }
  return factor;
}

std::int64_t constant_part(const Size& size) {
  if (size.is_constant()) return size.example();
  const Term& last = size.formula()->terms.back();
  return last.factors.empty() ? last.coefficient : 0;
}

bool differ_by_a_constant(const Size& a, const Size& b) {
  const auto variable_part = [](const Size& size) {
    Terms terms = Polynomial::terms_of(size);
    if (!terms.empty() && terms.back().factors.empty()) terms.pop_back();
    return Polynomial::make(std::move(terms), 0);
  };
  return alike(variable_part(a), variable_part(b));
}

std::optional<unsigned> as_symbol(const Size& size) {
  if (size.is_constant() || size.formula()->terms.size() != 1) return std::nullopt;
  const auto& [coefficient, factors] = size.formula()->terms.front();
  if (coefficient != 1 || factors.size() != 1 || factors[0]->kind != Kind::symbol)
    return std::nullopt;
  return factors[0]->id;
}

llvm::SmallVector<unsigned, 4> symbols_of(const Size& size) {
  llvm::SmallVector<unsigned, 4> ids;
  if (size.is_constant()) return ids;
  for (const Term& term : size.formula()->terms) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Kind::symbol) ids.push_back(atom->id);
      ids.append(symbols_of(atom->lhs));
      ids.append(symbols_of(atom->rhs));
    }
  }
  llvm::sort(ids);
  ids.erase(llvm::unique(ids), ids.end());
  return ids;
}

std::optional<Size> exact_quotient(const Size& a, const Size& b) {
  if (b.example() == 0 || a.example() == INT64_MIN) return std::nullopt;
  Division division(a, b);
  if (!division.rest.empty()) return std::nullopt;
  return Polynomial::make(std::move(division.quotient), a.example() / b.example());
}

bool same(Sizes a, Sizes b) {
  return std::ranges::equal(a, b, [](const Size& x, const Size& y) { return same(x, y); });
}

bool are_constant(Sizes sizes) { return llvm::all_of(sizes, std::mem_fn(&Size::is_constant)); }

llvm::SmallVector<std::int64_t, 6> examples_of(Sizes sizes) {
  return llvm::map_to_vector<6>(sizes, std::mem_fn(&Size::example));
}

Size element_count(Sizes shape) {
  return std::accumulate(shape.begin(), shape.end(), Size(1), std::multiplies());
}

}  // namespace braze::ir
