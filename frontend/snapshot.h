#pragma once

#include <braze/graph.h>

#include "compiler/compiler.h"

namespace braze::frontend {

/// A compiler for `graph` as it is now. What is added to the graph later does not affect it.
compiler::Compiler snapshot(const Graph& graph, const CompileOptions& options,
                            compiler::Compiler::History history);

}  // namespace braze::frontend
