#include "ir/index/polynomial.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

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

bool alike(const std::shared_ptr<const Atom>& a, const std::shared_ptr<const Atom>& b) {
  return a == b || (a->hash == b->hash && a->kind == b->kind && a->id == b->id &&
                    written_alike(a->lhs, b->lhs) && written_alike(a->rhs, b->rhs));
}

bool alike(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return alike(x, y); });
}

/// Multiplying two products by a third keeps this order.
bool precedes(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, by_hash);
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

bool Polynomial::accumulate(Terms& sum, const Terms& terms, const Term& by) {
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

Polynomial::Division::Division(const Size& a, const Size& divisor) : rest(terms_of(a)) {
  const Terms by = terms_of(divisor);
  for (std::size_t i = 0; i < rest.size();) {
    const std::optional<Term> part = divide(rest[i], by.front());
    if (!part) {
      ++i;
    } else if (!accumulate(quotient, {*part}, {1}) ||
               !accumulate(rest, by, {-part->coefficient, part->factors})) {
      quotient.clear();
      rest = terms_of(a);
      return;
    }
  }
}

std::optional<std::int64_t> Polynomial::Division::constant_rest() const {
  if (rest.empty()) return 0;
  return rest.front().factors.empty() ? std::optional(rest.front().coefficient) : std::nullopt;
}

bool written_alike(const Size& a, const Size& b) {
  if (a.is_constant() || b.is_constant()) return a.as_constant() == b.as_constant();
  return a.hash() == b.hash() &&
         std::ranges::equal(a.formula()->terms, b.formula()->terms, [](auto& x, auto& y) {
           return x.coefficient == y.coefficient && alike(x.factors, y.factors);
         });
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
  return written_alike(variable_part(a), variable_part(b));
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
  Polynomial::Division division(a, b);
  if (!division.rest.empty()) return std::nullopt;
  return Polynomial::make(std::move(division.quotient), a.example() / b.example());
}

}  // namespace braze::ir
