// Signatures in words, so that metrics can say why a call missed.
#pragma once

#include <braze/arguments.h>

#include "runtime/exec/stats.h"

namespace braze::frontend {

/// The part of a function's argument that its graph's inputs do not show: whether it is a C++
/// number, and a static one's value.
void describe_argument(runtime::Description& description, const std::string& name,
                       Arguments::Item argument, bool is_static);

/// Adds the types, shapes and layouts.
void describe_ports(runtime::Description& description, const runtime::Program& program);

}  // namespace braze::frontend
