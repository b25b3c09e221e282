#pragma once

#include <braze/options.h>

#include "runtime/cuda/kernel_abi.h"

namespace braze::codegen {

class BackEnd;

/// The fields of `CompileOptions` that choose a back end, and what a call adds to them.
struct BackEndOptions {
  Device device;
  Math math = Math::strict;
  std::string chip;
  bool bulk_copies = false;
  runtime::cuda::Assumptions assumptions;
};

}  // namespace braze::codegen
