#pragma once

#include <braze/export.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>

namespace braze {

/// The most axes that a tensor may have.
inline constexpr int max_rank = 12;
/// The most elements that a tensor may have.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 46;

namespace detail {

/// Lets one braced list mix integer types. Saturates, so that limits still catch a huge `size_t`.
struct Integer {
  template <std::integral T>
  constexpr Integer(T number) : value(static_cast<std::int64_t>(number)) {
    if (number > 0 && value < 0) value = INT64_MAX;
  }
  std::int64_t value;
};

template <class Range>
concept IntegerRange = requires(const Range& range) {
  { +*range.begin() } -> std::integral;
  range.end() - range.begin();
};

}  // namespace detail

/// Up to `max_rank` integers, stored inline: strides, coordinates, an order of axes.
class BRAZE_API PerAxis {
 public:
  /// Constructors take nothing, one integer, a braced list or a container. Too many values throw.
  PerAxis() = default;
  template <std::integral T>
  PerAxis(T value) : PerAxis({detail::Integer(value)}) {}
  PerAxis(std::initializer_list<detail::Integer> values) { assign(values); }
  template <detail::IntegerRange Range>
  PerAxis(const Range& values) {
    assign(values);
  }

  /// As in the standard containers.
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Unchecked.
  std::int64_t operator[](int index) const { return values_[index]; }
  std::int64_t& operator[](int index) { return values_[index]; }
  const std::int64_t* data() const { return values_.data(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + size_; }
  /// Throws past `max_rank`.
  void push_back(std::int64_t value) {
    check_size(size_ + 1);
    values_[size_++] = value;
  }

  friend bool operator==(const PerAxis& a, const PerAxis& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i)
      if (a[i] != b[i]) return false;
    return true;
  }

 private:
  template <class Range>
  void assign(const Range& values) {
    check_size(values.end() - values.begin());
    for (const detail::Integer number : values) values_[size_++] = number.value;
  }
  static void check_size(std::size_t size);

  int size_ = 0;
  std::array<std::int64_t, max_rank> values_{};
};

/// The extent of each axis. Constructors throw for a negative extent, or past `max_rank` or
/// `max_elements`. That limit applies to the product of the extents that are not zero.
class BRAZE_API Shape {
 public:
  /// Rank 0, with one element.
  Shape() = default;
  /// From a braced list or a container, of any integer types.
  Shape(std::initializer_list<detail::Integer> extents) : extents_(extents) { validate(); }
  template <detail::IntegerRange Range>
  Shape(const Range& extents) : extents_(extents) {
    validate();
  }

  /// The number of axes.
  int rank() const { return extents_.size(); }
  /// The product of the extents.
  std::int64_t elements() const { return elements_; }
  /// A negative axis counts from the end. Throws if there is no such axis.
  std::int64_t operator[](int axis) const {
    return extents_[axis >= 0 && axis < rank() ? axis : resolve_axis(axis, "Shape")];
  }
  /// The extents, outermost first.
  const std::int64_t* data() const { return extents_.data(); }
  const std::int64_t* begin() const { return extents_.begin(); }
  const std::int64_t* end() const { return extents_.end(); }

  /// Counts a negative `axis` from the end. If it is out of range, the error names `operation`.
  int resolve_axis(std::int64_t axis, const char* operation) const;

  friend bool operator==(const Shape& a, const Shape& b) { return a.extents_ == b.extents_; }

 private:
  void validate();

  std::int64_t elements_ = 1;
  PerAxis extents_;
};

/// As "[2, 3]".
BRAZE_API std::string to_string(const PerAxis& values);
BRAZE_API std::string to_string(const Shape& shape);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const PerAxis& values);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace braze
