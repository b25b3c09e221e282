#include <braze/ops/elementwise.h>

#include <limits>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

template <class Op>
Expr unary(const char* name, const Operand& x, Elements accepted = Op::accepted) {
  GraphBuilder builder(name, x);
  const auto [values, weak] = builder.unify({&x}, accepted);
  return builder.finish(builder.apply<Op>(values[0]), weak);
}

template <class Op>
Expr binary(const char* name, const Operand& a, const Operand& b,
            Elements accepted = Op::accepted) {
  GraphBuilder builder(name, a, b);
  const auto [values, weak] = builder.unify({&a, &b}, accepted);
  return builder.finish(builder.apply<Op>(values[0], values[1]), weak);
}

template <class Op>
Expr rounding(const char* name, const Operand& x) {
  GraphBuilder builder(name, x);
  const auto [values, weak] = builder.unify({&x}, Elements::numbers);
  return builder.finish(element_of(values[0]).isFloat() ? builder.apply<Op>(values[0]) : values[0],
                        weak);
}

}  // namespace

Expr cast(const Operand& x, DType dtype) {
  GraphBuilder builder("cast", x);
  const Value value = builder.tensor(x);
  const mlir::Type element = builder.type(dtype);
  if (!ir::is_half(element)) return builder.finish(builder.cast(value, element));
  return builder.finish(
      ir::CastOp::create(builder, ir::tensor_type(shape_of(value), element), value));
}

Expr bitcast(const Operand& x, DType dtype) {
  GraphBuilder builder("bitcast", x);
  const Value value = builder.tensor(x);
  const DType from = to_dtype(element_of(value));
  if (size_of(from) != size_of(dtype)) builder.fail("{} and {} differ in size", from, dtype);
  if (from == DType::boolean || dtype == DType::boolean)
    return builder.finish(builder.cast(value, builder.type(dtype)));
  return builder.finish(
      ir::BitcastOp::create(builder, ir::tensor_type(shape_of(value), builder.type(dtype)), value));
}

Expr where(const Operand& condition, const Operand& a, const Operand& b) {
  GraphBuilder builder("where", condition, a, b);
  const bool is_weak = GraphBuilder::is_weak(condition);
  const Value test = is_weak ? builder.convert(condition, builder.getI1Type())
                             : builder.tensor(condition, Elements::booleans);
  const auto [values, weak] =
      builder.unify({&a, &b}, Elements::any, is_weak ? DType::f64 : DType::f32);
  builder.check(ir::broadcast_shape({test, values[0], values[1]}));
  return builder.finish(builder.apply<ir::WhereOp>(test, values[0], values[1]), weak && is_weak);
}

Expr pow(const Operand& base, const Operand& exponent) {
  return binary<ir::PowOp>("pow", base, exponent);
}

Expr clip(const Operand& x, const Operand& low, const Operand& high) {
  GraphBuilder builder("clip", x, low, high);
  const auto [values, weak] = builder.unify({&x, &low, &high}, Elements::any);
  return builder.finish(builder.apply<ir::ClipOp>(values[0], values[1], values[2]), weak);
}

Expr is_nan(const Operand& x) {
  GraphBuilder builder("is_nan", x);
  const Value value = builder.tensor(x);
  return builder.finish(builder.apply<ir::NotEqualOp>(value, value), GraphBuilder::is_weak(x));
}

Expr is_inf(const Operand& x) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  GraphBuilder builder("is_inf", x);
  const Value value = builder.tensor(x);
  const Value result = element_of(value).isFloat()
                           ? builder.apply<ir::EqualOp>(builder.apply<ir::AbsOp>(value),
                                                        builder.number(infinity, value))
                           : builder.constant(false, DType::boolean, shape_of(value));
  return builder.finish(result, GraphBuilder::is_weak(x));
}

