// Conversions between element types.
#pragma once

#include "codegen/math/lanes.h"

namespace braze::codegen::math {

/// Converts between any two element types. To a float it rounds once, to nearest even; from a
/// float to an integer it truncates, saturates and maps NaN to 0; between integers it wraps.
Lanes cast(const Lanes& x, mlir::Type element);

/// Integers below this in magnitude pass between `i64` and `f64` by an addition.
inline constexpr std::int64_t small_long_limit = std::int64_t{1} << 51;
Lanes small_long_to_double(const Lanes& x);
/// Truncates.
Lanes small_double_to_long(const Lanes& x);

}  // namespace braze::codegen::math
