#pragma once

#include <braze/device.h>
#include <braze/layout.h>
#include <braze/scalar.h>

#include <span>

namespace braze {

namespace detail {

struct RaggedView;

template <class Range>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

/// A vector, array or span of elements.
template <class Range>
concept Buffer = Element<ElementOf<Range>> && requires(Range& range) { std::size(range); };

/// A writable buffer. A temporary vector does not qualify, since writes to it would be lost.
template <class Range>
concept MutableBuffer = Buffer<Range> && !std::is_const_v<ElementOf<Range>> &&
                        (std::is_lvalue_reference_v<Range> ||
                         std::ranges::enable_borrowed_range<std::remove_cv_t<Range>>);

}  // namespace detail

/// Borrowed, read-only memory with a type, a layout and a device. The memory must outlive the view.
/// Making one view from another copies no elements; negative axes count from the end.
class BRAZE_API View {
 public:
  /// An empty `f32` vector.
  View();
  /// `data` is the element at coordinates zero, aligned to its own size. Throws for a ragged
  /// layout.
  View(const void* data, DType dtype, const Layout& layout, Device device = Device::cpu);
  /// The layout's span starts at the start of `buffer`. Throws if `buffer` is too small.
  template <detail::Buffer Range>
  View(const Range& buffer, const std::same_as<Layout> auto& layout)
      : View(std::data(buffer), std::size(buffer), dtype_of<detail::ElementOf<Range>>, layout) {}
  /// Dense.
  template <detail::Buffer Range>
  View(const Range& buffer, const Shape& shape) : View(buffer, Layout::dense(shape)) {}

  /// The element at coordinates zero.
  const void* data() const { return data_; }
  /// The view's properties. The shape and the rank are those of the layout.
  DType dtype() const { return dtype_; }
  const Layout& layout() const { return layout_; }
  const Shape& shape() const { return layout_.shape(); }
  int rank() const { return layout_.rank(); }
  Device device() const { return device_; }

  /// Throws unless the view is dense, on the CPU, and of type `T`.
  template <Element T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data_), dense_size(dtype_of<T>)};
  }
  /// One element, in any layout. Throws for coordinates outside the shape.
  Scalar at(const PerAxis& coordinates) const;

  /// As Python's `[start:stop:step]`: negative bounds count from the end, and bounds are clamped.
  /// A tiled axis is sliced from the start of a tile, with a step of 1.
  View slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;
  /// Fixes one coordinate, and drops its axis.
  View select(int axis, std::int64_t index) const;
  /// Reverses an axis that is not tiled.
  View flip(int axis) const;
  /// Axis `i` of the result is axis `order[i]`.
  View permute(const PerAxis& order) const;
  /// Throws if the elements would have to move, which those of a dense view never do.
  View reshape(const Shape& shape) const;
  /// Repeats axes of extent 1 and adds leading axes, as NumPy does.
  View broadcast(const Shape& shape) const;

 private:
  friend struct detail::RaggedView;

  View(const void* buffer, std::size_t size, DType dtype, const Layout& layout);
  std::size_t dense_size(DType wanted) const;

  const void* data_ = nullptr;
  DType dtype_ = DType::f32;
  Device device_;
  Layout layout_;
};

/// A view whose elements can be written. Members are as in `View`.
class MutableView : public View {
 public:
  MutableView() = default;
  MutableView(void* data, DType dtype, const Layout& layout, Device device = Device::cpu)
      : View(data, dtype, layout, device) {}
  template <detail::MutableBuffer Range>
  MutableView(Range&& buffer, const std::same_as<Layout> auto& layout) : View(buffer, layout) {}
  template <detail::MutableBuffer Range>
  MutableView(Range&& buffer, const Shape& shape) : View(buffer, shape) {}

  void* data() const { return const_cast<void*>(View::data()); }
  template <Element T>
  std::span<T> values() const {
    return {static_cast<T*>(data()), View::values<T>().size()};
  }

  MutableView slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const {
    return MutableView(View::slice(axis, start, stop, step));
  }
  MutableView select(int axis, std::int64_t index) const {
    return MutableView(View::select(axis, index));
  }
  MutableView flip(int axis) const { return MutableView(View::flip(axis)); }
  MutableView permute(const PerAxis& order) const { return MutableView(View::permute(order)); }
  MutableView reshape(const Shape& shape) const { return MutableView(View::reshape(shape)); }

 private:
  friend struct detail::RaggedView;

  explicit MutableView(const View& view) : View(view) {}
};

/// The type, the shape and the elements. Above 1,000 elements, only the ends of each axis.
BRAZE_API std::string to_string(const View& view);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const View& view);

}  // namespace braze
