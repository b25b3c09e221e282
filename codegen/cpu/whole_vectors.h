// Rewrites the two kinds of vector that LLVM's code generator takes apart lane by lane.
#pragma once

#include <llvm/IR/Function.h>

namespace braze::codegen::cpu {

/// For a CPU without mask registers. Computes each vector of booleans in the signs of integers that
/// are as wide as the elements which it selects. What it replaces is left behind, unused.
void widen_masks(llvm::Function& function);

/// Pads each vector to a power of two of lanes while it passes from one block to another. What it
/// replaces is left behind, unused.
void pad_between_blocks(llvm::Function& function);

}  // namespace braze::codegen::cpu
