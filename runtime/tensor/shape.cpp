#include <braze/shape.h>

#include <algorithm>
#include <ostream>

#include "runtime/fail.h"

namespace braze {

void PerAxis::check_size(std::size_t size) {
  if (size > max_rank) fail("rank {} is past the limit of {} axes", size, max_rank);
}

void Shape::validate() {
  // Zeros are left out of the product, so that the strides of an empty shape cannot overflow.
  std::int64_t product = 1;
  for (const std::int64_t extent : extents_) {
    if (extent < 0) fail("shape {} has a negative extent; expected 0 or more", extents_);
    if (__builtin_mul_overflow(product, std::max<std::int64_t>(extent, 1), &product) ||
        product > max_elements)
      fail("shape {} is past the limit of 2^46 elements", extents_);
    elements_ *= extent;
  }
}

int Shape::resolve_axis(std::int64_t axis, const char* operation) const {
  if (rank() == 0)
    fail("{}: axis {} is out of range for shape [], which has no axes", operation, axis);
  if (axis < -rank() || axis >= rank()) {
    fail("{}: axis {} is out of range for shape {}; expected {} to {}", operation, axis, *this,
         -rank(), rank() - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

std::string to_string(const PerAxis& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}
std::string to_string(const Shape& shape) { return to_string(PerAxis(shape)); }

std::ostream& operator<<(std::ostream& stream, const PerAxis& values) {
  return stream << to_string(values);
}
std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

}  // namespace braze
