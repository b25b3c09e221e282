#pragma once

#include <braze/view.h>

#include <memory>

namespace braze {

/// Owned memory, which converts to either view. Copies of a tensor share its elements;
/// `Tensor::copy_of` makes new ones. What braze allocates is aligned to 64 bytes.
class BRAZE_API Tensor {
 public:
  /// An empty `f32` vector.
  Tensor() = default;
  /// Dense, and full of zeros.
  Tensor(DType dtype, const Shape& shape) : Tensor(dtype, Layout::dense(shape)) {}
  /// Allocates the layout's span, full of zeros.
  Tensor(DType dtype, const std::same_as<Layout> auto& layout) : Tensor(zeros(dtype, layout)) {}
  /// Adopts memory that stays valid for as long as `owner` lives.
  Tensor(const MutableView& view, std::shared_ptr<void> owner)
      : view_(view), owner_(std::move(owner)) {}
  /// With unspecified elements.
  static Tensor uninitialized(DType dtype, const Layout& layout);
  /// A dense copy of a view on the CPU, in any layout.
  static Tensor copy_of(const View& view);

  /// The element at coordinates zero.
  const void* data() const { return view_.data(); }
  void* data() { return view_.data(); }
  /// As in `View`.
  DType dtype() const { return view_.dtype(); }
  const Layout& layout() const { return view_.layout(); }
  const Shape& shape() const { return view_.shape(); }
  int rank() const { return view_.rank(); }
  Device device() const { return view_.device(); }

  /// Throws unless the tensor is dense, on the CPU, and of type `T`.
  template <Element T>
  std::span<const T> values() const& {
    return view_.values<T>();
  }
  template <Element T>
  std::span<T> values() & {
    return view_.values<T>();
  }
  /// The span would outlive the memory.
  template <Element T>
  void values() const&& = delete;
  /// One element, in any layout. Throws for coordinates outside the shape.
  Scalar at(const PerAxis& coordinates) const { return view_.at(coordinates); }

  /// Views do not keep the memory alive.
  const View& view() const { return view_; }
  const MutableView& view() { return view_; }
  operator const View&() const& { return view_; }
  operator const MutableView&() & { return view_; }

 private:
  static Tensor zeros(DType dtype, const Layout& layout);

  MutableView view_;
  std::shared_ptr<void> owner_;
};

}  // namespace braze
