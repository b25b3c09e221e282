// Reading images at positions that are data. Those are known exactly, and have few digits.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

struct Neighbour {
  std::int64_t index;
  Real weight;
};

using Neighbours = std::vector<Neighbour>;

/// Keys' kernel, with a = -0.75.
Real cubic(Real t) {
  return t <= 1 ? (1.25L * t * t * t) - (2.25L * t * t) + 1
                : -0.75L * ((t * t * t) - (5 * t * t) + (8 * t) - 4);
}

Neighbours around(Real at, std::int64_t length, const GridSampleOptions& options) {
  const auto below = static_cast<std::int64_t>(std::floor(at));
  Neighbours all;
  if (options.mode == Interpolation::nearest) all.emplace_back(std::llrint(at), 1);
  for (std::int64_t i = below - 1; i <= below + 2; ++i) {
    const Real distance = std::fabs(at - i);
    if (options.mode == Interpolation::cubic) all.emplace_back(i, cubic(distance));
    if (options.mode == Interpolation::linear && (i == below || i == below + 1))
      all.emplace_back(i, 1 - distance);
  }
  const int repeated = options.align_corners ? 0 : 1;
  for (auto& [index, weight] : all) {
    while (options.padding_mode == GridPadding::reflection && length > 1 &&
           (index < 0 || index >= length))
      index = index < 0 ? -index - repeated : (2 * (length - 1)) + repeated - index;
    if (options.padding_mode != GridPadding::zeros)
      index = std::clamp<std::int64_t>(index, 0, length - 1);
  }
  return all;
}

/// Adds to `terms` a weighted pixel for each choice of one neighbour along each further axis.
void collect(const Array& x, const Position& at, std::span<const Neighbours> axes, Real weight,
             std::vector<Value>& terms) {
  if (axes.empty()) {
    const Value factor = within_ulps(x.dtype(), Value::exactly(weight), 2);
    if (x.contains(at)) terms.push_back(multiply(x.dtype(), x.at(at), factor));
    return;
  }
  for (const Neighbour& neighbour : axes.front()) {
    Position further = at;
    further.push_back(neighbour.index);
    collect(x, further, axes.subspan(1), weight * neighbour.weight, terms);
  }
}

}  // namespace

Array grid_sample(const Array& x, const Array& grid, const GridSampleOptions& options) {
  const std::int64_t axes = grid.extent(2);
  return {x.dtype(), {x.extent(0), x.extent(1), grid.extent(1)}, [&](const Position& at) {
            std::vector<Neighbours> neighbours;
            for (std::int64_t axis = 0; axis < axes; ++axis) {
              const Real share = (grid.at({at[0], at[2], axes - 1 - axis}).low + 1) / 2;
              const std::int64_t length = x.extent(2 + axis);
              const Real place =
                  options.align_corners ? share * (length - 1) : (share * length) - 0.5L;
              neighbours.push_back(around(place, length, options));
            }
            std::vector<Value> terms;
            collect(x, {at[0], at[1]}, neighbours, 1, terms);
            return sum(x.dtype(), terms);
          }};
}

Array roi_align(const Array& x, const Array& regions, const Array& images, std::int64_t height,
                std::int64_t width, const RoiAlignOptions& options) {
  const Shape shape = {regions.extent(0), x.extent(1), height, width};
  return {x.dtype(), shape, [&](const Position& at) {
            std::array<Neighbours, 2> sides;
            for (const int axis : {2, 3}) {
              const Real from = regions.at({at[0], 3 - axis}).low * options.spatial_scale;
              const Real length =
                  (regions.at({at[0], 5 - axis}).low * options.spatial_scale) - from;
              const Real bin = (options.aligned ? length : std::fmax(length, 1)) / shape[axis];
              for (int sample = 0; sample < options.sampling_ratio; ++sample) {
                const Real place = from - (options.aligned ? 0.5L : 0) +
                                   (bin * (at[axis] + ((sample + 0.5L) / options.sampling_ratio)));
                const std::int64_t pixels = x.extent(axis);
                if (place < -1 || place > pixels) continue;
                std::ranges::copy(around(std::clamp<Real>(place, 0, pixels - 1), pixels,
                                         {.padding_mode = GridPadding::border}),
                                  std::back_inserter(sides.at(axis - 2)));
              }
            }
            std::vector<Value> terms;
            collect(x, {std::llrint(images.at({at[0]}).low), at[1]}, sides, 1, terms);
            return average(x.dtype(), terms,
                           static_cast<Real>(options.sampling_ratio * options.sampling_ratio));
          }};
}

}  // namespace braze::reference
