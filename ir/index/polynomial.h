// The normal form of a size's formula. Only code that takes formulas apart needs this.
#pragma once

#include <memory>

#include "ir/index/size.h"

namespace braze::ir {

/// A sum of products of atoms, in one order, so that equal polynomials are written alike.
struct Polynomial final : Size::Shared {
  /// A symbol, or an operation that is no sum or product. The examples inside mean nothing.
  struct Atom {
    enum class Kind : std::uint8_t { symbol, floor_div, mod, min, max, gcd, opaque };

    Kind kind = Kind::symbol;
    /// The number of a symbol, or of an opaque value.
    unsigned id = 0;
    Size lhs, rhs;
    std::uint64_t hash = 0;
  };
  using Factors = llvm::SmallVector<std::shared_ptr<const Atom>, 2>;
  struct Term {
    std::int64_t coefficient = 0;
    /// They ascend by hash. The constant term has none.
    Factors factors;
  };
  using Terms = llvm::SmallVector<Term, 2>;

  /// `quotient * divisor + rest`, where no term of the rest is a multiple of the divisor's first.
  struct Division {
    Division(const Size& a, const Size& divisor);
    /// The rest, if it is a number.
    std::optional<std::int64_t> constant_rest() const;

    Terms quotient;
    Terms rest;
  };

  /// The terms of any size, with those of the highest degree first.
  static Terms terms_of(const Size& size);
  /// The sum of `terms`, which are in order, if its value in the call at hand is `example`.
  static Size make(Terms terms, std::int64_t example);
  static Size make(Atom atom, std::int64_t example);
  /// Adds `term * by` to `sum`, for each of `terms`. Returns false if a coefficient overflows, or
  /// the sum has too many terms.
  [[nodiscard]] static bool accumulate(Terms& sum, const Terms& terms, const Term& by);

  Terms terms;
  std::uint64_t hash = 0;
};

/// As `same`, whatever the examples of formulas are.
bool written_alike(const Size& a, const Size& b);
/// The symbol that `size` is, if it is one.
std::optional<unsigned> as_symbol(const Size& size);
/// The term of `size` that has no factors.
std::int64_t constant_part(const Size& size);
bool differ_by_a_constant(const Size& a, const Size& b);
/// In ascending order.
llvm::SmallVector<unsigned, 4> symbols_of(const Size& size);
/// `a / b`, if the polynomial `b` divides `a` and its example is not 0.
std::optional<Size> exact_quotient(const Size& a, const Size& b);

}  // namespace braze::ir
