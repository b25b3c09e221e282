// Describes a graph's arguments and results for the runtime.
#pragma once

#include <vector>

#include "ir/dialect/ops.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

/// Both take a graph that has not been fused, and give each port a dense layout.
std::vector<runtime::Port> inputs_of(ir::GraphOp graph);
std::vector<runtime::Port> outputs_of(ir::GraphOp graph);

}  // namespace braze::compiler
