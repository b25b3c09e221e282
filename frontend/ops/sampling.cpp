#include <cmath>

#include "frontend/ops/filters.h"

namespace braze {

using namespace frontend;

namespace {

/// A neighbour of each of many positions.
struct Tap {
  Expr offset;
  Expr weight;
  /// Whether it is inside the image.
  Expr counts;
};

/// The neighbours in an image with a further axis, of `length`.
Tap cross(const Tap& outer, const Expr& length, const Tap& inner) {
  return {(outer.offset * length) + inner.offset, outer.weight * inner.weight,
          outer.counts && inner.counts};
}

/// The element that stands for each of `indices`, along an axis of `length`.
Expr fold_inside(const Expr& indices, const Expr& length, const GridSampleOptions& options) {
  if (options.padding_mode != GridPadding::reflection) return clip(indices, 0, length - 1);
  // The mirrors lie at the centres of the end pixels, or at their outer edges.
  const Expr period = options.align_corners ? maximum((length - 1) * 2, 1) : length * 2;
  const Expr phase = mod(indices, period);
  return where(phase < length, phase, period - phase - (options.align_corners ? 0 : 1));
}

/// The neighbours of each position lie along the axis that `later_axes` come after.
Tap grid_taps(const Composition& c, const Expr& coordinates, const Expr& length, int later_axes,
              const GridSampleOptions& options) {
  const Expr size = cast(length, coordinates.dtype());
  const Expr unbounded = options.align_corners ? (coordinates + 1) / 2 * (size - 1)
                                               : (((coordinates + 1) * size) - 1) / 2;
  // The bound keeps the indices from overflowing, and an infinity from making the weights NaN.
  const Expr at = clip(unbounded, -0x1p60, 0x1p60);
  const bool is_nearest = options.mode == Interpolation::nearest;
  const bool is_cubic = options.mode == Interpolation::cubic;
  const Expr base = is_nearest ? round(at) : floor(at);
  const Expr steps =
      with_trailing_axes(is_cubic ? c.range(4) - 1 : c.range(is_nearest ? 1 : 2), later_axes);
  const Expr index = cast(base, DType::i64) + steps;
  const Expr distance = abs(at - base - cast(steps, at.dtype()));
  const Expr inside = fold_inside(index, length, options);
  return {.offset = inside,
          .weight = is_nearest ? c.filled(1, at.dtype())
                    : is_cubic ? cubic_weight(distance, -0.75)
                               : 1 - distance,
          .counts = options.padding_mode == GridPadding::zeros ? inside == index && !is_nan(at)
                                                               : c.filled(true, DType::boolean)};
}

/// One side of some regions, in bins of samples. Its tensors are `[regions, bins, samples]`.
struct Side {
  Side(const Composition& c, const Expr& from, const Expr& to, std::int64_t bins, const Dim& pixels,
       const RoiAlignOptions& options) {
    const DType dtype = from.dtype();
    const double shift = options.aligned ? 0.5 : 0;
    const Expr start = with_trailing_axes((from * options.spatial_scale) - shift, 2);
    const Expr length = with_trailing_axes((to * options.spatial_scale) - shift, 2) - start;
    const Expr bin = (options.aligned ? length : maximum(length, 1)) / bins;
    samples = options.sampling_ratio > 0
                  ? c.filled(options.sampling_ratio, dtype, symbolic::shape(bin))
                  : ceil(bin);
    const Expr edge = start + (with_trailing_axes(c.range(bins, dtype), 1) * bin);
    Expr sample;
    if (options.sampling_ratio > 0) {
      sample = c.range(options.sampling_ratio, dtype);
    } else {
      // Samples are more than half a pixel apart, so this many span the image and pass both its
      // ends. The rest of a huge bin are zeros, which change nothing.
      const Expr enough = c.number((2 * pixels) + 12);
      const Dim most = symbolic::measure(clip(reduce_max(cast(samples, DType::i64)), 1, enough));
      const Expr skipped = floor((-2 - edge) / bin * samples) - 1;
      sample = c.range(most, dtype) + where(samples > c.number(most, dtype),
                                            clip(skipped, 0, samples - c.number(most, dtype)), 0);
    }
    is_sample = sample < samples;
    const Expr at = edge + ((sample + 0.5) * bin / samples);
    const Expr size = c.number(pixels, dtype);
    const Expr counts = is_sample && at >= -1 && at <= size;
    const Expr inside = clip(at, 0, size - 1);
    const Expr below = floor(inside);
    taps = {{cast(below, DType::i64), 1 - (inside - below), counts},
            {cast(minimum(below + 1, size - 1), DType::i64), inside - below, counts}};
  }

