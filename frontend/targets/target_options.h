// Choosing a target, for code that uses no MLIR.
#pragma once

#include <braze/options.h>

#include <memory>

#include "runtime/cuda/kernel_abi.h"

namespace braze::frontend {

class Target;

/// The fields of `CompileOptions` that choose a target.
struct TargetOptions {
  Device device;
  Math math = Math::strict;
  std::string chip;
  bool bulk_copies = false;
};

/// Throws in the name of `operation` for options that name no target. Asks no driver.
void validate_target(const TargetOptions& options, const char* operation);

std::shared_ptr<const Target> make_target(const TargetOptions& options,
                                          runtime::cuda::Assumptions assumptions = {});

}  // namespace braze::frontend
