#include "tests/reference/array.h"

#include <stdexcept>
#include <utility>

namespace braze::reference {
namespace {

std::vector<Value> tabulate(const Shape& shape,
                            const std::function<Value(const Position&)>& element) {
  std::vector<Value> elements;
  elements.reserve(shape.elements());
  for_each_position(shape, [&](const Position& at) { elements.push_back(element(at)); });
  return elements;
}

}  // namespace

void for_each_position(const Shape& shape, const std::function<void(const Position&)>& visit) {
  Position at(std::vector<int>(shape.rank()));
  for (std::int64_t left = shape.elements(); left > 0; --left) {
    visit(at);
    for (int axis = shape.rank() - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

Array::Array(DType dtype, const Shape& shape, const std::function<Value(const Position&)>& element)
    : Array(dtype, shape, tabulate(shape, element)) {}

Array::Array(DType dtype, const Shape& shape, std::vector<Value> elements)
    : dtype_(dtype), shape_(shape) {
  if (std::ssize(elements) != shape.elements()) {
    throw std::logic_error("reference: the elements do not fill " + to_string(shape));
  }
  // Integers have one zero, so the rules that they share with floats need not care.
  if (!is_float(dtype)) {
    for (Value& element : elements) {
      element.low += 0.0L;
      element.high += 0.0L;
    }
  }
  elements_ = std::make_shared<const std::vector<Value>>(std::move(elements));
}

Array Array::of(DType dtype, const Shape& shape, const std::vector<Real>& numbers) {
  std::vector<Value> elements;
  elements.reserve(numbers.size());
  for (const Real x : numbers) {
    elements.push_back(Value::exactly(is_float(dtype) ? round_to(dtype, x) : x));
  }
  return {dtype, shape, std::move(elements)};
}

Array::Array(Scalar number)
    : Array(number.dtype(), {}, std::vector{Value::exactly(load(number.dtype(), number.data()))}) {
  is_number_ = true;
}

Array Array::beside(DType dtype) const {
  if (!is_number_) return *this;
  const Value& number = elements()[0];
  if (!is_float(dtype) || number.nan) return {dtype, {}, std::vector{number}};
  return {dtype, {}, std::vector{Value::exactly(round_to(carried(dtype), number.low))}};
}

const Value& Array::at(const Position& position) const {
  const std::int64_t* coordinate = position.end() - rank();
  std::int64_t index = 0;
  for (const std::int64_t extent : shape_) {
    index = (index * extent) + (extent == 1 ? 0 : *coordinate);
    ++coordinate;
  }
  return elements_->at(index);
}

bool Array::contains(const Position& position) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (position[axis] < 0 || position[axis] >= shape_[axis]) return false;
  }
  return true;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast_shapes(b, a);
  PerAxis extents(a);
  for (int axis = 0; axis < b.rank(); ++axis) {
    if (b[axis] != 1) extents[axis + a.rank() - b.rank()] = b[axis];
  }
  return extents;
}

Shape with_extent(const Shape& shape, int axis, std::int64_t extent) {
  PerAxis extents(shape);
  extents[axis] = extent;
  return extents;
}

}  // namespace braze::reference
