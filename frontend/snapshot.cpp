#include "frontend/snapshot.h"

#include "frontend/graph_state.h"

namespace braze::frontend {

compiler::Compiler snapshot(const Graph& graph, const CompileOptions& options,
                            compiler::Compiler::History history) {
  const std::shared_ptr<GraphState>& state = GraphState::of(graph);
  return {
      {.graph = state->graph.get(), .mutex = {state, &state->mutex}}, options, std::move(history)};
}

}  // namespace braze::frontend
