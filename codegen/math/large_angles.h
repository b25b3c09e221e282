// The reduction of angles of any size. It is long and seldom runs, so a kernel calls one copy of
// it.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "codegen/math/lanes.h"

namespace braze::codegen::math {

/// n, modulo 4, and r, such that x = n pi / 2 + r and r is within pi / 4.
std::pair<Lanes, Lanes> reduce_large_angle(const Lanes& x);

/// Adds the functions that `reduce_large_angle` has called, once the rest of `module` is complete.
void define_angle_reductions(mlir::ModuleOp module, const Arithmetic& arithmetic);

}  // namespace braze::codegen::math
