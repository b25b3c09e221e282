#pragma once

#include <braze/layout.h>

#include <span>

namespace braze {

/// One term of a layout's offset.
struct LayoutAxis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  std::int64_t tile = 1;
  std::int64_t stride_in_tile = 0;

  static LayoutAxis of(const Layout& layout, int axis) {
    return {layout.shape()[axis], layout.stride(axis), layout.tile(axis),
            layout.stride_in_tile(axis)};
  }

  std::int64_t offset(std::int64_t coordinate) const {
    return ((coordinate / tile) * stride) + ((coordinate % tile) * stride_in_tile);
  }
};

/// Makes every layout, in the one form that lets equal mappings compare equal.
class LayoutBuilder {
 public:
  /// May be called up to `max_rank` times.
  void add(const LayoutAxis& axis) { axes_[rank_++] = axis; }
  Layout build() const;

  /// `ragged_axes` has a bit for each axis of the batch, as `strides` has an entry.
  static Layout ragged(const Shape& shape, unsigned ragged_axes,
                       std::span<const std::optional<std::int64_t>> strides);

 private:
  int rank_ = 0;
  std::array<LayoutAxis, max_rank> axes_;
};

/// Returns `order` with negative axes resolved. Throws unless it names each axis of `shape` once.
PerAxis resolve_permutation(const Shape& shape, const PerAxis& order, const char* operation);

}  // namespace braze
