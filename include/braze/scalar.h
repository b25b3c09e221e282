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

  /// The type that it was made with.
  DType dtype() const { return dtype_; }
  /// The `size_of(dtype())` bytes of the element.
  const void* data() const { return &bits_; }

  /// A float type takes any value. An integer type takes the whole numbers in its range, and
  /// `boolean` takes 0 and 1.
  bool fits(DType dtype) const;
  /// Rounds once, to nearest even, for a float type. Throws unless the value `fits`.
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
