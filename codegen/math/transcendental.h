// The transcendental functions of `f32` and `f64`.
//
// Each is within 4 ULP, with or without a fused multiply-add, and gives C's results for infinities,
// NaN and zeros. With `Arithmetic::fast` the bound is 1e-4: absolute below 1, relative above.
#pragma once

#include "codegen/math/lanes.h"

namespace braze::codegen::math {

Lanes exp(const Lanes& x);
Lanes expm1(const Lanes& x);
Lanes tanh(const Lanes& x);
Lanes erf(const Lanes& x);
/// `1 / (1 + exp(-x))`. Its bound is that of an activation, 8 ULP.
Lanes logistic(const Lanes& x);
/// `exp(x)` where `x` is at most 64, or NaN. Its bound is 8 ULP too.
Lanes bounded_exp(const Lanes& x);

Lanes log(const Lanes& x);
Lanes log1p(const Lanes& x);
/// Unless fast, exact wherever the result is a small power that the type can hold.
Lanes pow(const Lanes& x, const Lanes& y);

Lanes sin(const Lanes& x);
Lanes cos(const Lanes& x);
Lanes tan(const Lanes& x);

}  // namespace braze::codegen::math
