// The functions whose accuracy braze promises, with their definitions in extended precision.
#pragma once

#include <braze/braze.h>

#include <limits>
#include <ostream>
#include <span>
#include <string_view>

namespace braze::accuracy {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "the reference needs more digits than f64");

struct Subject {
  std::string_view name;
  /// Exactly one of these pairs is set.
  Expr (*unary)(const Expr&) = nullptr;
  Real (*exact_unary)(Real) = nullptr;
  Expr (*binary)(const Expr&, const Expr&) = nullptr;
  Real (*exact_binary)(Real, Real) = nullptr;

  /// 4 for the C library's functions, whose zeros must have C's sign too; 8 for activations.
  double ulps = 4;
  /// Whether an absolute error of one epsilon is also within the bound.
  bool absolute = false;
  /// For a function that swings between neighbouring floats: a quick estimate within one ULP.
  float (*estimate)(float) = nullptr;

  [[nodiscard]] Real exact(Real x, Real y) const {
    return exact_unary != nullptr ? exact_unary(x) : exact_binary(x, y);
  }
};

std::span<const Subject> subjects();

inline std::ostream& operator<<(std::ostream& stream, const Subject& subject) {
  return stream << subject.name;
}

}  // namespace braze::accuracy
