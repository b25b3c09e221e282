#pragma once

#include <braze/shape.h>

#include <optional>

namespace braze {

/// How coordinates map to offsets, which count elements. The offset is the sum, over the axes, of
///
///     (coordinate / tile(axis)) * stride(axis) + (coordinate % tile(axis)) * stride_in_tile(axis)
///
/// where an axis that is not tiled has a tile of 1. Strides that cannot matter (of an axis of
/// extent 1, or of an empty shape) are replaced by the dense ones, so that such layouts are equal.
class BRAZE_API Layout {
 public:
  /// Rank 0.
  Layout() = default;

  /// Row-major, with no gaps.
  static Layout dense(const Shape& shape);
  /// With no gaps, and the axes stored in `order`, outermost first: `{0, 2, 3, 1}` stores an NCHW
  /// shape with its channels last.
  static Layout ordered(const Shape& shape, const PerAxis& order);
  /// Strides may be zero or negative.
  static Layout strided(const Shape& shape, const PerAxis& strides);
  /// A row-major grid of row-major tiles: `{1, 8, 1, 1}` is NCHW8c. Tiles need not divide the
  /// shape; those at the edge are spaced as if they were whole.
  static Layout tiled(const Shape& shape, const PerAxis& tile);

  /// The extents that coordinates range over.
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  /// The terms of the formula above. `axis` must be in `[0, rank())`, and is unchecked.
  std::int64_t stride(int axis) const { return strides_[axis]; }
  std::int64_t tile(int axis) const { return is_tiled() ? tiles_[axis] : 1; }
  std::int64_t stride_in_tile(int axis) const { return strides_in_tile_[axis]; }

  /// Whether this equals `dense(shape())`.
  bool is_dense() const { return kind_ == Kind::dense; }
  /// Whether any axis has a tile above 1.
  bool is_tiled() const { return kind_ == Kind::tiled; }

  /// Whether this is the layout of `RaggedBatch::values()`. Axis 0 then picks a sample, and each
  /// sample has its own address, so strides and offsets mean nothing.
  bool is_ragged() const { return kind_ == Kind::ragged; }
  /// Whether samples may be shorter than the batch along the batch's `axis`.
  bool is_ragged(int axis) const { return ((ragged_axes_ >> axis) & 1) != 0; }
  /// The stride that all samples have along the batch's `axis`, unless each has its own.
  std::optional<std::int64_t> sample_stride(int axis) const {
    if (((shared_strides_ >> axis) & 1) == 0) return std::nullopt;
    return strides_[axis];
  }

  /// Throws for coordinates outside the shape.
  std::int64_t offset(const PerAxis& coordinates) const;
  /// The least offset, which is never positive.
  std::int64_t min_offset() const { return min_offset_; }
  /// The number of elements from the least offset to the greatest, both included.
  std::int64_t span() const { return span_; }

  /// Equal layouts have one shape, and put each element at the same offset.
  friend bool operator==(const Layout& a, const Layout& b) {
    return a.kind_ == b.kind_ && a.shape_ == b.shape_ && (a.is_dense() || a.same_steps(b));
  }

 private:
  friend class LayoutBuilder;
  enum class Kind : std::uint8_t { dense, strided, tiled, ragged };

  bool same_steps(const Layout& other) const;

  Kind kind_ = Kind::dense;
  std::uint16_t ragged_axes_ = 0;
  std::uint16_t shared_strides_ = 0;
  std::int64_t min_offset_ = 0;
  std::int64_t span_ = 1;
  Shape shape_;
  std::array<std::int64_t, max_rank> strides_{};
  std::array<std::int32_t, max_rank> tiles_{};
  std::array<std::int32_t, max_rank> strides_in_tile_{};
};

/// As "[2, 3]" when dense, or "[2, 3] strides [1, 2]".
BRAZE_API std::string to_string(const Layout& layout);
BRAZE_API std::ostream& operator<<(std::ostream& stream, const Layout& layout);

}  // namespace braze
