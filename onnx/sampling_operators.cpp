// Operators that read images at positions of their own.

#include <fmt/ranges.h>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

Words<Interpolation> interpolations() {
  using enum Interpolation;
  return {"mode",
          "linear",
          {{"nearest", nearest},
           {"linear", linear},
           {"bilinear", linear},
           {"cubic", cubic},
           {"bicubic", cubic}}};
}

Words<GridPadding> paddings() {
  using enum GridPadding;
  return {
      "padding_mode", "zeros", {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}};
}

Expr sample_grid(C c) {
  return through_floats(c[0], [&](const Expr& x) {
    return grid_sample(x, c[1],
                       {interpolations().of(c), paddings().of(c), c.flag("align_corners")});
  });
}

Expr affine_grid(C c) {
  Graph graph = c.graph();
  const Dims size = c.dims(1);
  const int axes = static_cast<int>(std::ssize(size)) - 2;
  if (axes < 2 || axes > 3 || symbolic::shape(c[0]) != Dims{size[0], axes, axes + 1})
    refuse("theta has shape {}, which does not suit the size {}", to_string(example_shape(c[0])),
           examples_of(size));
  const Expr theta = unsqueeze(convert(c[0], DType::f64), sequence(1, axes + 1));
  Expr grid = pick(theta, -1, axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Expr i = symbolic::iota(graph, {size[axis + 2]}, 0, DType::f64);
    const Expr n = cast(symbolic::number(graph, size[axis + 2]), DType::f64);
    const Expr at = (c.flag("align_corners") ? i * 2 / maximum(n - 1, 1) : ((i * 2) + 1) / n) - 1;
    grid = grid + (unsqueeze(at, sequence(1, axes + 1 - axis)) * pick(theta, -1, axes - 1 - axis));
  }
  return convert(grid, c[0].dtype());
}

Expr align_regions(C c, std::string_view usual_mode) {
  return roi_align(c[0], c[1], c[2], c.integer("output_height", 1), c.integer("output_width", 1),
                   {.spatial_scale = c.real("spatial_scale", 1),
                    .sampling_ratio = std::max<std::int64_t>(c.integer("sampling_ratio", 0), 0),
                    .aligned = c.word("coordinate_transformation_mode", usual_mode) == "half_pixel",
                    .use_max = c.word("mode", "avg") == "max"});
}

// An odd element is cropped, or padded, at the end.
Expr crop_or_pad(C c) {
  const Integers axes = resolve_axes(c.list("axes", sequence(0, c[0].rank())), example_shape(c[0]));
  const Dims wanted = c.dims(1);
  if (wanted.size() != axes.size())
    refuse("shape is {}, for {} axes", examples_of(wanted), axes.size());
  Dims begin(c[0].rank());
  Dims end(c[0].rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = wanted[i] - length(c[0], axes[i]);
    begin[axes[i]] = growth < 0 ? -(-growth / 2) : growth / 2;
    end[axes[i]] = growth - begin[axes[i]];
  }
  return symbolic::pad(c[0], begin, end);
}

}  // namespace

std::vector<Operator> sampling_operators() {
  const std::vector<AttributeRule> regions = {
      {"coordinate_transformation_mode", Holds::word, {"half_pixel", "output_half_pixel"}},
      {"mode", Holds::word, {"avg", "max"}},
      {"output_height"},
      {"output_width"},
      {"sampling_ratio"},
      {"spatial_scale", Holds::real}};
  // clang-format off
  return {
      {"GridSample", 16, {data, data},
       {{"align_corners"}, interpolations().rule(), paddings().rule()}, sample_grid},
      {"AffineGrid", 20, {data, fixed}, {{"align_corners"}}, affine_grid},
      {"RoiAlign", 10, {data, data, data}, regions,
       [](C c) { return align_regions(c, "output_half_pixel"); }},
      {"RoiAlign", 16, {data, data, data}, regions,
       [](C c) { return align_regions(c, "half_pixel"); }},
      {"CenterCropPad", 18, {data, fixed}, {{"axes", Holds::integers}}, crop_or_pad},
  };
  // clang-format on
}

}  // namespace braze::importer
