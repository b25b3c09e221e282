#include "ir/index/size.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/index/conditions.h"
#include "ir/index/polynomial.h"

namespace braze::ir {
namespace {

using Atom = Polynomial::Atom;
using Division = Polynomial::Division;
using Term = Polynomial::Term;
using Terms = Polynomial::Terms;
using Kind = Atom::Kind;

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

Size Size::symbol(unsigned id, std::int64_t example) {
  return Polynomial::make(Atom{.id = id}, example);
}

std::int64_t Size::fixed() const {
  test_equal(*this, example_);
  return example_;
}

const Polynomial* Size::formula() const { return static_cast<const Polynomial*>(formula_.get()); }
std::uint64_t Size::hash() const { return formula_ ? formula()->hash : bits(); }
bool Size::same_formulas(const Size& a, const Size& b) { return written_alike(a, b); }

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
  if (!overflows && Polynomial::accumulate(sum, Polynomial::terms_of(b), {sign}))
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
                   [&](const Term& by) { return Polynomial::accumulate(product, terms, by); })) {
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
  if (!Polynomial::accumulate(division.quotient, Polynomial::terms_of(fraction), {1}))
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
