#include "ir/dialect/tensor_builder.h"

#include "ir/dialect/combiners.h"

namespace braze::ir {

using mlir::Value;

Coordinates broadcast_map(Sizes shape, Sizes target) {
  Coordinates map = identity_coordinates(shape.size(), target.size() - shape.size());
  for (auto [coordinate, from, to] : llvm::zip_equal(map, shape, target.take_back(shape.size()))) {
    if (from.is(1) || !assume_equal(from, to)) coordinate = 0;
  }
  return map;
}

Value TensorBuilder::splat(mlir::TypedAttr scalar, Sizes shape) {
  const auto type = tensor_type(shape, scalar.getType());
  return ConstantOp::create(*this, mlir::DenseElementsAttr::get(type, mlir::Attribute(scalar)));
}

Value TensorBuilder::number(double value, Value like) {
  const mlir::Type element = element_of(like);
  if (element.isFloat()) return splat(getFloatAttr(element, value));
  return splat(getIntegerAttr(element, static_cast<std::int64_t>(value)));
}

Value TensorBuilder::count(const Size& value, Value like) {
  return value.is_constant() ? number(value.estimate(), like)
                             : cast(integer(value), element_of(like));
}

Value TensorBuilder::integer(const Size& value) {
  if (value.is_constant()) return splat(getI64IntegerAttr(value.example()));
  return NumberOp::create(*this, tensor_type({}, getI64Type()), value);
}

Value TensorBuilder::iota(Sizes shape, const IndexExpr& e) {
  return IotaOp::create(*this, tensor_type(shape, getI64Type()), llvm::ArrayRef(e));
}

Value TensorBuilder::compact_iota(Sizes shape, const IndexExpr& e) {
  Extents compact(shape);
  for (auto [axis, extent] : llvm::enumerate(compact)) {
    if (!e.depends_on(axis)) extent = 1;
  }
  const Value values = iota(compact, e);
  return magnitude(e, shape) < INT32_MAX ? cast(values, getI32Type()) : values;
}

Value TensorBuilder::cast(Value x, mlir::Type element) {
  if (element_of(x) == element) return x;
  return CastOp::create(*this, tensor_type(shape_of(x), element), x);
}

Value TensorBuilder::widen(Value x) { return is_half(element_of(x)) ? cast(x, getF32Type()) : x; }

Value TensorBuilder::carry(Value x, mlir::Type element) {
  if (!is_half(element)) return x;
  return CarryOp::create(*this, tensor_type(shape_of(x), element), x);
}

Value TensorBuilder::reindex(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value fill) {
  return ReindexOp::create(*this, tensor_type(shape, element_of(x)), x, map, fill);
}

Value TensorBuilder::reshape(Value x, Sizes shape) {
  const Sizes from = shape_of(x);
  if (llvm::is_contained(examples_of(shape), 0) && is_empty(shape))
    return reindex(x, shape, Coordinates(from.size()));
  // Axes that are the same at either end need no arithmetic, whatever their extents.
  Coordinates map(from.size());
  std::size_t first = 0;
  std::size_t last = 0;
  const std::size_t both = std::min(from.size(), shape.size());
  for (; first < both && same(from[first], shape[first]); ++first)
    map[first] = IndexExpr::variable(first);
  for (; first + last < both && same(from.rbegin()[last], shape.rbegin()[last]); ++last)
    map.rbegin()[last] = IndexExpr::variable(shape.size() - 1 - last);
  const Sizes middle = shape.drop_front(first).drop_back(last);
  const IndexExpr offset = linearize(identity_coordinates(middle.size(), first), middle);
  llvm::copy(delinearize(offset, from.drop_front(first).drop_back(last)), map.begin() + first);
  return reindex(x, shape, Domain(shape).simplify(map));
}

Value TensorBuilder::broadcast(Value x, Sizes shape) {
  if (same(shape_of(x), shape)) return x;
  return reindex(x, shape, broadcast_map(shape_of(x), shape));
}

Value TensorBuilder::reindex_axis(Value x, unsigned axis, const Size& length, const IndexExpr& at,
                                  Value fill) {
  Extents shape(shape_of(x));
  shape[axis] = length;
  Coordinates map = identity_coordinates(shape.size());
  map[axis] = at;
  return reindex(x, shape, map, fill);
}

Value TensorBuilder::gather(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value indices,
                            const Size& extent) {
  return GatherOp::create(*this, tensor_type(shape, element_of(x)), x, map, indices, extent,
                          /*fault=*/nullptr, /*details=*/nullptr);
}

Value TensorBuilder::reduce(Combiner combiner, Value x, llvm::ArrayRef<std::int64_t> axes) {
  const bool positions = finds_position(combiner);
  if (axes.empty()) return positions ? splat(getI64IntegerAttr(0), shape_of(x)) : x;
  const auto type = tensor_type(llvm::cantFail(reduced_shape(shape_of(x), axes)),
                                positions ? getI64Type() : element_of(x));
  return ReduceOp::create(*this, type, combiner, x, axes, /*ways=*/nullptr);
}

Value TensorBuilder::contract(const Factor& a, const Factor& b, Sizes shape, Sizes summed) {
  if (summed.empty())
    return apply<MulOp>(reindex(a.tensor, shape, a.map), reindex(b.tensor, shape, b.map));
  return ContractOp::create(*this, tensor_type(shape, element_of(a.tensor)), a.tensor, a.map,
                            b.tensor, b.map, summed, /*packed=*/nullptr, /*all_signed=*/false);
}

Value TensorBuilder::reduce_in_place(Combiner combiner, Value x,
                                     llvm::ArrayRef<std::int64_t> axes) {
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

Value TensorBuilder::mean(Value x, llvm::ArrayRef<std::int64_t> axes) {
  Size terms = 1;
  for (const std::int64_t axis : axes) terms *= shape_of(x)[axis];
  const Value sum = reduce_in_place(Combiner::sum, x, axes);
  return apply<DivOp>(sum, count(terms, x));
}

Value TensorBuilder::average(Value sum, llvm::ArrayRef<IndexExpr> counts) {
  const Sizes shape = shape_of(sum);
  if (is_empty(shape)) return sum;
  Size fixed = 1;
  Value divisor;
  for (const IndexExpr& e : Domain(shape).simplify(counts)) {
    if (const auto constant = e.as_size()) {
      fixed *= *constant;
      continue;
    }
    const Value factor = cast(compact_iota(shape, e), element_of(sum));
    divisor = divisor ? apply<MulOp>(divisor, factor) : factor;
  }
  if (!divisor) {
    divisor = count(fixed, sum);
  } else if (!fixed.is(1)) {
    divisor = apply<MulOp>(divisor, count(fixed, sum));
  }
  if (!element_of(sum).isFloat()) return apply<DivOp>(sum, divisor);
  return apply<MulOp>(sum, apply<DivOp>(number(1, sum), divisor));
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
