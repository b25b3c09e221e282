#pragma once

#include "frontend/graph_state.h"

namespace braze::frontend {

/// Makes a symbol of each constant of rank 0 that has changed between traces, such as a scale that
/// follows from a size, if that cannot change a result. The caller holds the graph's lock.
void pass_varying_numbers(GraphState& state, History& history);

}  // namespace braze::frontend
