// Gives a vector several registers, to hide the latency of accumulators and polynomials.
#pragma once

#include "codegen/cpu/loop_nest.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Whether `body` has a long chain of arithmetic, such as a polynomial.
bool is_deep(mlir::Block& body);

/// Raises the `group` of `lanes`, so that each period of `nest` that repeated in it still does.
void put_in_flight(const LoopNest& nest, LanePlan& lanes);

/// The lanes of a vector that go through `body` together, before the next ones start.
std::int64_t lanes_at_once(const Target& target, mlir::Block& body, const LanePlan& lanes);

}  // namespace braze::codegen::cpu
