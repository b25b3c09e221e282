#pragma once

#include <braze/export.h>

#include <string>
#include <string_view>

namespace braze {

/// The version of the loaded library, such as "1.2.3".
BRAZE_API std::string_view version();

/// The CPU that kernels are compiled for, which is this one unless `BRAZE_CPU` names another:
/// LLVM's name for it, and its instruction sets. For people to read.
BRAZE_API std::string describe_cpu();

}  // namespace braze
