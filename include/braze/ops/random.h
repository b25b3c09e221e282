// Random numbers. Each element is a function of the seed and of its row-major position, by
// Threefry-2x32 with 20 rounds. So a seed gives the same values at any thread count, and on any
// device.
#pragma once

#include <braze/symbolic.h>

namespace braze {

/// Uniform numbers from 0 up to, but not including, 1. `seed` is an integer `Expr` with one
/// element, and `dtype` is a float type.
BRAZE_API Expr random_uniform(const Operand& seed, const symbolic::Dims& shape,
                              DType dtype = DType::f32);
/// Normal numbers with mean 0 and variance 1. The parameters are as for `random_uniform`.
BRAZE_API Expr random_normal(const Operand& seed, const symbolic::Dims& shape,
                             DType dtype = DType::f32);

}  // namespace braze
