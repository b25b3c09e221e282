#pragma once

#include <braze/options.h>

#include "runtime/cuda/kernel_abi.h"

namespace braze::compiler {

/// Chooses a back end. If a GPU's `chip` is named, the device need not exist.
struct TargetOptions {
  /// These four are as in `CompileOptions`.
  Device device;
  Math math = Math::strict;
  std::string chip;
  bool bulk_copies = false;
  /// What a GPU's kernels may assume of the addresses in a call.
  runtime::cuda::Assumptions assumptions;
  /// LLVM's name for a CPU. If it is empty, `BRAZE_CPU` names one, or else the host is meant.
  std::string cpu;
  /// The threads that share each call on a CPU, or 0 for the default.
  int threads = 0;
};

}  // namespace braze::compiler
