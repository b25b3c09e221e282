// Describes a graph's arguments and results for the runtime.
#pragma once

#include "compiler/formula_writer.h"
#include "ir/dialect/ops.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

/// Fills in the ports of `interface`, with dense layouts. `graph` has not been fused.
void describe_ports(ir::GraphOp graph, FormulaWriter& formulas, runtime::Interface& interface);

}  // namespace braze::compiler
