#include "codegen/math/lanes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>

namespace braze::codegen::math {
namespace {

namespace arith = mlir::arith;
using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

const Lanes& model_of(const Operand& a, const Operand& b) {
  return a.lanes() != nullptr ? *a.lanes() : *b.lanes();
}

template <typename Op>
Lanes binary(const Operand& a, const Operand& b) {
  const Lanes& model = model_of(a, b);
  return model.with(Op::create(model.builder(), a.like(model).value(), b.like(model).value()));
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
Lanes binary_by_type(const Operand& a, const Operand& b) {
  const Lanes& model = model_of(a, b);
  if (model.is_float()) return binary<FloatOp>(a, b);
  return model.is_signed() ? binary<SignedOp>(a, b) : binary<UnsignedOp>(a, b);
}

template <typename Op>
Lanes convert(const Lanes& x, mlir::Type element) {
  return x.with(Op::create(x.builder(), x.type_of(element), x.value()), element);
}

Lanes compare(const Operand& a, const Operand& b, FloatTest if_float, IntegerTest if_signed,
              IntegerTest if_unsigned) {
  const Lanes& model = model_of(a, b);
  mlir::ImplicitLocOpBuilder& builder = model.builder();
  const mlir::Value left = a.like(model).value();
  const mlir::Value right = b.like(model).value();
  if (model.is_float()) {
    return model.with(arith::CmpFOp::create(builder, if_float, left, right), builder.getI1Type());
  }
  const IntegerTest test = model.is_signed() ? if_signed : if_unsigned;
  return model.with(arith::CmpIOp::create(builder, test, left, right), builder.getI1Type());
}

Lanes as_bound(const Lanes& x) {
  const auto number = mlir::dyn_cast_if_present<mlir::FloatAttr>(x.constant());
  if (!x.arithmetic().hides_zero_bound || !number || !number.getValue().isPosZero()) return x;
  auto fence = mlir::LLVM::CallIntrinsicOp::create(
      x.builder(), x.value().getType(), x.builder().getStringAttr("llvm.arithmetic.fence"),
      x.value());
  return x.with(fence.getResult(0));
}

mlir::Value any_lane(const Lanes& condition) {
  if (!mlir::isa<mlir::VectorType>(condition.value().getType())) return condition.value();
  return mlir::vector::ReductionOp::create(condition.builder(), mlir::vector::CombiningKind::OR,
                                           condition.value());
}

llvm::SmallVector<mlir::Value> values_of(llvm::ArrayRef<Lanes> list) {
  return llvm::map_to_vector(list, [](const Lanes& lanes) { return lanes.value(); });
}

LanesList with_values(llvm::ArrayRef<Lanes> models, mlir::ValueRange values) {
  LanesList list;
  for (auto [model, value] : llvm::zip_equal(models, values)) list.push_back(model.with(value));
  return list;
}

}  // namespace

mlir::Attribute Lanes::constant() const {
  mlir::Value source = value_;
  if (auto broadcast = source.getDefiningOp<mlir::vector::BroadcastOp>()) {
    source = broadcast.getSource();
  }
  auto op = source.getDefiningOp<arith::ConstantOp>();
  if (!op) return {};
  auto dense = mlir::dyn_cast<mlir::DenseElementsAttr>(op.getValue());
  if (!dense) return op.getValue();
  return dense.isSplat() ? dense.getSplatValue<mlir::Attribute>() : mlir::Attribute();
}

mlir::Type Lanes::type_of(mlir::Type element) const {
  const mlir::Type lane = register_type(element, builder().getContext());
  auto vector = mlir::dyn_cast<mlir::VectorType>(value_.getType());
  return vector ? vector.clone(lane) : lane;
}

Lanes Lanes::with_fast(bool fast) const {
  Lanes copy = *this;
  copy.target_.arithmetic.fast = fast;
  return copy;
}

Lanes Lanes::as(mlir::Type element) const {
  if (type_of(element) == value_.getType()) return with(value_, element);
  return convert<arith::BitcastOp>(*this, element);
}

Lanes Lanes::bits() const { return as(builder().getIntegerType(width())); }

Lanes Lanes::unsigned_bits() const {
  return as(builder().getIntegerType(width(), /*isSigned=*/false));
}

Lanes Lanes::as_float() const {
  return as(width() == 32 ? builder().getF32Type() : builder().getF64Type());
}

Lanes Lanes::to(mlir::Type element) const {
  const Lanes target = with(value_, element);
  if (is_float() && !target.is_float()) {
    return target.is_signed() ? convert<arith::FPToSIOp>(*this, element)
                              : convert<arith::FPToUIOp>(*this, element);
  }
  if (!is_float() && target.is_float()) {
    return is_signed() ? convert<arith::SIToFPOp>(*this, element)
                       : convert<arith::UIToFPOp>(*this, element);
  }
  if (target.width() == width()) return target;
  if (target.width() < width()) {
    return is_float() ? convert<arith::TruncFOp>(*this, element)
                      : convert<arith::TruncIOp>(*this, element);
  }
  if (is_float()) return convert<arith::ExtFOp>(*this, element);
  return is_signed() ? convert<arith::ExtSIOp>(*this, element)
                     : convert<arith::ExtUIOp>(*this, element);
}

Lanes Operand::like(const Lanes& model) const {
  if (const Lanes* own = lanes()) return *own;
  const mlir::Type type = model.value().getType();
  const mlir::Type lane = mlir::getElementTypeOrSelf(type);
  const auto* integer = std::get_if<std::int64_t>(&value_);
  mlir::TypedAttr number;
  if (model.is_float()) {
    number = mlir::FloatAttr::get(
        lane, integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value_));
  } else {
    number = mlir::IntegerAttr::get(lane, llvm::APInt(64, *integer).trunc(model.width()));
  }
  if (auto vector = mlir::dyn_cast<mlir::VectorType>(type)) {
    number = mlir::DenseElementsAttr::get(vector, mlir::Attribute(number));
  }
  return model.with(arith::ConstantOp::create(model.builder(), number));
}

Lanes operator-(const Lanes& x) {
  return x.is_float() ? x.with(arith::NegFOp::create(x.builder(), x.value())) : 0 - x;
}

Lanes operator~(const Lanes& x) { return x ^ -1; }

Lanes operator+(const Operand& a, const Operand& b) {
  return binary_by_type<arith::AddFOp, arith::AddIOp>(a, b);
}

Lanes operator-(const Operand& a, const Operand& b) {
  return binary_by_type<arith::SubFOp, arith::SubIOp>(a, b);
}

Lanes operator*(const Operand& a, const Operand& b) {
  return binary_by_type<arith::MulFOp, arith::MulIOp>(a, b);
}

Lanes operator/(const Operand& a, const Operand& b) {
  return binary_by_type<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(a, b);
}

Lanes operator&(const Operand& a, const Operand& b) { return binary<arith::AndIOp>(a, b); }
Lanes operator|(const Operand& a, const Operand& b) { return binary<arith::OrIOp>(a, b); }
Lanes operator^(const Operand& a, const Operand& b) { return binary<arith::XOrIOp>(a, b); }
Lanes operator<<(const Operand& a, const Operand& b) { return binary<arith::ShLIOp>(a, b); }

Lanes operator>>(const Operand& a, const Operand& b) {
  return model_of(a, b).is_signed() ? binary<arith::ShRSIOp>(a, b) : binary<arith::ShRUIOp>(a, b);
}

Lanes operator==(const Operand& a, const Operand& b) {
  return compare(a, b, FloatTest::OEQ, IntegerTest::eq, IntegerTest::eq);
}

Lanes operator!=(const Operand& a, const Operand& b) {
  return compare(a, b, FloatTest::UNE, IntegerTest::ne, IntegerTest::ne);
}

Lanes operator<(const Operand& a, const Operand& b) {
  return compare(a, b, FloatTest::OLT, IntegerTest::slt, IntegerTest::ult);
}

Lanes operator<=(const Operand& a, const Operand& b) {
  return compare(a, b, FloatTest::OLE, IntegerTest::sle, IntegerTest::ule);
}

Lanes operator>(const Operand& a, const Operand& b) { return b < a; }
Lanes operator>=(const Operand& a, const Operand& b) { return b <= a; }

Lanes is_either_nan(const Lanes& a, const Lanes& b) {
  return compare(a, b, FloatTest::UNO, IntegerTest::ne, IntegerTest::ne);
}

Lanes select(const Lanes& condition, const Operand& a, const Operand& b) {
  const Lanes& model = model_of(a, b);
  return model.with(arith::SelectOp::create(model.builder(), condition.value(),
                                            a.like(model).value(), b.like(model).value()));
}

bool has_nan_max(const Lanes& x) { return x.arithmetic().nan_max && x.element().isF32(); }

Lanes at_least(const Lanes& x, const Operand& low) {
  const Lanes bound = as_bound(low.like(x));
  if (has_nan_max(x)) return binary<arith::MaximumFOp>(x, bound);
  if (x.is_float()) return select(x < bound, bound, x);
  return x.is_signed() ? binary<arith::MaxSIOp>(x, bound) : binary<arith::MaxUIOp>(x, bound);
}

Lanes at_most(const Lanes& x, const Operand& high) {
  const Lanes bound = as_bound(high.like(x));
  if (has_nan_max(x)) return binary<arith::MinimumFOp>(x, bound);
  if (x.is_float()) return select(x > bound, bound, x);
  return x.is_signed() ? binary<arith::MinSIOp>(x, bound) : binary<arith::MinUIOp>(x, bound);
}

Lanes positive_part(const Lanes& x) {
  const Lanes zero = as_bound(Operand(0).like(x));
  return select(x > zero, x, zero);
}

Lanes abs(const Lanes& x) {
  if (x.is_float()) return x.with(mlir::math::AbsFOp::create(x.builder(), x.value()));
  return x.is_signed() ? x.with(mlir::math::AbsIOp::create(x.builder(), x.value())) : x;
}

Lanes sqrt(const Lanes& x) { return x.with(mlir::math::SqrtOp::create(x.builder(), x.value())); }

Lanes copysign(const Operand& magnitude, const Lanes& sign) {
  return binary<mlir::math::CopySignOp>(magnitude, sign);
}

Lanes fma(const Operand& a, const Operand& b, const Operand& c) {
  const Lanes& model = model_of(a, b);
  if (!model.is_float() || !model.arithmetic().fma) return (a * b) + c;
  return model.with(mlir::math::FmaOp::create(model.builder(), a.like(model).value(),
                                              b.like(model).value(), c.like(model).value()));
}

Lanes clear_low_bits(const Lanes& x, int count) {
  return (x.bits() & -(std::int64_t{1} << count)).as_float();
}

LanesList iterate(llvm::ArrayRef<Lanes> state,
                  llvm::function_ref<LoopStep(llvm::ArrayRef<Lanes>)> body) {
  mlir::ImplicitLocOpBuilder& builder = state.front().builder();
  const llvm::SmallVector<mlir::Value> initial = values_of(state);
  // The callbacks are handed `builder` itself, moved into the region.
  auto loop = mlir::scf::WhileOp::create(
      builder, mlir::ValueRange(initial).getTypes(), initial,
      [&](mlir::OpBuilder&, mlir::Location, mlir::ValueRange current) {
        const LoopStep next = body(with_values(state, current));
        mlir::scf::ConditionOp::create(builder, any_lane(next.unfinished), values_of(next.state));
      },
      [&](mlir::OpBuilder&, mlir::Location, mlir::ValueRange current) {
        mlir::scf::YieldOp::create(builder, current);
      });
  return with_values(state, loop.getResults());
}

LanesList patch(llvm::ArrayRef<Lanes> usual, const Lanes& condition,
                llvm::function_ref<LanesList()> rare) {
  mlir::ImplicitLocOpBuilder& builder = condition.builder();
  // LLVM then keeps the rare block, and the spills that it needs, out of the way.
  const mlir::Value is_needed = mlir::LLVM::ExpectOp::create(
      builder, any_lane(condition), arith::ConstantOp::create(builder, builder.getBoolAttr(false)));
  auto branch = mlir::scf::IfOp::create(
      builder, is_needed,
      [&](mlir::OpBuilder&, mlir::Location) {
        LanesList merged = rare();
        for (auto [lanes, others] : llvm::zip_equal(merged, usual)) {
          lanes = select(condition, lanes, others);
        }
        mlir::scf::YieldOp::create(builder, values_of(merged));
      },
      [&](mlir::OpBuilder&, mlir::Location) {
        mlir::scf::YieldOp::create(builder, values_of(usual));
      });
  return with_values(usual, branch.getResults());
}

}  // namespace braze::codegen::math
