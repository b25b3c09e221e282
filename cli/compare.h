#pragma once

#include <braze/tensor.h>

#include <optional>
#include <string>

namespace braze::cli {

inline constexpr double default_rtol = 1e-3;

/// Describes how two dense tensors on the CPU differ, or returns nothing if they agree. `rtol` is
/// the relative tolerance for `f32` and `f64`. Any float may also be `noise` away.
std::optional<std::string> difference(const Tensor& actual, const Tensor& expected, double rtol,
                                      double noise = 0);

/// How far another order of addition may move an element of `result` whose terms cancel. That
/// follows the size of the terms, which shows in the median magnitude of the elements.
double noise_of_sums(const Tensor& result);

}  // namespace braze::cli
