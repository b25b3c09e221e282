#pragma once

#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

struct Instructions {
  /// The instructions that are executed.
  double run = 0;
  /// The instructions in the code, where the body of a long fold counts once.
  double written = 0;
};

/// Estimates the instructions that one vector of `body` takes under `plan`, by trying its accesses
/// at the middle of the loops.
Instructions cost_of_vector(const Target& target, const ir::Accesses& accesses,
                            const Iteration& iteration, const LanePlan& plan, mlir::Block& body);

}  // namespace braze::codegen::cpu
