// Signatures in words, so that metrics can say why a call missed.
#pragma once

#include <braze/arguments.h>

#include "runtime/exec/stats.h"

namespace braze::frontend {

/// Adds what a graph's inputs do not show about an argument: whether it is a C++ number and, if it
/// is static, its value.
void describe_argument(runtime::Description& description, const std::string& name,
                       Arguments::Item argument, bool is_static);

/// Adds the types, shapes and layouts of a call's inputs and outputs.
void describe_ports(runtime::Description& description, const runtime::Interface& ports,
                    runtime::Layouts layouts);

}  // namespace braze::frontend
