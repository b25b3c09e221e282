#include <braze/layout.h>

#include <algorithm>
#include <ostream>

#include "runtime/fail.h"
#include "runtime/tensor/layout_builder.h"

namespace braze {
namespace {

/// Leaves room to count a span in bytes, and to add a few of them.
constexpr std::int64_t max_span = std::int64_t{1} << 56;

void check_one_per_axis(const char* operation, const char* what, const PerAxis& values,
                        const Shape& shape) {
  if (values.size() != shape.rank()) {
    fail("{}: {} {} cannot describe shape {}; expected {} numbers", operation, what, values, shape,
         shape.rank());
  }
}

/// Drops tiling that a plain stride can express.
LayoutAxis simplify(const LayoutAxis& axis) {
  if (axis.tile == 1) return {.extent = axis.extent, .stride = axis.stride};
  if (axis.extent <= axis.tile || axis.stride == axis.tile * axis.stride_in_tile)
    return {.extent = axis.extent, .stride = axis.stride_in_tile};
  return axis;
}

}  // namespace

Layout LayoutBuilder::build() const {
  PerAxis extents;
  for (int i = 0; i < rank_; ++i) extents.push_back(axes_[i].extent);
  Layout layout;
  layout.shape_ = extents;
  const bool empty = layout.shape_.elements() == 0;
  if (empty) layout.span_ = 0;

  std::int64_t dense_stride = 1;
  for (int i = rank_ - 1; i >= 0; --i) {
    LayoutAxis axis = simplify(axes_[i]);
    if (empty || axis.extent == 1) axis = {.extent = axis.extent, .stride = dense_stride};
    if (axis.stride != dense_stride) layout.kind_ = std::max(layout.kind_, Layout::Kind::strided);
    if (axis.tile > 1) layout.kind_ = Layout::Kind::tiled;
    layout.strides_[i] = axis.stride;
    layout.tiles_[i] = static_cast<std::int32_t>(axis.tile);
    layout.strides_in_tile_[i] = static_cast<std::int32_t>(axis.stride_in_tile);
    dense_stride *= std::max<std::int64_t>(axis.extent, 1);
    if (empty) continue;

    std::int64_t reach = 0;
    if (__builtin_mul_overflow((axis.extent - 1) / axis.tile, axis.stride, &reach) ||
        reach > max_span - layout.span_ || reach < layout.span_ - max_span) {
      fail("stride {} on axis {} of shape {} is past the limit of a span of 2^56 elements",
           axis.stride, i, layout.shape_);
    }
    const std::int64_t last = axis.offset(axis.extent - 1);
    layout.min_offset_ += std::min<std::int64_t>(last, 0);
    layout.span_ += std::abs(last);
  }
  return layout;
}

Layout LayoutBuilder::ragged(const Shape& shape, unsigned ragged_axes,
                             std::span<const std::optional<std::int64_t>> strides) {
  Layout layout;
  layout.kind_ = Layout::Kind::ragged;
  layout.shape_ = shape;
  layout.span_ = 0;
  layout.ragged_axes_ = ragged_axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    layout.strides_[axis] = strides[axis].value_or(0);
    if (strides[axis]) layout.shared_strides_ |= 1U << axis;
  }
  return layout;
}

PerAxis resolve_permutation(const Shape& shape, const PerAxis& order, const char* operation) {
  check_one_per_axis(operation, "order", order, shape);
  PerAxis resolved;
  for (const std::int64_t entry : order) {
    const int axis = shape.resolve_axis(entry, operation);
    if (std::ranges::count(resolved, axis) != 0)
      fail("{}: order {} repeats axis {}; expected each axis once", operation, order, axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Layout Layout::dense(const Shape& shape) {
  PerAxis strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strided(shape, strides);
}

Layout Layout::ordered(const Shape& shape, const PerAxis& order) {
  const PerAxis axes = resolve_permutation(shape, order, "Layout::ordered");
  PerAxis strides = shape;
  std::int64_t stride = 1;
  for (int i = shape.rank() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(axes[i]);
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strided(shape, strides);
}

Layout Layout::strided(const Shape& shape, const PerAxis& strides) {
  check_one_per_axis("Layout::strided", "strides", strides, shape);
  LayoutBuilder builder;
  for (int axis = 0; axis < shape.rank(); ++axis)
    builder.add({.extent = shape[axis], .stride = strides[axis]});
  return builder.build();
}

Layout Layout::tiled(const Shape& shape, const PerAxis& tile) {
  check_one_per_axis("Layout::tiled", "tile", tile, shape);
  std::array<LayoutAxis, max_rank> axes;
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (tile[axis] < 1)
      fail("Layout::tiled: tile {} is empty; expected extents of 1 or more", tile);
    if (tile[axis] > INT32_MAX / stride)
      fail("Layout::tiled: tile {} is past the limit of 2^31 - 1 elements", tile);
    axes[axis] = {.extent = shape[axis], .tile = tile[axis], .stride_in_tile = stride};
    stride *= tile[axis];
  }
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    axes[axis].stride = stride;
    const std::int64_t tiles = (shape[axis] + tile[axis] - 1) / tile[axis];
    if (tiles > max_span / std::max<std::int64_t>(stride, 1)) {
      fail("Layout::tiled: shape {} in tiles of {} is past the limit of a span of 2^56 elements",
           shape, tile);
    }
    stride *= tiles;
  }
  LayoutBuilder builder;
  for (int axis = 0; axis < shape.rank(); ++axis) builder.add(axes[axis]);
  return builder.build();
}

std::int64_t Layout::offset(const PerAxis& coordinates) const {
  if (is_ragged()) fail("offset: a ragged layout has none, since each sample has its own address");
  check_one_per_axis("offset", "coordinates", coordinates, shape_);
  std::int64_t sum = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape_[axis])
      fail("offset: coordinates {} are outside shape {}", coordinates, shape_);
    sum += LayoutAxis::of(*this, axis).offset(coordinates[axis]);
  }
  return sum;
}

bool Layout::same_steps(const Layout& other) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides_[axis] != other.strides_[axis] || tiles_[axis] != other.tiles_[axis] ||
        strides_in_tile_[axis] != other.strides_in_tile_[axis])
      return false;
  }
  return ragged_axes_ == other.ragged_axes_ && shared_strides_ == other.shared_strides_;
}

std::string to_string(const Layout& layout) {
  if (layout.is_dense()) return to_string(layout.shape());
  PerAxis strides;
  PerAxis tile;
  PerAxis strides_in_tile;
  PerAxis ragged_axes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    strides.push_back(layout.stride(axis));
    tile.push_back(layout.tile(axis));
    strides_in_tile.push_back(layout.stride_in_tile(axis));
    if (layout.is_ragged(axis)) ragged_axes.push_back(axis);
  }
  if (layout.is_ragged()) return fmt::format("{} ragged along {}", layout.shape(), ragged_axes);
  if (!layout.is_tiled()) return fmt::format("{} strides {}", layout.shape(), strides);
  return fmt::format("{} strides {} tile {} strides {}", layout.shape(), strides, tile,
                     strides_in_tile);
}

std::ostream& operator<<(std::ostream& stream, const Layout& layout) {
  return stream << to_string(layout);
}

}  // namespace braze
