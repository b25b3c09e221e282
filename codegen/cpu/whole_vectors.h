// Rewrites the vectors that LLVM's code generator would take apart lane by lane, make slow, get
// wrong, or never finish.
#pragma once

#include <llvm/IR/Function.h>

namespace braze::codegen::cpu {

/// For a CPU without mask registers. Computes each vector of booleans in the signs of integers that
/// are as wide as the elements which it selects. What it replaces is left behind, unused.
void widen_masks(llvm::Function& function);

/// For a CPU without mask registers. Where a test for any true lane spans several registers of
/// `register_bits`, joins those by `or` first. LLVM would pack them in order, with slow shuffles.
void join_tested_masks(llvm::Function& function, unsigned register_bits);

/// Pads each vector to a power of two of lanes while it passes from one block to another. What it
/// replaces is left behind, unused.
void pad_between_blocks(llvm::Function& function);

/// Avoids a miscompilation in LLVM 22 for x86. Where a slice starts at the middle of its vector and
/// is joined to the next slice, LLVM reads both from one register. That is the wrong one if the
/// middle lies inside a register, as it does with 24 floats. A fence hides such a slice's source.
void fence_middle_slices(llvm::Function& function);

/// For a CPU with AVX-512. LLVM 22 narrows a source to the bytes that a shuffle reads, and may then
/// rewrite a shuffle of 64 bytes forever. A fence keeps each source a whole register. What it
/// replaces is left behind, unused.
void fence_byte_shuffles(llvm::Function& function);

/// For a CPU with AVX-512. Where it can prove some registers of booleans false, LLVM 22 may rewrite
/// an addition of them forever. It leaves a choice between 1 and 0 alone. What this replaces is
/// left behind, unused.
void select_widened_masks(llvm::Function& function);

/// For a CPU with AVX-512. LLVM clears a fixed set of lanes with `vexpand`, which on AMD's CPUs
/// waits for whatever last wrote its register, and so chains the steps of a loop. A fence hides the
/// zeros.
void fence_cleared_lanes(llvm::Function& function);

}  // namespace braze::codegen::cpu
