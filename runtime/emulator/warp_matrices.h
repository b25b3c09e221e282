// The instructions in which a warp's threads each hold a fragment of some matrices, as the PTX
// manual lays those out.
#pragma once

#include <span>

#include "runtime/cuda/kernel_abi.h"

namespace braze::runtime::cuda {

/// Takes each lane's operands, and replaces the first four by its results.
void perform(MatrixInstruction instruction, std::span<std::uint32_t* const, warp_size> registers);

}  // namespace braze::runtime::cuda
