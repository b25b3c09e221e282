#pragma once

#include <braze/graph.h>

#include "compiler/compiler.h"

namespace braze::frontend {

/// A `braze.graph` in the context of `graph`, which names its weights, and has these symbols.
struct GraphPart {
  Graph graph;
  mlir::Operation* op = nullptr;
  const compiler::SymbolTable* symbols = nullptr;
};

GraphPart whole_of(const Graph& graph);
/// Whether `graph` has loops, or sizes that depend on data.
bool has_segments(const Graph& graph);

/// A compiler for `part` as it is now.
compiler::Compiler snapshot(const GraphPart& part, const CompileOptions& options);

}  // namespace braze::frontend
