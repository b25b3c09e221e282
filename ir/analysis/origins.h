// Which of the user's operations a kernel comes from.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::ir {

/// The labels, or else the source lines, of the first few operations that `kernel` computes.
/// Contractions come first. If there are more, a last entry counts them.
llvm::SmallVector<std::string> origins_of(KernelOp kernel);

}  // namespace braze::ir
