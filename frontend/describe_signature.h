// Signatures in words, so that metrics can say why a call missed.
#pragma once

#include <braze/arguments.h>

#include "runtime/exec/stats.h"

namespace braze::frontend {

/// Adds what a graph's inputs do not show about an argument: whether it is a C++ number and, if it
/// is static, its value.
void describe_argument(runtime::Description& description, const std::string& name,
                       Arguments::Item argument, bool is_static);

/// Adds to `arguments` the types, shapes and layouts of a call's inputs and outputs, and what a GPU
/// assumes of their addresses.
runtime::Describer describer_of(runtime::Description arguments,
                                std::shared_ptr<const runtime::Interface> ports,
                                std::shared_ptr<const std::vector<Layout>> layouts,
                                runtime::cuda::Assumptions assumptions);

}  // namespace braze::frontend
