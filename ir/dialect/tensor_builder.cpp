#include "ir/dialect/tensor_builder.h"

#include "ir/dialect/combiners.h"

namespace braze::ir {

using mlir::RankedTensorType;
using mlir::Value;

Coordinates broadcast_map(llvm::ArrayRef<std::int64_t> shape, std::size_t rank) {
  Coordinates map = identity_coordinates(shape.size(), rank - shape.size());
  for (auto [coordinate, extent] : llvm::zip_equal(map, shape)) {
    if (extent == 1) coordinate = 0;
  }
  return map;
}

Value TensorBuilder::splat(mlir::TypedAttr scalar, Shape shape) {
  const auto type = RankedTensorType::get(shape, scalar.getType());
  return ConstantOp::create(*this, mlir::DenseElementsAttr::get(type, mlir::Attribute(scalar)));
}

Value TensorBuilder::number(double value, Value like) {
  const mlir::Type element = element_of(like);
  if (element.isFloat()) return splat(getFloatAttr(element, value));
  return splat(getIntegerAttr(element, static_cast<std::int64_t>(value)));
}

Value TensorBuilder::integer(std::int64_t value) { return splat(getI64IntegerAttr(value)); }

Value TensorBuilder::iota(Shape shape, const IndexExpr& e) {
  return IotaOp::create(*this, RankedTensorType::get(shape, getI64Type()), llvm::ArrayRef(e));
}

Value TensorBuilder::compact_iota(Shape shape, const IndexExpr& e) {
  Extents compact(shape);
  for (auto [axis, extent] : llvm::enumerate(compact)) {
    if (!e.depends_on(axis)) extent = 1;
  }
  const Value values = iota(compact, e);
  return magnitude(e, shape) < INT32_MAX ? cast(values, getI32Type()) : values;
}

Value TensorBuilder::cast(Value x, mlir::Type element) {
  if (element_of(x) == element) return x;
  return CastOp::create(*this, RankedTensorType::get(shape_of(x), element), x);
}

Value TensorBuilder::widen(Value x) { return is_half(element_of(x)) ? cast(x, getF32Type()) : x; }

Value TensorBuilder::carry(Value x, mlir::Type element) {
  if (!is_half(element)) return x;
  return CarryOp::create(*this, RankedTensorType::get(shape_of(x), element), x);
}

Value TensorBuilder::reindex(Value x, Shape shape, llvm::ArrayRef<IndexExpr> map, Value fill) {
  return ReindexOp::create(*this, RankedTensorType::get(shape, element_of(x)), x, map, fill);
}

Value TensorBuilder::reshape(Value x, Shape shape) {
  if (is_empty(shape)) return reindex(x, shape, Coordinates(shape_of(x).size()));
  const IndexExpr offset = linearize(identity_coordinates(shape.size()), shape);
  return reindex(x, shape, Domain(shape).simplify(delinearize(offset, shape_of(x))));
}

Value TensorBuilder::broadcast(Value x, Shape shape) {
  if (shape_of(x) == shape) return x;
  return reindex(x, shape, broadcast_map(shape_of(x), shape.size()));
}

Value TensorBuilder::reindex_axis(Value x, unsigned axis, std::int64_t length, const IndexExpr& at,
                                  Value fill) {
  Extents shape(shape_of(x));
  shape[axis] = length;
  Coordinates map = identity_coordinates(shape.size());
  map[axis] = at;
  return reindex(x, shape, map, fill);
}

Value TensorBuilder::reduce(Combiner combiner, Value x, Shape axes) {
  const bool positions = finds_position(combiner);
  if (axes.empty()) return positions ? splat(getI64IntegerAttr(0), shape_of(x)) : x;
  const auto type = RankedTensorType::get(llvm::cantFail(reduced_shape(shape_of(x), axes)),
                                          positions ? getI64Type() : element_of(x));
  return ReduceOp::create(*this, type, combiner, x, axes, /*ways=*/nullptr);
}

Value TensorBuilder::reduce_in_place(Combiner combiner, Value x, Shape axes) {
  if (axes.empty()) return reduce(combiner, x, axes);
  Extents shape(shape_of(x));
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return reshape(reduce(combiner, x, axes), shape);
}

Value TensorBuilder::identity(Combiner combiner, Value like) {
  return splat(identity_of(combiner, element_of(like)));
}

Value TensorBuilder::widen_for_mean(Value x) {
  const mlir::Type element = element_of(x);
  if (element.isFloat()) return widen(x);
  return cast(x, element.isUnsignedInteger() ? getIntegerType(64, false) : getI64Type());
}

Value TensorBuilder::mean(Value x, Shape axes) {
  double count = 1;
  for (const std::int64_t axis : axes) count *= static_cast<double>(shape_of(x)[axis]);
  const Value sum = reduce_in_place(Combiner::sum, x, axes);
  return apply<DivOp>(sum, number(count, x));
}

Value TensorBuilder::average(Value sum, llvm::ArrayRef<IndexExpr> counts) {
  const Shape shape = shape_of(sum);
  if (is_empty(shape)) return sum;
  double fixed = 1;
  Value count;
  for (const IndexExpr& e : Domain(shape).simplify(counts)) {
    if (const auto constant = e.as_constant()) {
      fixed *= static_cast<double>(*constant);
      continue;
    }
    const Value factor = cast(compact_iota(shape, e), element_of(sum));
    count = count ? apply<MulOp>(count, factor) : factor;
  }
  if (!count) {
    count = number(fixed, sum);
  } else if (fixed != 1) {
    count = apply<MulOp>(count, number(fixed, sum));
  }
  if (!element_of(sum).isFloat()) return apply<DivOp>(sum, count);
  return apply<MulOp>(sum, apply<DivOp>(number(1, sum), count));
}

Value TensorBuilder::narrow_mean(Value mean, mlir::Type element) {
  return element.isFloat() ? carry(mean, element) : cast(mean, element);
}

Value TensorBuilder::power_of_magnitude(Value x, double p) {
  if (p == 2) return apply<MulOp>(x, x);
  const Value magnitude = apply<AbsOp>(x);
  return p == 1 ? magnitude : apply<PowOp>(magnitude, number(p, x));
}

Value TensorBuilder::root(Value x, double p) {
  if (p == 2) return apply<SqrtOp>(x);
  return p == 1 ? x : apply<PowOp>(x, number(1 / p, x));
}

Value TensorBuilder::attains(Value x, Value extreme) {
  const Value equal = apply<EqualOp>(x, extreme);
  return element_of(x).isFloat() ? apply<OrOp>(equal, apply<NotEqualOp>(x, x)) : equal;
}

}  // namespace braze::ir
