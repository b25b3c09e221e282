#include "ir/analysis/injectivity.h"

#include <numeric>

#include "ir/dialect/type_rules.h"
#include "ir/index/domain.h"

namespace braze::ir {
namespace {

using Kind = IndexExpr::Kind;

/// The expressions whose values follow from a map's. Each rule adds only such expressions.
class Deduction {
 public:
  Deduction(llvm::ArrayRef<IndexExpr> map, Sizes shape) : shape_(shape), domain_(shape) {
    for (const IndexExpr& e : map) {
      learn(e);
      e.for_each_atom([&](const IndexExpr& atom) { note_division(atom); });
    }
  }

  bool finds_every_variable() {
    const auto is_found = [&](const IndexExpr& e) { return is_known(e); };
    for (std::size_t before = 0; !llvm::all_of(identity_coordinates(shape_.size()), is_found);) {
      if (known_.size() == before) return false;
      before = known_.size();
      for (std::size_t i = 0; i < before; ++i) {
        const IndexExpr e = unknown_part(known_[i]);
        learn(e);
        split_digits(in_digits(e));
        undo_remainder(e);
        undo_remainder(IndexExpr(known_[i]));
      }
      for (const auto& [e, divisor] : llvm::to_vector(divisions_)) {
        if (is_known(floor_div(e, divisor)) && is_known(mod(e, divisor))) learn(e);
      }
      // Elimination makes many new sums, so it waits until nothing else helps.
      if (known_.size() == before) eliminate();
    }
    return true;
  }

 private:
  static constexpr std::size_t most_known = 256;

  /// Without its constant or a common factor, and with a positive first term.
  static IndexExpr normalize(const IndexExpr& e) {
    const auto terms = e.terms();
    std::int64_t factor = 0;
    for (const auto& term : terms) factor = std::gcd(factor, term.coefficient.fixed());
    if (factor == 0) return 0;
    if (terms[0].coefficient < 0) factor = -factor;
    IndexExpr result;
    for (const auto& [atom, coefficient] : terms)
      result = result + atom * (coefficient.fixed() / factor);
    return result;
  }

  void note_division(const IndexExpr& atom) {
    if (atom.kind() != Kind::floor_div && atom.kind() != Kind::mod) return;
    const std::pair division(atom.lhs(), atom.divisor().fixed());
    if (!llvm::is_contained(divisions_, division)) divisions_.push_back(division);
  }

  void learn(const IndexExpr& e) {
    const IndexExpr form = normalize(domain_.simplify(e));
    if (form.as_constant() || known_.size() == most_known || llvm::is_contained(known_, form)) {
      return;
    }
    known_.push_back(form);
    form.for_each_atom([&](const IndexExpr& atom) { note_division(atom); });
  }

  bool is_known(const IndexExpr& e) const { return follows(domain_.simplify(e)); }

  bool follows(const IndexExpr& simplified) const {
    const IndexExpr rest = normalize(unknown_part(simplified));
    return rest.as_constant() || llvm::is_contained(known_, rest) ||
           llvm::is_contained(known_, normalize(simplified));
  }

  IndexExpr unknown_part(const IndexExpr& e) const {
    IndexExpr rest;
    for (const auto& [atom, coefficient] : e.terms()) {
      const bool known =
          llvm::is_contained(known_, atom) ||
          (atom.kind() != Kind::variable && follows(atom.lhs()) && follows(atom.rhs()));
      if (!known) rest = rest + atom * coefficient;
    }
    return rest;
  }

  /// Where a sum has `x` beside `x / c` or `x % c`, writes `x` as its quotient and its remainder.
  static IndexExpr in_digits(IndexExpr e) {
    for (const auto& term : e.terms()) {
      if (term.atom.kind() != Kind::floor_div && term.atom.kind() != Kind::mod) continue;
      const IndexExpr& x = term.atom.lhs();
      const Size& divisor = term.atom.divisor();
      e = e + (floor_div(x, divisor) * divisor + mod(x, divisor) - x) * e.coefficient(x);
    }
    return e;
  }

  /// `high + low` gives both, if `low` varies by less than a step of `high`.
  void split_digits(const IndexExpr& e) {
    auto terms = llvm::to_vector<4>(e.terms());
    llvm::sort(terms, [](const auto& a, const auto& b) {
      return abs(a.coefficient) > abs(b.coefficient);
    });
    IndexExpr high;
    std::int64_t step = 0;
    for (const auto& [atom, coefficient] : terms) {
      high = high + atom * coefficient;
      step = std::gcd(step, coefficient.fixed());
      if (domain_.range(e - high).size() > step) continue;
      learn(high);
      learn(e - high);
    }
  }

  /// `(known + x) % n` gives `x`, if that takes at most `n` consecutive values.
  void undo_remainder(const IndexExpr& e) {
    const IndexExpr atom = normalize(e);
    if (atom.kind() != Kind::mod) return;
    const IndexExpr unknown = unknown_part(atom.lhs());
    const IndexExpr x = normalize(unknown);
    if (x.as_constant()) return;
    const Size step = floor_div(unknown.terms()[0].coefficient, x.terms()[0].coefficient);
    const Size period = floor_div(atom.divisor(), gcd(atom.divisor(), step));
    if (domain_.range(x).size() <= period) learn(x);
  }

  /// Two sums that start with the same atom give one without it.
  void eliminate() {
    const auto sums = llvm::to_vector(known_);
    const auto scales = [&](const IndexExpr& e, const Size& factor) {
      return magnitude(e, shape_) <= floor_div(Size(index_limit), factor);
    };
    for (const auto& [i, a] : llvm::enumerate(sums)) {
      for (const IndexExpr& b : llvm::ArrayRef(sums).take_front(i)) {
        const IndexExpr::Term s = a.terms()[0];
        const IndexExpr::Term t = b.terms()[0];
        if (s.atom == t.atom && scales(a, t.coefficient) && scales(b, s.coefficient)) {
          learn(a * t.coefficient - b * s.coefficient);
        }
      }
    }
  }

  Sizes shape_;
  Domain domain_;
  /// Simplified and normalised.
  llvm::SmallVector<IndexExpr> known_;
  /// What the map divides, and by what.
  llvm::SmallVector<std::pair<IndexExpr, std::int64_t>> divisions_;
};

}  // namespace

bool is_one_to_one(llvm::ArrayRef<IndexExpr> map, Sizes shape) {
  return is_empty(shape) || Deduction(map, shape).finds_every_variable();
}

}  // namespace braze::ir