Expr negate(const Operand& x) { return unary<ir::NegOp>("negate", x); }
Expr abs(const Operand& x) { return unary<ir::AbsOp>("abs", x); }
Expr sign(const Operand& x) { return unary<ir::SignOp>("sign", x); }
Expr add(const Operand& a, const Operand& b) { return binary<ir::AddOp>("add", a, b); }
Expr subtract(const Operand& a, const Operand& b) { return binary<ir::SubOp>("subtract", a, b); }
Expr multiply(const Operand& a, const Operand& b) { return binary<ir::MulOp>("multiply", a, b); }
Expr divide(const Operand& a, const Operand& b) { return binary<ir::DivOp>("divide", a, b); }
Expr rem(const Operand& a, const Operand& b) { return binary<ir::RemOp>("rem", a, b); }
Expr mod(const Operand& a, const Operand& b) { return binary<ir::ModOp>("mod", a, b); }
Expr maximum(const Operand& a, const Operand& b) { return binary<ir::MaximumOp>("maximum", a, b); }
Expr minimum(const Operand& a, const Operand& b) { return binary<ir::MinimumOp>("minimum", a, b); }

Expr floor(const Operand& x) { return rounding<ir::FloorOp>("floor", x); }
Expr ceil(const Operand& x) { return rounding<ir::CeilOp>("ceil", x); }
Expr trunc(const Operand& x) { return rounding<ir::TruncOp>("trunc", x); }
Expr round(const Operand& x) { return rounding<ir::RoundOp>("round", x); }

Expr sqrt(const Operand& x) { return unary<ir::SqrtOp>("sqrt", x); }
Expr rsqrt(const Operand& x) { return unary<ir::RsqrtOp>("rsqrt", x); }
Expr exp(const Operand& x) { return unary<ir::ExpOp>("exp", x); }
Expr expm1(const Operand& x) { return unary<ir::Expm1Op>("expm1", x); }
Expr log(const Operand& x) { return unary<ir::LogOp>("log", x); }
Expr log1p(const Operand& x) { return unary<ir::Log1pOp>("log1p", x); }
Expr tanh(const Operand& x) { return unary<ir::TanhOp>("tanh", x); }
Expr erf(const Operand& x) { return unary<ir::ErfOp>("erf", x); }
Expr sin(const Operand& x) { return unary<ir::SinOp>("sin", x); }
Expr cos(const Operand& x) { return unary<ir::CosOp>("cos", x); }
Expr tan(const Operand& x) { return unary<ir::TanOp>("tan", x); }

Expr equal(const Operand& a, const Operand& b) { return binary<ir::EqualOp>("equal", a, b); }
Expr not_equal(const Operand& a, const Operand& b) {
  return binary<ir::NotEqualOp>("not_equal", a, b);
}
Expr less(const Operand& a, const Operand& b) { return binary<ir::LessOp>("less", a, b); }
Expr less_equal(const Operand& a, const Operand& b) {
  return binary<ir::LessEqualOp>("less_equal", a, b);
}
Expr greater(const Operand& a, const Operand& b) { return binary<ir::GreaterOp>("greater", a, b); }
Expr greater_equal(const Operand& a, const Operand& b) {
  return binary<ir::GreaterEqualOp>("greater_equal", a, b);
}

Expr logical_not(const Operand& x) {
  return unary<ir::NotOp>("logical_not", x, Elements::booleans);
}
Expr logical_and(const Operand& a, const Operand& b) {
  return binary<ir::AndOp>("logical_and", a, b, Elements::booleans);
}
Expr logical_or(const Operand& a, const Operand& b) {
  return binary<ir::OrOp>("logical_or", a, b, Elements::booleans);
}
Expr logical_xor(const Operand& a, const Operand& b) {
  return binary<ir::XorOp>("logical_xor", a, b, Elements::booleans);
}

Expr bitwise_not(const Operand& x) { return unary<ir::NotOp>("bitwise_not", x); }
Expr bitwise_and(const Operand& a, const Operand& b) {
  return binary<ir::AndOp>("bitwise_and", a, b);
}
Expr bitwise_or(const Operand& a, const Operand& b) { return binary<ir::OrOp>("bitwise_or", a, b); }
Expr bitwise_xor(const Operand& a, const Operand& b) {
  return binary<ir::XorOp>("bitwise_xor", a, b);
}
Expr shift_left(const Operand& x, const Operand& amount) {
  return binary<ir::ShiftLeftOp>("shift_left", x, amount);
}
Expr shift_right(const Operand& x, const Operand& amount) {
  return binary<ir::ShiftRightOp>("shift_right", x, amount);
}

}  // namespace braze
