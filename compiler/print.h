// The text of dumps.
#pragma once

#include <string>

#include "compiler/weights.h"

namespace braze::compiler {

/// For a reader: weights appear by name only.
std::string print(mlir::Operation* op, mlir::OpPrintingFlags flags = {});

/// For `Graph::parse`: the same text, followed by the bytes of each weight that it names.
std::string print_with_weights(ir::GraphOp graph, const Weights& weights);

}  // namespace braze::compiler
