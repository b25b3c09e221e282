// Mends how LLVM 22 moves values into AVX-512's mask registers, which is wrong in one case and
// slow in another.
#pragma once

#include <llvm/Pass.h>

#include <memory>

namespace braze::codegen::cpu {

/// It must run before the copies between registers become moves too.
std::unique_ptr<llvm::Pass> create_mask_repair();

}  // namespace braze::codegen::cpu
