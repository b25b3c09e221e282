#pragma once

#include "frontend/path.h"
#include "frontend/snapshot.h"

namespace braze::frontend {

using MakePlanner = std::function<std::shared_ptr<const Planner>(const GraphPart&)>;

/// Cuts `graph` at its loops and its measures. Calls give values to the first `free_symbols` of its
/// other symbols, through the shapes of their inputs.
std::shared_ptr<Path> cut_into_segments(const Graph& graph, std::size_t free_symbols,
                                        const MakePlanner& make_planner);

/// A graph is not built again, so it has only one path. Throws in the name of `operation` if a call
/// could not give each symbol a value.
std::shared_ptr<const Path> only_path(const Graph& graph, const CompileOptions& options,
                                      const char* operation);

}  // namespace braze::frontend
