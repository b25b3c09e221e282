// Conversions between element types.
#pragma once

#include "codegen/math/lanes.h"

namespace braze::codegen::math {

/// Converts between any two element types. To a float it rounds once, to nearest even; from a
/// float to an integer it truncates, saturates and maps NaN to 0; between integers it wraps.
Lanes cast(const Lanes& x, mlir::Type element);

}  // namespace braze::codegen::math
