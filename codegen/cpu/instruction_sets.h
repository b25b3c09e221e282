// The extensions that LLVM may use in a kernel, and how a program asks its CPU for each.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/TargetParser/Triple.h>

#include "runtime/standalone/cpu_probe.h"

namespace braze::codegen::cpu {

struct InstructionSet {
  /// LLVM's name for the feature. One may take several probes, each with an entry.
  llvm::StringRef name;
  runtime::CpuProbe probe;
};

/// Extensions for cryptography, atomics and the operating system are left out. No kernel uses them,
/// and a virtual machine often hides them.
llvm::ArrayRef<InstructionSet> instruction_sets(const llvm::Triple& triple);

}  // namespace braze::codegen::cpu
