#pragma once

#include <braze/tensor.h>

#include <optional>
#include <string>

namespace braze::cli {

inline constexpr double default_rtol = 1e-3;

/// Describes how two dense tensors on the CPU differ, or returns nothing if they agree. `rtol` is
/// the relative tolerance for `f32` and `f64`.
std::optional<std::string> difference(const Tensor& actual, const Tensor& expected, double rtol);

}  // namespace braze::cli
