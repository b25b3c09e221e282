// Integer expressions over coordinates: the algebra behind every view, pad and window.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "ir/index/size.h"

namespace braze::ir {

/// An immutable expression over the variables d0, d1, ...: a constant plus multiples of atoms,
/// where an atom is a variable, a quotient, a remainder, a minimum, a maximum or an absolute value.
/// The constant, the coefficients and the divisors are sizes, and so may be formulas.
///
/// Sums are kept flat and sorted, so equal linear forms compare equal. Rewrites that need the
/// ranges of the variables are in `Domain`. Cheap to copy, and safe to share between threads.
class IndexExpr {
 public:
  enum class Kind : std::uint8_t { variable, floor_div, mod, min, max, abs, sum };
  struct Term;
  class Terms;

  IndexExpr() = default;
  template <std::integral Integer>
  IndexExpr(Integer constant) : constant_(constant) {}
  IndexExpr(Size constant) : constant_(std::move(constant)) {}
  static IndexExpr variable(unsigned id);

  /// A constant is a sum without terms.
  Kind kind() const;
  std::optional<Size> as_size() const { return node_ ? std::nullopt : std::optional(constant_); }
  std::optional<std::int64_t> as_constant() const {
    return node_ ? std::nullopt : constant_.as_constant();
  }
  bool has_variables() const { return node_ != nullptr; }
  /// Whether any of its sizes is a formula.
  bool has_symbols() const;

  /// Any expression seen as a sum: `constant_term()` plus `terms()`.
  const Size& constant_term() const { return constant_; }
  Terms terms() const;
  /// The factor on `atom` in this sum, or 0.
  Size coefficient(const IndexExpr& atom) const;

  /// The number of a variable: 2 for d2.
  unsigned id() const;
  /// The operands of an atom other than a variable. The right operand of a quotient or remainder is
  /// its divisor; `abs` has only a left one.
  const IndexExpr& lhs() const;
  const IndexExpr& rhs() const;
  const Size& divisor() const { return rhs().constant_; }

  bool depends_on(unsigned variable) const;
  /// The number of atoms, counting each time that one is used.
  std::int64_t size() const;
  /// A hash that is the same in every process.
  std::uint64_t hash() const;

  /// Visits every atom, operands before their users.
  void for_each_atom(llvm::function_ref<void(const IndexExpr&)> visit) const;
  /// Rebuilds the expression with `replace` applied to each operand: to each atom, for a sum.
  IndexExpr map_operands(llvm::function_ref<IndexExpr(const IndexExpr&)> replace) const;
  /// Replaces each variable `i` by `values[i]`, all at once. Later variables stay.
  IndexExpr substitute(llvm::ArrayRef<IndexExpr> values) const;
  IndexExpr substitute(unsigned variable, const IndexExpr& value) const;
  /// Rebuilds the expression with `replace` applied to each of its sizes.
  IndexExpr map_sizes(llvm::function_ref<Size(const Size&)> replace) const;
  /// The value when each variable `i` is `values[i]`.
  Size evaluate(Sizes values) const;
  /// The same with the examples of its sizes, and much faster.
  std::int64_t example_at(llvm::ArrayRef<std::int64_t> values) const;

  /// Whether they are written alike. It records no condition.
  friend bool operator==(const IndexExpr& a, const IndexExpr& b);
  friend IndexExpr add_multiple(const IndexExpr& a, const IndexExpr& b, const Size& factor);
  friend IndexExpr operator*(const IndexExpr& a, const Size& factor) {
    return add_multiple(IndexExpr(), a, factor);
  }
  friend IndexExpr floor_div(const IndexExpr& a, const Size& divisor);
  friend IndexExpr mod(const IndexExpr& a, const Size& divisor);
  friend IndexExpr min(const IndexExpr& a, const IndexExpr& b);
  friend IndexExpr max(const IndexExpr& a, const IndexExpr& b);
  friend IndexExpr abs(const IndexExpr& a);

