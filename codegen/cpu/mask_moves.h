// Avoids a miscompilation in LLVM 22 for AVX-512. It clears the upper bits of a mask with a narrow
// `kmov`, but its register allocator takes that for a plain copy, and may spill the source in its
// place. A masked load or store then touches lanes that it must not.
#pragma once

#include <llvm/Pass.h>

#include <memory>

namespace braze::codegen::cpu {

/// Replaces each such move with the `kand` of the mask and itself, which clears the same bits. It
/// must run before the copies between registers become moves too.
std::unique_ptr<llvm::Pass> create_mask_move_replacer();

}  // namespace braze::codegen::cpu
