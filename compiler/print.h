// The text of dumps.
#pragma once

#include <string>

#include "compiler/symbol_table.h"
#include "compiler/weights.h"

namespace braze::compiler {

/// For a reader: weights appear by name only.
std::string print(mlir::Operation* op, mlir::OpPrintingFlags flags = {});

/// For `Graph::parse`: the same text, followed by the bytes of each weight that it names.
std::string print_with_weights(ir::GraphOp graph, const Weights& weights);

/// Comment lines that say what the symbols are, and what they must meet.
std::string print(const SymbolTable& table);
/// A comment line with a kernel's last arguments, unless they are all numbers.
std::string print_formulas(ir::Sizes arguments);

}  // namespace braze::compiler