  /// To `[regions, channels, height, width, down, across]`.
  void spread(const PerAxis& new_axes) {
    for (Tap& tap : taps)
      tap = {unsqueeze(tap.offset, new_axes), unsqueeze(tap.weight, new_axes),
             unsqueeze(tap.counts, new_axes)};
    is_sample = unsqueeze(is_sample, new_axes);
  }

  Expr samples;
  Expr is_sample;
  std::vector<Tap> taps;
};

}  // namespace

Expr grid_sample(const Operand& x, const Operand& grid, const GridSampleOptions& options) {
  const Composition c("grid_sample", x);
  const Expr image = c.tensor(x, ir::Elements::floats);
  const Expr places = widened(c.tensor(grid, ir::Elements::floats));
  const int axes = image.rank() - 2;
  if (axes < 1 || axes > 3 || places.rank() < 2 || length_of(places, 0) != length_of(image, 0) ||
      length_of(places, -1) != axes) {
    c.fail(
        "shapes {} and {} do not match; expected [batch, channels] and one to three axes, and "
        "[batch, ..., axes]",
        describe(image), describe(places));
  }
  // The terms are `[batch, channels, neighbours along each axis..., points]`.
  PerAxis neighbours;
  for (int axis = 0; axis < axes; ++axis) neighbours.push_back(axis + 2);
  const Expr points = unsqueeze(flatten(unsqueeze(places, {1, 2}), 2, -2), neighbours);
  const auto length = [&](int axis) { return c.number(length_of(image, axis + 2)); };
  const auto along = [&](int axis) {
    return grid_taps(c, pick(points, -1, axes - 1 - axis), length(axis), axes - axis, options);
  };
  Tap taps = along(0);
  for (int axis = 1; axis < axes; ++axis) taps = cross(taps, length(axis), along(axis));

  const Expr pixels = unsqueeze(flatten(widened(image), 2), neighbours);
  const Expr values = take_along_axis(pixels, taps.offset, -1, {.out_of_range = OutOfRange::clamp});
  const Expr total =
      sum(where(taps.counts, values * as_type(taps.weight, pixels.dtype()), 0), neighbours);
  const Dims shape = symbolic::shape(places);
  return as_type(reshape_last(total, 1, Dims(shape.begin() + 1, shape.end() - 1)), image.dtype());
}

Expr roi_align(const Operand& x, const Operand& regions, const Operand& images, std::int64_t height,
               std::int64_t width, const RoiAlignOptions& options) {
  const Composition c("roi_align", x);
  const Expr maps = c.tensor(x, ir::Elements::floats);
  const Expr boxes = widened(c.convert(regions, maps.dtype()));
  const Expr owners = c.tensor(images, ir::Elements::integers);
  if (maps.rank() != 4 || owners.rank() != 1 ||
      symbolic::shape(boxes) != Dims{length_of(owners, 0), 4}) {
    c.fail(
        "shapes {}, {} and {} do not match; expected [batch, channels, rows, columns], [count, 4] "
        "and [count]",
        describe(maps), describe(boxes), describe(owners));
  }
  if (height < 1 || width < 1 || options.sampling_ratio < 0)
    c.fail(
        "{} by {} bins of {} samples are asked for; expected at least one bin, and 0 samples or "
        "more",
        height, width, options.sampling_ratio);
  const Dims shape = symbolic::shape(maps);
  Side down(c, pick(boxes, 1, 1), pick(boxes, 1, 3), height, shape[2], options);
  Side across(c, pick(boxes, 1, 0), pick(boxes, 1, 2), width, shape[3], options);
  down.spread({1, 3, 5});
  across.spread({1, 2, 4});

  const Expr plane =
      (with_trailing_axes(gather(c.range(shape[0]), owners), 1) * c.number(shape[1])) +
      c.range(shape[1]);
  const Expr first = with_trailing_axes(plane * c.number(shape[2] * shape[3]), 4);
  const Expr pixels = flatten(widened(maps));
  std::vector<Expr> terms;
  for (const Tap& row : down.taps) {
    for (const Tap& column : across.taps) {
      const auto [offset, weight, counts] = cross(row, c.number(shape[3]), column);
      const Expr value = gather(pixels, first + offset, 0, {.out_of_range = OutOfRange::clamp});
      terms.push_back(where(counts, value * weight, 0));
    }
  }
  const Expr samples = with_trailing_axes(relu(down.samples) * relu(across.samples), 1);
  if (!options.use_max)
    return as_type(sum(terms[0] + terms[1] + terms[2] + terms[3], {4, 5}) / maximum(samples, 1),
                   maps.dtype());
  const Expr greatest = maximum(maximum(terms[0], terms[1]), maximum(terms[2], terms[3]));
  const Expr peak =
      reduce_max(where(down.is_sample && across.is_sample, greatest, -INFINITY), {4, 5});
  return as_type(where(samples > 0, peak, 0), maps.dtype());
}

}  // namespace braze
