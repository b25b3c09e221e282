// Reading images at positions that are data.
#pragma once

#include <braze/ops/resize.h>

namespace braze {

/// What lies outside an image.
enum class GridPadding : std::uint8_t { zeros, border, reflection };

/// The options of `grid_sample`.
struct GridSampleOptions {
  Interpolation mode = Interpolation::linear;
  GridPadding padding_mode = GridPadding::zeros;
  /// Whether -1 and 1 are the centres of the corner pixels. Otherwise they are their outer edges.
  bool align_corners = false;
};

/// As in PyTorch. `x` is `[batch, channels, ...]`, with one to three further axes. `grid` is
/// `[batch, ..., axes]`, and has coordinates from -1 to 1, with that of the last axis first.
BRAZE_API Expr grid_sample(const Operand& x, const Operand& grid,
                           const GridSampleOptions& options = {});

/// The options of `roi_align`.
struct RoiAlignOptions {
  /// From a region's coordinates to those of `x`.
  double spatial_scale = 1;
  /// The samples along each side of a bin. With 0 there is about one for each pixel, and the time
  /// then depends on the largest region.
  std::int64_t sampling_ratio = 0;
  /// Whether pixels are centred half a unit past their coordinates. Otherwise a region is at least
  /// one pixel wide.
  bool aligned = true;
  /// Whether a bin takes the greatest weighted neighbour of its samples, as ONNX's mode `max` does.
  bool use_max = false;
};

/// As in torchvision. `x` is `[batch, channels, rows, columns]`. `regions` is `[count, 4]`, as
/// left, top, right and bottom, and `images` has the batch index of each. The result is `[count,
/// channels, height, width]`.
BRAZE_API Expr roi_align(const Operand& x, const Operand& regions, const Operand& images,
                         std::int64_t height, std::int64_t width,
                         const RoiAlignOptions& options = {});

}  // namespace braze
