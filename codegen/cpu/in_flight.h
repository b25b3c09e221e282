// Gives a vector several registers, to hide the latency of accumulators and polynomials.
#pragma once

#include "codegen/cpu/loop_nest.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Whether `body` has a long chain of arithmetic, such as a polynomial.
bool is_deep(mlir::Block& body);

/// Raises the `group` of `lanes`, so that each period of `nest` that repeated in it still does.
/// Also sets `at_once`.
void put_in_flight(const LoopNest& nest, LanePlan& lanes);

}  // namespace braze::codegen::cpu
