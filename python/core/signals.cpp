// Images, audio and noise: resampling, Fourier transforms and random numbers.
#include "casters.h"
#include "module.h"

namespace braze::python {
namespace {

using symbolic::Dims;

void define_images(nb::module_& module) {
  const auto resampling = [&](const char* name, auto body, const auto&... extra) {
    define(module, name, body, "x"_a, extra..., "rounding"_a = "half_down", "antialias"_a = false,
           "cubic_coefficient"_a = nb::none(), "exclude_outside"_a = nb::none());
  };
  resampling(
      "resize",
      [](const Expr& x, const Dims& shape, Interpolation mode, ResizeCoordinates coordinates,
         const std::vector<double>& scales, NearestRounding rounding, bool antialias,
         std::optional<double> cubic, std::optional<bool> excludes) {
        return symbolic::resize(x, shape,
                                {mode, coordinates, rounding, scales, antialias, cubic, excludes});
      },
      "shape"_a, "mode"_a = "nearest", nb::kw_only(), "coordinates"_a = "half_pixel",
      "scales"_a = nb::tuple(),
      "Resamples every axis of `x` to its length in `shape`, which has the same rank.");
  resampling(
      "resample",
      [](const Expr& x, const Expr& positions, std::int64_t axis, Interpolation mode,
         double spacing, NearestRounding rounding, bool antialias, std::optional<double> cubic,
         std::optional<bool> excludes) {
        return resample(x, axis, positions, {mode, {}, rounding, {}, antialias, cubic, excludes},
                        spacing);
      },
      "positions"_a, "axis"_a = -1, "mode"_a = "nearest", nb::kw_only(), "spacing"_a = 1.0,
      "Reads `axis` of `x` at a vector of float `positions`, and blends as `resize` does.");
  define(
      module, "grid_sample",
      [](const Expr& x, const Expr& grid, Interpolation mode, GridPadding outside, bool align) {
        return grid_sample(x, grid, {mode, outside, align});
      },
      "x"_a, "grid"_a, "mode"_a = "linear", nb::kw_only(), "padding_mode"_a = "zeros",
      "align_corners"_a = false,
      "Reads `[batch, channels, ...]` at a `grid` of coordinates from -1 to 1, as PyTorch does.");
  define(
      module, "roi_align",
      [](const Expr& x, const Expr& regions, const Expr& images, std::int64_t height,
         std::int64_t width, double scale, std::int64_t samples, bool aligned, bool use_max) {
        return roi_align(x, regions, images, height, width, {scale, samples, aligned, use_max});
      },
      "x"_a, "regions"_a, "images"_a, "height"_a, "width"_a, nb::kw_only(), "spatial_scale"_a = 1.0,
      "sampling_ratio"_a = 0, "aligned"_a = true, "use_max"_a = false,
      "Pools each row of `regions` (left, top, right, bottom) in its one of `images`, as "
      "torchvision does.");
  define(module, "depth_to_space", depth_to_space, "x"_a, "block"_a, "order"_a = "channels_inner",
         "`[..., C * block * block, H, W]` to `[..., C, H * block, W * block]`.");
  define(module, "space_to_depth", space_to_depth, "x"_a, "block"_a, "order"_a = "channels_inner",
         "The inverse of `depth_to_space`.");
  define(
      module, "sliding_window",
      [](const Expr& x, std::int64_t size, std::int64_t axis, std::int64_t step,
         std::int64_t dilation) { return sliding_window(x, axis, size, step, dilation); },
      "x"_a, "size"_a, "axis"_a = -1, nb::kw_only(), "step"_a = 1, "dilation"_a = 1,
      "Every whole window of `size` elements. `axis` then counts the windows, and a new last axis "
      "runs over each.");
}

void define_audio(nb::module_& module) {
  define(module, "fft", fft, "x"_a,
         "The Fourier transform of `[..., n, 2]`, whose last axis is real and imaginary parts.");
  define(module, "ifft", ifft, "x"_a, "The inverse of `fft`, which divides by n.");
  define(module, "rfft", rfft, "x"_a,
         "The transform of the real `[..., n]`: `[..., n // 2 + 1, 2]`.");
  define(module, "irfft", irfft, "x"_a, "n"_a, "The `n` real values whose `rfft` is `x`.");
  define(module, "stft", stft, "signal"_a, "window"_a, "hop_length"_a,
         "The `rfft` of each whole frame times `window`: `[..., frames, frequencies, 2]`.");
  define(
      module, "cosine_window",
      [](std::int64_t length, const std::vector<double>& coefficients, bool periodic, DType dtype) {
        return cosine_window(Trace::current().graph, length, coefficients, {periodic, dtype});
      },
      "length"_a, "coefficients"_a, nb::kw_only(), "periodic"_a = true, "dtype"_a = "float32",
      "The sum of `coefficients[k] * cos(2 * pi * k * i / n)`, with alternating signs.");
  for (const auto& [name, window] : {std::make_pair("hann_window", &hann_window),
                                     std::make_pair("hamming_window", &hamming_window),
                                     std::make_pair("blackman_window", &blackman_window)}) {
    define(
        module, name,
        [window](std::int64_t length, bool periodic, DType dtype) {
          return window(Trace::current().graph, length, {periodic, dtype},
                        std::source_location::current());
        },
        "length"_a, nb::kw_only(), "periodic"_a = true, "dtype"_a = "float32",
        "A window for `stft`. Unless it is `periodic`, it is symmetric.");
  }
  define(
      module, "mel_weights",
      [](std::int64_t n, std::int64_t bands, double rate, double lowest, double highest,
         bool slaney) {
        return mel_weights(Trace::current().graph, n, bands, {rate, lowest, highest, slaney});
      },
      "n"_a, "bands"_a, nb::kw_only(), "sample_rate"_a = MelOptions().sample_rate,
      "min_frequency"_a = 0.0, "max_frequency"_a = 0.0, "slaney"_a = false,
      "The triangular filters `[n // 2 + 1, bands]` for an `rfft` of `n`: torchaudio's, or with "
      "`slaney` librosa's.");
}

void define_random(nb::module_& module) {
  const auto random = [&](const char* name, auto draw, const char* doc) {
    define(
        module, name,
        [draw](const Expr& seed, const Dims& shape, DType dtype) {
          return draw(seed, shape, dtype);
        },
        "seed"_a, "shape"_a, "dtype"_a = "float32", doc);
  };
  random("random_uniform", random_uniform,
         "From 0 up to, but not including, 1. Each element depends only on `seed` and its place.");
  random("random_normal", random_normal, "As `random_uniform`, with mean 0 and variance 1.");
}

}  // namespace

void define_signals(nb::module_& module) {
  define_images(module);
  define_audio(module);
  define_random(module);
}

}  // namespace braze::python
