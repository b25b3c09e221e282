#include <braze/view.h>

#include <algorithm>

#include "runtime/fail.h"
#include "runtime/tensor/layout_builder.h"
#include "runtime/tensor/ragged.h"

namespace braze {
namespace {

const std::byte* advance(const void* data, std::int64_t elements, DType dtype) {
  return static_cast<const std::byte*>(data) + (elements * std::int64_t(size_of(dtype)));
}

void refuse_ragged(const Layout& layout, const char* operation) {
  if (layout.is_ragged()) {
    fail("{}: {} is not one block of memory; work on it in a graph, or use Tensor::copy_of",
         operation, layout);
  }
}

View derive(const View& source, const LayoutBuilder& builder, std::int64_t offset = 0) {
  const Layout layout = builder.build();
  const bool empty = layout.shape().elements() == 0;
  return {advance(source.data(), empty ? 0 : offset, source.dtype()), source.dtype(), layout,
          source.device()};
}

Scalar ragged_element(const View& batch, const PerAxis& coordinates) {
  const runtime::RaggedSample sample(batch, coordinates[0]);
  std::int64_t offset = 0;
  for (int axis = 0; axis + 1 < batch.rank(); ++axis) {
    const std::int64_t position = coordinates[axis + 1] - sample.begin(axis);
    if (position < 0 || position >= sample.length(axis))
      return Scalar::load(batch.dtype(), sample.pad_value());
    offset += position * sample.stride(axis);
  }
  return Scalar::load(batch.dtype(), advance(sample.data(), offset, batch.dtype()));
}

/// The strides that give the elements of `from`, in order, the shape `to`. Neither is empty.
std::optional<PerAxis> reshaped_strides(const Layout& from, const Shape& to) {
  if (from.is_tiled()) return std::nullopt;
  PerAxis strides = to;
  // From the inside out, each new axis is cut from a run of `left` evenly spaced elements.
  std::int64_t left = 1;
  std::int64_t stride = 1;
  int next = from.rank() - 1;
  for (int axis = to.rank() - 1; axis >= 0; --axis) {
    for (; left % to[axis] != 0; --next) {
      if (from.shape()[next] == 1) continue;
      if (left == 1) stride = from.stride(next);
      if (from.stride(next) != stride * left) return std::nullopt;
      left *= from.shape()[next];
    }
    strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return strides;
}

}  // namespace

View::View() {
  static const Layout empty = Layout::dense({0});
  layout_ = empty;
}

View::View(const void* data, DType dtype, const Layout& layout, Device device)
    : data_(data), dtype_(dtype), device_(device), layout_(layout) {
  refuse_ragged(layout, "View");
  if (shape().elements() == 0) return;
  if (data == nullptr) fail("View: the pointer is null, but shape {} is not empty", shape());
  if ((reinterpret_cast<std::uintptr_t>(data) & (size_of(dtype) - 1)) != 0)
    fail("View: address {} is not aligned to the {} bytes of {}", data, size_of(dtype), dtype);
}

View::View(const void* buffer, std::size_t size, DType dtype, const Layout& layout)
    : dtype_(dtype), layout_(layout) {
  refuse_ragged(layout, "View");
  if (size < static_cast<std::size_t>(layout.span()))
    fail("View: the buffer has {} elements, but shape {} needs {}", size, layout, layout.span());
  data_ = advance(buffer, -layout.min_offset(), dtype);
}

std::size_t View::dense_size(DType wanted) const {
  if (wanted != dtype_) fail("values: the elements are {}, not {}", dtype_, wanted);
  if (device_ != Device::cpu) fail("values: the elements are on {}; expected the cpu", device_);
  if (!layout_.is_dense()) fail("values: {} is not dense; use at, or Tensor::copy_of", layout_);
  return shape().elements();
}

Scalar View::at(const PerAxis& coordinates) const {
  if (device_ != Device::cpu) fail("at: the elements are on {}; expected the cpu", device_);
  const auto inside = [](std::int64_t at, std::int64_t extent) { return at >= 0 && at < extent; };
  if (!std::ranges::equal(coordinates, shape(), inside))
    fail("at: coordinates {} are outside shape {}", coordinates, shape());
  if (layout_.is_ragged()) return ragged_element(*this, coordinates);
  return Scalar::load(dtype_, advance(data_, layout_.offset(coordinates), dtype_));
}

View View::slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  refuse_ragged(layout_, "slice");
  axis = shape().resolve_axis(axis, "slice");
  if (step == 0) fail("slice: the step is 0; expected a positive or negative step");
  const LayoutAxis whole = LayoutAxis::of(layout_, axis);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + whole.extent : bound, lowest, whole.extent + lowest);
  };
  start = resolve(start);
  stop = resolve(stop);
  step = std::clamp(step, -max_elements, max_elements);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;

  LayoutAxis part = whole;
  part.extent = distance > 0 ? ((distance - 1) / std::abs(step)) + 1 : 0;
  if (part.extent > 1 && whole.tile == 1) part.stride *= step;
  if (part.extent > 1 && whole.tile > 1 && (step != 1 || start % whole.tile != 0)) {
    fail(
        "slice: axis {} is in tiles of {}, so it cannot be cut from {} in steps of {}; expected "
        "the start of a tile, and a step of 1",
        axis, whole.tile, start, step);
  }
  LayoutBuilder builder;
  for (int i = 0; i < rank(); ++i) builder.add(i == axis ? part : LayoutAxis::of(layout_, i));
  return derive(*this, builder, whole.offset(start));
}

