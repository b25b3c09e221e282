#pragma once

#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Estimates the instructions that one vector of `body` takes under `plan`, by trying its accesses
/// at the middle of the loops.
double cost_of_vector(const Target& target, const ir::Accesses& accesses,
                      const Iteration& iteration, const LanePlan& plan, mlir::Block& body);

}  // namespace braze::codegen::cpu
