// Operators on tensors, so that the code that builds a formula reads as the formula does.
#pragma once

#include "ir/dialect/tensor_builder.h"

namespace braze::ir {

/// A tensor, with operators that append primitives.
struct Term {
  TensorBuilder* builder = nullptr;
  mlir::Value value;

  [[nodiscard]] bool is_f32() const { return element_of(value).isF32(); }
  [[nodiscard]] mlir::Value operand(double number) const { return builder->number(number, value); }
  [[nodiscard]] static mlir::Value operand(const Term& term) { return term.value; }

  /// `Op` of this term and the `others`, which are terms or numbers.
  template <class Op>
  [[nodiscard]] Term apply(const auto&... others) const {
    return {.builder = builder, .value = builder->apply<Op>(value, operand(others)...)};
  }

  Term operator-() const { return apply<NegOp>(); }
  Term operator+(const auto& other) const { return apply<AddOp>(other); }
  Term operator-(const auto& other) const { return apply<SubOp>(other); }
  Term operator*(const auto& other) const { return apply<MulOp>(other); }
  Term operator/(const auto& other) const { return apply<DivOp>(other); }
  Term operator<(double bound) const { return apply<LessOp>(bound); }
  Term operator>(double bound) const { return apply<GreaterOp>(bound); }
};

Term fma(const Term& a, const auto& b, const auto& c) { return a.apply<FmaOp>(b, c); }
inline Term where(const Term& test, const Term& a, const Term& b) {
  return test.apply<WhereOp>(a, b);
}
inline Term at_least(const Term& x, double low) { return x.apply<MaximumOp>(low); }
inline Term at_most(const Term& x, double high) { return x.apply<MinimumOp>(high); }
inline Term abs(const Term& x) { return x.apply<AbsOp>(); }
inline Term bounded_exp(const Term& x) { return x.apply<BoundedExpOp>(); }
inline Term expm1(const Term& x) { return x.apply<Expm1Op>(); }
inline Term logistic(const Term& x) { return x.apply<LogisticOp>(); }
inline Term scale(const Term& x, double factor) { return factor == 1 ? x : x * factor; }

}  // namespace braze::ir
