#include "codegen/math/elementwise.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/math/cast.h"
#include "codegen/math/exact.h"
#include "codegen/math/lanes.h"
#include "codegen/math/transcendental.h"

namespace braze::codegen {
namespace {

using math::Lanes;

/// The element type of `type`, in `context`.
mlir::Type element_in(mlir::MLIRContext* context, mlir::Type type) {
  const mlir::Type element = mlir::getElementTypeOrSelf(type);
  if (auto integer = mlir::dyn_cast<mlir::IntegerType>(element)) {
    return mlir::IntegerType::get(context, integer.getWidth(), integer.getSignedness());
  }
  if (element.isF16()) return mlir::Float16Type::get(context);
  if (element.isBF16()) return mlir::BFloat16Type::get(context);
  if (element.isF32()) return mlir::Float32Type::get(context);
  return mlir::Float64Type::get(context);
}

Lanes emit(mlir::Operation* op, llvm::ArrayRef<Lanes> x, mlir::Type result) {
  return llvm::TypeSwitch<mlir::Operation*, Lanes>(op)
      .Case([&](ir::NegOp) { return -x[0]; })
      .Case([&](ir::AbsOp) { return abs(x[0]); })
      .Case([&](ir::SignOp) { return sign(x[0]); })
      .Case([&](ir::NotOp) { return ~x[0]; })
      .Case([&](ir::FloorOp) { return floor(x[0]); })
      .Case([&](ir::CeilOp) { return ceil(x[0]); })
      .Case([&](ir::TruncOp) { return trunc(x[0]); })
      .Case([&](ir::RoundOp) { return round_to_even(x[0]); })
      .Case([&](ir::SqrtOp) { return sqrt(x[0]); })
      .Case([&](ir::RsqrtOp) { return 1 / sqrt(x[0]); })
      .Case([&](ir::ExpOp) { return exp(x[0]); })
      .Case([&](ir::BoundedExpOp) { return bounded_exp(x[0]); })
      .Case([&](ir::Expm1Op) { return expm1(x[0]); })
      .Case([&](ir::LogOp) { return log(x[0]); })
      .Case([&](ir::Log1pOp) { return log1p(x[0]); })
      .Case([&](ir::TanhOp) { return tanh(x[0]); })
      .Case([&](ir::ErfOp) { return erf(x[0]); })
      .Case([&](ir::LogisticOp) { return logistic(x[0]); })
      .Case([&](ir::SinOp) { return sin(x[0]); })
      .Case([&](ir::CosOp) { return cos(x[0]); })
      .Case([&](ir::TanOp) { return tan(x[0]); })
      .Case([&](ir::DotPairsOp) { return dot_pairs(x[0], x[1]); })
      .Case([&](ir::DotQuadsOp) { return dot_quads(x[0], x[1], false); })
      .Case([&](ir::DotSignedQuadsOp) { return dot_quads(x[0], x[1], true); })
      .Case([&](ir::AddOp) { return x[0] + x[1]; })
      .Case([&](ir::SubOp) { return x[0] - x[1]; })
      .Case([&](ir::MulOp) { return x[0] * x[1]; })
      .Case([&](ir::DivOp) { return divide(x[0], x[1]); })
      .Case([&](ir::RemOp) { return remainder(x[0], x[1]); })
      .Case([&](ir::ModOp) { return modulo(x[0], x[1]); })
      .Case(
          [&](ir::PowOp) { return x[0].is_float() ? pow(x[0], x[1]) : integer_power(x[0], x[1]); })
      .Case([&](ir::MaximumOp) { return maximum(x[0], x[1]); })
      .Case([&](ir::MinimumOp) { return minimum(x[0], x[1]); })
      .Case([&](ir::AndOp) { return x[0] & x[1]; })
      .Case([&](ir::OrOp) { return x[0] | x[1]; })
      .Case([&](ir::XorOp) { return x[0] ^ x[1]; })
      .Case([&](ir::ShiftLeftOp) { return shift_left(x[0], x[1]); })
      .Case([&](ir::ShiftRightOp) { return shift_right(x[0], x[1]); })
      .Case([&](ir::EqualOp) { return x[0] == x[1]; })
      .Case([&](ir::NotEqualOp) { return x[0] != x[1]; })
      .Case([&](ir::LessOp) { return x[0] < x[1]; })
      .Case([&](ir::LessEqualOp) { return x[0] <= x[1]; })
      .Case([&](ir::GreaterOp) { return x[0] > x[1]; })
      .Case([&](ir::GreaterEqualOp) { return x[0] >= x[1]; })
      .Case([&](ir::CastOp) { return math::cast(x[0], result); })
      .Case([&](ir::BitcastOp) { return x[0].as(result); })
      .Case([&](ir::FmaOp) { return fma(x[0], x[1], x[2]); })
      .Case([&](ir::WhereOp) { return select(x[0], x[1], x[2]); })
      .DefaultUnreachable("an elementwise primitive has no emitter");
}

}  // namespace

mlir::Type register_type(mlir::Type element, mlir::MLIRContext* context) {
  if (element.isF32() || element.isF64()) return element_in(context, element);
  return mlir::IntegerType::get(context, element.getIntOrFloatBitWidth());
}

mlir::Value emit_elementwise(mlir::ImplicitLocOpBuilder& builder, const Arithmetic& arithmetic,
                             ir::Elementwise op, mlir::ValueRange operands) {
  mlir::MLIRContext* context = builder.getContext();
  const math::Target target{.builder = &builder, .arithmetic = arithmetic};
  llvm::SmallVector<Lanes, 3> lanes;
  for (auto [value, type] : llvm::zip_equal(operands, op->getOperandTypes())) {
    lanes.emplace_back(target, value, element_in(context, type));
  }
  return emit(op, lanes, element_in(context, op->getResult(0).getType())).value();
}

llvm::SmallVector<mlir::Value, 2> emit_combine(mlir::ImplicitLocOpBuilder& builder,
                                               const Arithmetic& arithmetic, ir::Combiner combiner,
                                               mlir::TypeRange elements, mlir::ValueRange a,
                                               mlir::ValueRange b, TermOrder order) {
  const auto lanes = [&](mlir::ValueRange values, unsigned i) {
    return Lanes({.builder = &builder, .arithmetic = {.nan_max = arithmetic.nan_max}}, values[i],
                 element_in(builder.getContext(), elements[i]));
  };
  const Lanes left = lanes(a, 0);
  const Lanes right = lanes(b, 0);
  switch (combiner) {
  case ir::Combiner::sum: return {(left + right).value()};
  case ir::Combiner::product: return {(left * right).value()};
  case ir::Combiner::max: return {commutative_maximum(left, right).value()};
  case ir::Combiner::loose_max: return {at_least(right, left).value()};
  case ir::Combiner::min: return {commutative_minimum(left, right).value()};
  case ir::Combiner::argmax:
  case ir::Combiner::argmin: break;
  }
  const auto wins_if_first = [&](const Lanes& x, const Lanes& y) {
    const Lanes is_no_worse = combiner == ir::Combiner::argmax ? x >= y : x <= y;
    return x.is_float() ? is_no_worse | is_nan(x) : is_no_worse;
  };
  Lanes keeps = wins_if_first(left, right);
  if (order == TermOrder::unknown)
    keeps = keeps & ((lanes(a, 1) < lanes(b, 1)) | ~wins_if_first(right, left));
  return {select(keeps, left, right).value(), select(keeps, lanes(a, 1), lanes(b, 1)).value()};
}

}  // namespace braze::codegen
