#pragma once

#include <braze/view.h>

#include <memory>
#include <utility>

namespace braze {

/// Owned memory, which converts to either view. Copies of a tensor share its elements;
/// `Tensor::copy_of` makes new ones. What braze allocates is aligned to 64 bytes. On a GPU, a
/// tensor may be destroyed while calls and copies that use it are still queued.
class BRAZE_API Tensor {
 public:
  /// An empty `f32` vector.
  Tensor() = default;
  /// Dense, and full of zeros.
  Tensor(DType dtype, const Shape& shape, Device device = Device::cpu)
      : Tensor(dtype, Layout::dense(shape), device) {}
  /// Allocates the layout's span, full of zeros.
  Tensor(DType dtype, const std::same_as<Layout> auto& layout, Device device = Device::cpu)
      : Tensor(zeros(dtype, layout, device)) {}
  /// Adopts memory that stays valid for as long as `owner` lives.
  Tensor(const MutableView& view, std::shared_ptr<void> owner)
      : view_(view), owner_(std::move(owner)) {}
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;
  /// Moving leaves an empty `f32` vector behind.
  Tensor(Tensor&& other) noexcept
      : view_(std::exchange(other.view_, {})), owner_(std::move(other.owner_)) {}
  Tensor& operator=(Tensor&& other) noexcept {
    view_ = std::exchange(other.view_, {});
    owner_ = std::exchange(other.owner_, {});
    return *this;
  }

  /// Allocates a tensor whose elements are unspecified.
  static Tensor uninitialized(DType dtype, const Layout& layout, Device device = Device::cpu);
  /// A dense copy of a view in any layout, on the same device.
  static Tensor copy_of(const View& view) { return copy_of(view, view.device()); }
  /// A dense copy on `device`, made as `copy` makes it.
  static Tensor copy_of(const View& view, Device device, Stream stream = nullptr);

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
  /// A temporary has no `values`, because the span would outlive the memory.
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
  static Tensor zeros(DType dtype, const Layout& layout, Device device);

  MutableView view_;
  std::shared_ptr<void> owner_;
};

/// Copies between any two devices, after the work that `stream` already has. `to` is dense, has the
/// type and shape of `from`, and does not overlap it. A dense copy within one GPU is only queued;
/// any other is complete on return.
BRAZE_API void copy(const View& from, const MutableView& to, Stream stream = nullptr);

}  // namespace braze
