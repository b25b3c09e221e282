// Resampling to another size.
#pragma once

#include <braze/graph.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace braze {

/// How `resize` reads between elements.
enum class Interpolation : std::uint8_t {
  /// The nearest element, for every type.
  nearest,
  /// A blend of the two neighbours along each resized axis. Integers are rounded.
  linear,
  /// The same for four neighbours, by Keys's kernel.
  cubic,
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
  /// Whether a blend widens along the axes that shrink, so that every input counts. The defaults
  /// below then give torchvision's results, to within one level for bytes.
  bool antialias = false;
  /// The slope of Keys's kernel at 1. By default it is -0.5 with `antialias`, and -0.75 without.
  std::optional<double> cubic_coefficient = {};
  /// Whether neighbours beyond an end are left out, and not taken to repeat it. By default,
  /// `antialias`.
  std::optional<bool> exclude_outside = {};
};

/// Resamples every axis of `x` to its length in `shape`, which has the same rank. An axis that
/// changes may become at most 2^24 long.
BRAZE_API Expr resize(const Operand& x, const Shape& shape, const ResizeOptions& options = {});

/// Reads `axis` of `x` at the vector of float `positions`, which count its elements, and blends as
/// `resize` does. A position that is 1 or more beyond an end counts as that end. `spacing` is the
/// distance between outputs, by which `antialias` widens the blend.
BRAZE_API Expr resample(const Operand& x, std::int64_t axis, const Operand& positions,
                        const ResizeOptions& options = {}, double spacing = 1);

}  // namespace braze
