// Resampling to another size.
#pragma once

#include <braze/graph.h>

#include <cstdint>
#include <vector>

namespace braze {

/// How `resize` reads between elements.
enum class Interpolation : std::uint8_t {
  /// The nearest element, for every type.
  nearest,
  /// A blend of the two neighbours along each resized axis, for floats. Nothing is antialiased.
  linear,
};

/// Where output `i` of `m` lies among `n` inputs. Positions beyond an end are clamped.
enum class ResizeCoordinates : std::uint8_t {
  /// `(i + 0.5) * n / m - 0.5`, as in OpenCV and PyTorch.
  half_pixel,
  /// The same, but 0 if there is one output, as ONNX defines it.
  pytorch_half_pixel,
  /// `i * (n - 1) / (m - 1)`, or 0 if there is one output.
  align_corners,
  /// `i * n / m`.
  asymmetric,
};

/// How `Interpolation::nearest` rounds a position to an integer.
enum class NearestRounding : std::uint8_t { half_down, half_up, floor, ceil };

/// The options of `resize`. Without `scales`, positions are computed exactly.
struct ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::half_pixel;
  NearestRounding rounding = NearestRounding::half_down;
  /// Empty, or a positive factor for every axis. `n * scale`, which need not be whole, then stands
  /// for `m` in the formulas.
  std::vector<double> scales = {};
};

/// Resamples every axis of `x` to its length in `shape`, which has the same rank. An axis that
/// changes may become at most 2^24 long.
BRAZE_API Expr resize(const Operand& x, const Shape& shape, const ResizeOptions& options = {});

}  // namespace braze
