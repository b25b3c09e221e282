// Extents, strides and offsets that may be formulas over symbols.
//
// The compiler plans for one call, and so always knows each size's value in that call: its
// *example*. Arithmetic keeps the formula beside the example. A comparison answers by the examples,
// and records the answer as a condition (ir/index/conditions.h). So whatever is planned holds for
// all sizes that meet the conditions, and a static shape is the case that records none.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/raw_ostream.h>

#include <concepts>
#include <cstdint>
#include <optional>

namespace braze::ir {

struct Polynomial;

/// Cheap to copy, and safe to share between threads. Sums and products of numbers wrap.
class Size {
 public:
  Size() = default;
  template <std::integral Integer>
  Size(Integer number) : example_(static_cast<std::int64_t>(number)) {}
  static Size symbol(unsigned id, std::int64_t example);

  bool is_constant() const { return !formula_; }
  std::optional<std::int64_t> as_constant() const {
    return formula_ ? std::nullopt : std::optional(example_);
  }
  /// Whether this is `number` at all sizes. It records nothing.
  bool is(std::int64_t number) const { return !formula_ && example_ == number; }
  /// The value in the call at hand. It records nothing, so it suits only messages, and choices that
  /// cannot make a result wrong.
  std::int64_t example() const { return example_; }
  double estimate() const { return static_cast<double>(example_); }
  /// The value, which becomes a condition.
  std::int64_t fixed() const;

  /// Null for a constant.
  const Polynomial* formula() const;
  /// It is the same in every process, and for every example.
  std::uint64_t hash() const;
  /// A minimum or a maximum may be kept, or replaced by the operand that a comparison picks.
  enum class Extremes : std::uint8_t { keep, decide };
  /// Replaces each symbol `i` by `values[i]`.
  Size substitute(llvm::ArrayRef<Size> values, Extremes extremes = Extremes::keep) const;

  /// Whether `a` and `b` are written alike, and so are equal at all sizes. It records nothing.
  friend bool same(const Size& a, const Size& b) {
    return a.example_ == b.example_ && (a.formula_ == b.formula_ || same_formulas(a, b));
  }

  friend Size operator+(const Size& a, const Size& b) {
    return are_constant(a, b) ? Size(a.bits() + b.bits()) : add(a, b, 1);
  }
  friend Size operator-(const Size& a, const Size& b) {
    return are_constant(a, b) ? Size(a.bits() - b.bits()) : add(a, b, -1);
  }
  friend Size operator*(const Size& a, const Size& b) {
    return are_constant(a, b) ? Size(a.bits() * b.bits()) : multiply(a, b);
  }
  Size operator-() const { return 0 - *this; }
  Size& operator+=(const Size& other) { return *this = *this + other; }
  Size& operator-=(const Size& other) { return *this = *this - other; }
  Size& operator*=(const Size& other) { return *this = *this * other; }

  friend bool operator==(const Size& a, const Size& b) {
    return are_constant(a, b) ? a.example_ == b.example_ : test_equal(a, b);
  }
  friend bool operator<(const Size& a, const Size& b) {
    return are_constant(a, b) ? a.example_ < b.example_ : test_less(a, b);
  }
  friend bool operator>(const Size& a, const Size& b) { return b < a; }
  friend bool operator<=(const Size& a, const Size& b) { return !(b < a); }
  friend bool operator>=(const Size& a, const Size& b) { return !(a < b); }

 private:
  friend struct Polynomial;
  struct Shared : llvm::ThreadSafeRefCountedBase<Shared> {
    virtual ~Shared() = default;
  };

  static bool are_constant(const Size& a, const Size& b) { return !a.formula_ && !b.formula_; }
  std::uint64_t bits() const { return static_cast<std::uint64_t>(example_); }
  static bool same_formulas(const Size& a, const Size& b);
  static Size add(const Size& a, const Size& b, std::int64_t sign);
  static Size multiply(const Size& a, const Size& b);
  static bool test_equal(const Size& a, const Size& b);
  static bool test_less(const Size& a, const Size& b);

  std::int64_t example_ = 0;
  llvm::IntrusiveRefCntPtr<const Shared> formula_;
};

using Sizes = llvm::ArrayRef<Size>;
using Extents = llvm::SmallVector<Size, 6>;

// These give formulas, and record nothing. A divisor must be positive. Division rounds down.

Size floor_div(const Size& a, const Size& divisor);
Size mod(const Size& a, const Size& divisor);
inline Size ceil_div(const Size& a, const Size& divisor) { return floor_div(a - 1, divisor) + 1; }
inline Size align_up(const Size& a, const Size& unit) { return ceil_div(a, unit) * unit; }
Size min(const Size& a, const Size& b);
Size max(const Size& a, const Size& b);
Size gcd(const Size& a, const Size& b);
/// `value`, as a formula that no rule sees through. Code is then the same for any value, and for
/// any relation between the values that have different `id`s.
Size opaque(unsigned id, const Size& value);

/// Records the sign.
inline Size abs(const Size& a) { return a < 0 ? -a : a; }

// Tests for an optimisation, which is merely left out if they give false.

/// Records a condition only if it gives true.
bool assume_at_most(const Size& a, const Size& b);
inline bool assume_equal(const Size& a, const Size& b) {
  return a.example() == b.example() && a == b;
}
/// Whether `divisor`, which is positive, divides `a` at all sizes. It records nothing.
inline bool always_divides(const Size& divisor, const Size& a) { return mod(a, divisor).is(0); }
/// A positive divisor of both at all sizes: the greatest, if they are constants. `a` is positive.
Size common_factor(const Size& a, const Size& b);

bool same(Sizes a, Sizes b);
bool are_constant(Sizes sizes);
llvm::SmallVector<std::int64_t, 6> examples_of(Sizes sizes);
Size element_count(Sizes shape);
inline bool is_empty(Sizes shape) { return llvm::is_contained(shape, Size(0)); }

inline llvm::hash_code hash_value(const Size& size) { return size.hash(); }
inline llvm::hash_code hash_value(const Extents& sizes) { return llvm::hash_combine_range(sizes); }
/// Symbol `i` is written `s`i.
llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Size& size);

}  // namespace braze::ir
