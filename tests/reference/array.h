// The reference's tensor.
#pragma once

#include <braze/scalar.h>
#include <braze/shape.h>

#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "tests/reference/value.h"

namespace braze::reference {

using Position = PerAxis;

/// Calls `visit` with each position of `shape`, in row-major order.
void for_each_position(const Shape& shape, const std::function<void(const Position&)>& visit);

/// A row-major tensor of `Value`s, typed at run time. Immutable, and cheap to copy. `f16` and
/// `bf16` elements hold the `f32` in which they are carried.
class Array {
 public:
  Array() : Array(0) {}
  /// `element` gives the value at each position.
  Array(DType dtype, const Shape& shape, const std::function<Value(const Position&)>& element);
  Array(DType dtype, const Shape& shape, std::vector<Value> elements);
  /// Known numbers, which are rounded to a floating type.
  static Array of(DType dtype, const Shape& shape, const std::vector<Real>& numbers);

  /// A C++ number, which takes the type of the tensor beside it.
  Array(Scalar number);
  template <typename T>
    requires std::is_arithmetic_v<T>
  Array(T number) : Array(Scalar(number)) {}
  /// A number as it is beside a tensor of `dtype`. A tensor stays as it is.
  Array beside(DType dtype) const;
  bool is_number() const { return is_number_; }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  /// Negative axes count from the end.
  int axis(std::int64_t axis) const { return static_cast<int>(axis < 0 ? axis + rank() : axis); }
  std::int64_t extent(std::int64_t axis) const { return shape_[this->axis(axis)]; }

  std::span<const Value> elements() const { return *elements_; }
  /// Broadcasts: `position` may have more axes, and any coordinate along an axis of length 1.
  const Value& at(const Position& position) const;
  bool contains(const Position& position) const;

 private:
  DType dtype_;
  Shape shape_;
  std::shared_ptr<const std::vector<Value>> elements_;
  bool is_number_ = false;
};

/// NumPy's common shape.
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// `shape`, with another length along `axis`.
Shape with_extent(const Shape& shape, int axis, std::int64_t extent);

}  // namespace braze::reference
