// A value under construction, with operators, so that formulas read as formulas.
#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "codegen/math/elementwise.h"

namespace braze::codegen::math {

/// Where operations are appended, and what they may assume.
struct Target {
  mlir::ImplicitLocOpBuilder* builder = nullptr;
  Arithmetic arithmetic;
};

/// A scalar or a vector of `f32`, `f64`, integers or booleans. Each operator appends one operation
/// with no fast-math flag, so floats round as written and integers wrap.
class Lanes {
 public:
  /// `element` is the type in the `braze` dialect, which tells signed from unsigned.
  Lanes(Target target, mlir::Value value, mlir::Type element)
      : target_(target), value_(value), element_(element) {}

  [[nodiscard]] mlir::ImplicitLocOpBuilder& builder() const { return *target_.builder; }
  [[nodiscard]] const Arithmetic& arithmetic() const { return target_.arithmetic; }
  [[nodiscard]] mlir::Value value() const { return value_; }
  [[nodiscard]] mlir::Type element() const { return element_; }

  [[nodiscard]] int width() const { return static_cast<int>(element_.getIntOrFloatBitWidth()); }
  [[nodiscard]] bool is_float() const { return element_.isFloat(); }
  [[nodiscard]] bool is_boolean() const { return element_.isInteger(1); }
  [[nodiscard]] bool is_signed() const { return element_.isSignlessInteger() && !is_boolean(); }
  /// The bits of a float's significand, not counting the implicit one.
  [[nodiscard]] int fraction_bits() const { return width() == 32 ? 23 : 52; }
  /// A float's greatest exponent, which is also its bias.
  [[nodiscard]] int max_exponent() const { return width() == 32 ? 127 : 1023; }

  /// The value of every lane, if that is a constant. Otherwise null.
  [[nodiscard]] mlir::Attribute constant() const;

  /// The type of as many lanes of `element`.
  [[nodiscard]] mlir::Type type_of(mlir::Type element) const;
  /// Another value for the same target; by default of the same element type.
  [[nodiscard]] Lanes with(mlir::Value value, mlir::Type element = {}) const {
    return {target_, value, element ? element : element_};
  }
  /// The same value, for functions of full accuracy or for fast ones.
  [[nodiscard]] Lanes with_fast(bool fast) const;
  /// The same bits as another type of the same width.
  [[nodiscard]] Lanes as(mlir::Type element) const;
  /// The same bits as a signed integer.
  [[nodiscard]] Lanes bits() const;
  /// The same bits as an unsigned integer.
  [[nodiscard]] Lanes unsigned_bits() const;
  /// The same bits as an `f32` or an `f64`.
  [[nodiscard]] Lanes as_float() const;
  /// C's conversion between integers, `f32` and `f64`. A float that the integer type cannot hold
  /// gives poison, which only a `select` may discard.
  [[nodiscard]] Lanes to(mlir::Type element) const;

 private:
  Target target_;
  mlir::Value value_;
  mlir::Type element_;
};

/// `Lanes`, or a number that takes the type of the lanes beside it.
class Operand {
 public:
  Operand(const Lanes& lanes) : value_(lanes) {}
  Operand(double number) : value_(number) {}
  template <std::integral Integer>
  Operand(Integer number) : value_(static_cast<std::int64_t>(number)) {}

  /// Null for a number.
  [[nodiscard]] const Lanes* lanes() const { return std::get_if<Lanes>(&value_); }
  /// The lanes, or the number in the type and shape of `model`.
  [[nodiscard]] Lanes like(const Lanes& model) const;

 private:
  std::variant<Lanes, double, std::int64_t> value_;
};

/// `number` in the type and shape of `model`.
inline Lanes splat(const Operand& number, const Lanes& model) { return number.like(model); }

Lanes operator-(const Lanes& x);
Lanes operator~(const Lanes& x);
Lanes operator+(const Operand& a, const Operand& b);
Lanes operator-(const Operand& a, const Operand& b);
Lanes operator*(const Operand& a, const Operand& b);
/// For integers, undefined where C's is.
Lanes operator/(const Operand& a, const Operand& b);
Lanes operator&(const Operand& a, const Operand& b);
Lanes operator|(const Operand& a, const Operand& b);
Lanes operator^(const Operand& a, const Operand& b);
/// Shifts by the width or more give poison.
Lanes operator<<(const Operand& a, const Operand& b);
Lanes operator>>(const Operand& a, const Operand& b);

/// As in C, only `!=` holds for NaN.
Lanes operator==(const Operand& a, const Operand& b);
Lanes operator!=(const Operand& a, const Operand& b);
Lanes operator<(const Operand& a, const Operand& b);
Lanes operator<=(const Operand& a, const Operand& b);
Lanes operator>(const Operand& a, const Operand& b);
Lanes operator>=(const Operand& a, const Operand& b);
Lanes is_either_nan(const Lanes& a, const Lanes& b);
inline Lanes is_nan(const Lanes& x) { return is_either_nan(x, x); }

/// At least one of `a` and `b` must be `Lanes`.
Lanes select(const Lanes& condition, const Operand& a, const Operand& b);
/// Whether a clamp of `x` also keeps a NaN in its bound.
bool has_nan_max(const Lanes& x);
/// Clamps in one instruction. A NaN in `x` stays, and one in the bound is otherwise ignored.
Lanes at_least(const Lanes& x, const Operand& low);
Lanes at_most(const Lanes& x, const Operand& high);
/// As `at_least(x, 0)`, but a NaN becomes 0.
Lanes positive_part(const Lanes& x);

Lanes abs(const Lanes& x);
Lanes sqrt(const Lanes& x);
Lanes copysign(const Operand& magnitude, const Lanes& sign);
/// `a * b + c`, rounded once if the target can and otherwise twice.
Lanes fma(const Operand& a, const Operand& b, const Operand& c);
/// A float with its `count` least significant bits cleared.
Lanes clear_low_bits(const Lanes& x, int count);

using LanesList = llvm::SmallVector<Lanes, 3>;

/// What one pass through a loop leaves: the new state, and the lanes that need another pass.
struct LoopStep {
  LanesList state;
  Lanes unfinished;
};

/// Runs `body` once, and again while any lane is unfinished. `body` must leave the result of a
/// finished lane as it is.
LanesList iterate(llvm::ArrayRef<Lanes> state,
                  llvm::function_ref<LoopStep(llvm::ArrayRef<Lanes>)> body);

/// `usual`, with the lanes where `condition` holds taken from `rare`, which runs only if there are
/// any.
LanesList patch(llvm::ArrayRef<Lanes> usual, const Lanes& condition,
                llvm::function_ref<LanesList()> rare);

}  // namespace braze::codegen::math
