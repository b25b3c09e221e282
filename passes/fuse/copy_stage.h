// Stages that only move a tile's part of a tensor between memory and scratch.
#pragma once

#include "passes/fuse/tiling.h"

namespace braze::passes {

/// Makes a stage for `copy`, and has the stages of `kernel` read that instead. The stage comes
/// first in the kernel, and has no tile yet.
ir::StageOp copy_into(ir::KernelOp kernel, const TileCopy& copy);

/// Makes a stage at the end of a kernel that copies the tile of `producer` to where that would have
/// written it. The tensor of `producer` can then be scratch.
ir::StageOp copy_out(ir::StageOp producer);

}  // namespace braze::passes