View View::select(int axis, std::int64_t index) const {
  refuse_ragged(layout_, "select");
  axis = shape().resolve_axis(axis, "select");
  const LayoutAxis dropped = LayoutAxis::of(layout_, axis);
  if (index < -dropped.extent || index >= dropped.extent)
    fail("select: index {} is out of range for axis {} of shape {}", index, axis, shape());
  LayoutBuilder builder;
  for (int i = 0; i < rank(); ++i)
    if (i != axis) builder.add(LayoutAxis::of(layout_, i));
  return derive(*this, builder, dropped.offset(index < 0 ? index + dropped.extent : index));
}

View View::flip(int axis) const {
  refuse_ragged(layout_, "flip");
  axis = shape().resolve_axis(axis, "flip");
  if (layout_.tile(axis) > 1)
    fail("flip: axis {} of {} is tiled; flip it in a graph", axis, layout_);
  return slice(axis, -1, INT64_MIN, -1);
}

View View::permute(const PerAxis& order) const {
  refuse_ragged(layout_, "permute");
  LayoutBuilder builder;
  for (const std::int64_t axis : resolve_permutation(shape(), order, "permute"))
    builder.add(LayoutAxis::of(layout_, static_cast<int>(axis)));
  return derive(*this, builder);
}

View View::reshape(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  refuse_ragged(layout_, "reshape");
  if (shape.elements() != this->shape().elements()) {
    fail("reshape: {} has {} elements, but {} has {}", this->shape(), this->shape().elements(),
         shape, shape.elements());
  }
  if (layout_.is_dense()) return {data_, dtype_, Layout::dense(shape), device_};
  const std::optional<PerAxis> strides = reshaped_strides(layout_, shape);
  if (!strides) {
    fail(
        "reshape: {} cannot become {} without moving its elements; reshape it in a graph, or use "
        "Tensor::copy_of",
        layout_, shape);
  }
  return {data_, dtype_, Layout::strided(shape, *strides), device_};
}

View View::broadcast(const Shape& shape) const {
  refuse_ragged(layout_, "broadcast");
  const int added = shape.rank() - rank();
  if (added < 0) fail("broadcast: {} has more axes than {}", this->shape(), shape);
  LayoutBuilder builder;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const LayoutAxis source = axis < added ? LayoutAxis{} : LayoutAxis::of(layout_, axis - added);
    if (source.extent != shape[axis] && source.extent != 1) {
      fail("broadcast: {} does not broadcast to {}; only an extent of 1 can be repeated",
           this->shape(), shape);
    }
    builder.add(source.extent == 1 ? LayoutAxis{.extent = shape[axis]} : source);
  }
  return derive(*this, builder);
}

}  // namespace braze
