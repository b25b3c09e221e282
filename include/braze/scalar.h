#pragma once

#include <braze/dtype.h>

#include <cstring>
#include <string>

namespace braze {

/// Any C++ number, held exactly, with its type.
class BRAZE_API Scalar {
 public:
  /// The `int` 0.
  Scalar() = default;
  /// Converts implicitly, and keeps the type of `value`.
  template <Element T>
  Scalar(T value) : dtype_(dtype_of<T>) {
    std::memcpy(&bits_, &value, sizeof value);
  }
  /// Reads one element of type `dtype`.
  static Scalar load(DType dtype, const void* element);

  /// The type of the value that the scalar was constructed from.
  DType dtype() const { return dtype_; }
  /// The `size_of(dtype())` bytes of the element.
  const void* data() const { return &bits_; }

  /// Whether `dtype` can hold the value. A float type holds any value, an integer type the whole
  /// numbers in its range, and `boolean` 0 and 1.
  bool fits(DType dtype) const;
  /// Converts the value, rounding a float once, to nearest even. Throws unless the value `fits`.
  Scalar to(DType dtype) const;
  /// As `to`, for a C++ type.
  template <Element T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), to(dtype_of<T>).data(), sizeof value);
    return value;
  }

 private:
  std::uint64_t bits_ = 0;
  DType dtype_ = DType::i32;
};

/// The shortest text that reads back as the same value.
BRAZE_API std::string to_string(const Scalar& scalar);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

}  // namespace braze