 private:
  struct Node;
  class Sum;

  IndexExpr(std::shared_ptr<const Node> node, Size constant)
      : node_(std::move(node)), constant_(std::move(constant)) {}
  static IndexExpr make_atom(Kind kind, IndexExpr lhs, IndexExpr rhs);

  // The value is `*node_ + constant_`, so that shifting an expression allocates nothing.
  std::shared_ptr<const Node> node_;
  Size constant_;
};

struct IndexExpr::Term {
  IndexExpr atom;
  Size coefficient;
};

/// A range of an expression's terms. It keeps them alive, and copies none.
class IndexExpr::Terms {
 public:
  const Term* begin() const { return listed_ != nullptr ? listed_ : &whole_; }
  const Term* end() const { return begin() + size_; }
  std::size_t size() const { return size_; }
  const Term& operator[](std::size_t index) const { return begin()[index]; }
  operator llvm::ArrayRef<Term>() const& { return {begin(), size_}; }
  operator llvm::ArrayRef<Term>() const&& = delete;

 private:
  friend class IndexExpr;
  explicit Terms(const IndexExpr& e);

  /// The one term of an atom, and the owner of a sum's.
  Term whole_;
  const Term* listed_ = nullptr;
  std::size_t size_ = 0;
};

inline IndexExpr::Terms IndexExpr::terms() const { return Terms(*this); }

/// `a + b * factor`, in one step.
IndexExpr add_multiple(const IndexExpr& a, const IndexExpr& b, const Size& factor);

inline IndexExpr operator+(const IndexExpr& a, const IndexExpr& b) { return add_multiple(a, b, 1); }
inline IndexExpr operator-(const IndexExpr& a, const IndexExpr& b) {
  return add_multiple(a, b, -1);
}
inline IndexExpr operator-(const IndexExpr& a) { return a * -1; }

/// Division rounds down and the remainder is never negative. `divisor` must be positive.
IndexExpr floor_div(const IndexExpr& a, const Size& divisor);
IndexExpr mod(const IndexExpr& a, const Size& divisor);
IndexExpr min(const IndexExpr& a, const IndexExpr& b);
IndexExpr max(const IndexExpr& a, const IndexExpr& b);
IndexExpr abs(const IndexExpr& a);

inline IndexExpr ceil_div(const IndexExpr& a, const Size& divisor) {
  return floor_div(a + (divisor - 1), divisor);
}
inline IndexExpr clamp(const IndexExpr& a, const Size& lo, const Size& hi) {
  return min(max(a, IndexExpr(lo)), IndexExpr(hi));
}

/// Whether each term of `e` is a multiple of `factor`, whatever the symbols are.
bool is_multiple(const IndexExpr& e, const Size& factor);
/// Whether `test` holds for every variable in `e`.
bool all_variables(const IndexExpr& e, llvm::function_ref<bool(unsigned)> test);

inline llvm::hash_code hash_value(const IndexExpr& e) { return e.hash(); }
llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const IndexExpr& e);

/// A position in a tensor, as a function of some other position: an index map.
using Coordinates = llvm::SmallVector<IndexExpr, 6>;

inline llvm::hash_code hash_value(const Coordinates& map) { return llvm::hash_combine_range(map); }

/// d`first`, d`first + 1`, ...
Coordinates identity_coordinates(std::size_t rank, unsigned first = 0);
/// Each of `map`'s expressions, at the position `at`.
Coordinates compose(llvm::ArrayRef<IndexExpr> map, llvm::ArrayRef<IndexExpr> at);
/// The row-major offset of `at` in `shape`, and the reverse. Extents must be positive.
IndexExpr linearize(llvm::ArrayRef<IndexExpr> at, Sizes shape);
Coordinates delinearize(const IndexExpr& offset, Sizes shape);

}  // namespace braze::ir
