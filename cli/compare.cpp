#include "compare.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "text.h"

namespace braze::cli {
namespace {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

Tolerance tolerance_for(DType dtype, double rtol) {
  if (dtype == DType::f16) return {.relative = 2e-3, .absolute = 1e-4};
  if (dtype == DType::bf16) return {.relative = 1.6e-2, .absolute = 1e-3};
  return {.relative = rtol, .absolute = 1e-6};
}

bool agree(const Scalar& actual, const Scalar& expected, const Tolerance& tolerance) {
  if (is_signed_integer(expected.dtype()))
    return actual.as<std::int64_t>() == expected.as<std::int64_t>();
  if (!is_float(expected.dtype()))
    return actual.as<std::uint64_t>() == expected.as<std::uint64_t>();
  const auto got = actual.as<double>();
  const auto wanted = expected.as<double>();
  if (std::isnan(wanted)) return std::isnan(got);
  // The tolerance around an infinity would admit anything.
  if (std::isinf(wanted)) return got == wanted;
  return std::abs(got - wanted) <= tolerance.absolute + (tolerance.relative * std::abs(wanted));
}

Scalar element(const Tensor& dense, std::int64_t position) {
  const auto* bytes = static_cast<const std::byte*>(dense.data());
  return Scalar::load(dense.dtype(), bytes + (position * size_of(dense.dtype())));
}

PerAxis coordinates_of(std::int64_t position, const Shape& shape) {
  PerAxis coordinates = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

}  // namespace

std::optional<std::string> difference(const Tensor& actual, const Tensor& expected, double rtol,
                                      double noise) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("expected {} {}, actual {} {}", to_string(expected.dtype()),
                       to_string(expected.shape()), to_string(actual.dtype()),
                       to_string(actual.shape()));
  }
  Tolerance tolerance = tolerance_for(expected.dtype(), rtol);
  tolerance.absolute = std::max(tolerance.absolute, noise);
  const std::int64_t elements = expected.shape().elements();
  std::int64_t first = 0;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < elements; ++i) {
    if (!agree(element(actual, i), element(expected, i), tolerance) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  return fmt::format("at {}: expected {}, actual {} ({} of {} elements differ)",
                     to_string(coordinates_of(first, expected.shape())),
                     to_string(element(expected, first)), to_string(element(actual, first)), count,
                     elements);
}

double noise_of_sums(const Tensor& result) {
  constexpr double share = 1e-5;
  if (!is_float(result.dtype())) return 0;
  std::vector<double> magnitudes;
  for (std::int64_t i = 0; i < result.shape().elements(); ++i) {
    if (const auto x = element(result, i).as<double>(); std::isfinite(x))
      magnitudes.push_back(std::abs(x));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) / 2);
  std::ranges::nth_element(magnitudes, middle);
  return share * *middle;
}

}  // namespace braze::cli
