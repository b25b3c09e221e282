#pragma once

#include <memory>

#include "compiler/target_options.h"

namespace braze::codegen {
class BackEnd;
}

namespace braze::compiler {

/// Throws in the name of `operation` for options that name no back end. Asks no driver.
void validate(const TargetOptions& options, const char* operation);

/// Asks a GPU's driver which chip it has, unless the options name one.
std::shared_ptr<const codegen::BackEnd> choose_back_end(const TargetOptions& options);

/// A back end whose code runs here: that of `cpu` if this CPU can run it, and else its own. `cpu`
/// is as in `TargetOptions`.
std::shared_ptr<const codegen::BackEnd> choose_host_back_end(Math math, const std::string& cpu);

}  // namespace braze::compiler
