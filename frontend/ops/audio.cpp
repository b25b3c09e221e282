// Windows and mel filters.

#include <cmath>
#include <numbers>

#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

/// Slaney's scale is linear up to this frequency, and logarithmic above it.
constexpr double knee = 1000;
constexpr double mels_at_knee = 15;
constexpr double mels_per_e_fold = 14.545078505785561;  // 27 / log(6.4)

double to_mels(double hertz, bool slaney) {
  if (!slaney) return std::log1p(hertz / 700);
  return hertz < knee ? hertz * mels_at_knee / knee
                      : mels_at_knee + (mels_per_e_fold * std::log(hertz / knee));
}

double to_hertz(double mels, bool slaney) {
  if (!slaney) return 700 * std::expm1(mels);
  return mels < mels_at_knee ? mels * knee / mels_at_knee
                             : knee * std::exp((mels - mels_at_knee) / mels_per_e_fold);
}

}  // namespace

Expr cosine_window(const Graph& graph, std::int64_t length, const std::vector<double>& coefficients,
                   const CosineWindowOptions& options, std::source_location where) {
  const Composition c("cosine_window", graph, where);
  if (length == 1 && !options.periodic) return c.filled(1, options.dtype, {1});
  const Expr turns = c.range(length, DType::f64) / (options.periodic ? length : length - 1);
  Expr window = c.filled(0, DType::f64, {length});
  for (int k = 0; k < std::ssize(coefficients); ++k)
    window = window + (cos(turns * (2 * std::numbers::pi * k)) *
                       (k % 2 == 0 ? coefficients[k] : -coefficients[k]));
  return as_type(window, options.dtype);
}

Expr mel_weights(const Graph& graph, std::int64_t n, std::int64_t bands, const MelOptions& options,
                 std::source_location where) {
  const Composition c("mel_weights", graph, where);
  const double highest =
      options.max_frequency == 0 ? options.sample_rate / 2 : options.max_frequency;
  constexpr std::int64_t most_weights = 1 << 26;
  if (n < 1 || bands < 1 || (n / 2) + 1 > most_weights / bands)
    c.fail(
        "{} bands of a transform of {} are asked for; expected positive numbers, and at most 2^26 "
        "weights",
        bands, n);
  if (!(options.min_frequency >= 0 && options.min_frequency < highest && std::isfinite(highest) &&
        options.sample_rate > 0))
    c.fail("the bands are from {} to {} Hz, at a sample rate of {}; expected a positive range",
           options.min_frequency, highest, options.sample_rate);
  const auto edge = [&](std::int64_t i) {
    return to_hertz(
        std::lerp(to_mels(options.min_frequency, options.slaney), to_mels(highest, options.slaney),
                  static_cast<double>(i) / static_cast<double>(bands + 1)),
        options.slaney);
  };
  Tensor weights(DType::f32, {(n / 2) + 1, bands});
  for (std::int64_t band = 0; band < bands; ++band) {
    const auto [low, peak, high] = std::array{edge(band), edge(band + 1), edge(band + 2)};
    for (std::int64_t bin = 0; bin <= n / 2; ++bin) {
      const double hertz = options.sample_rate * static_cast<double>(bin) / static_cast<double>(n);
      const double height =
          std::max(0.0, std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak)));
      weights.values<float>()[(bin * bands) + band] =
          static_cast<float>(options.slaney ? 2 * height / (high - low) : height);
    }
  }
  return c.graph.constant(weights);
}

}  // namespace braze
