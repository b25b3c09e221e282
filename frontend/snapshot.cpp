#include "frontend/snapshot.h"

#include "frontend/graph_state.h"

namespace braze::frontend {

compiler::Compiler snapshot(const Graph& graph, const CompileOptions& options,
                            compiler::Compiler::History history) {
  const std::shared_ptr<GraphState>& state = GraphState::of(graph);
  const compiler::SharedGraph shared{.graph = state->graph.get(),
                                     .mutex = {state, &state->mutex},
                                     .weights = &state->weights,
                                     .store = state->store};
  return {shared, options, std::move(history)};
}

Graph graph_sharing(std::shared_ptr<runtime::WeightStore> store) {
  Graph graph;
  GraphState::of(graph)->store = std::move(store);
  return graph;
}

}  // namespace braze::frontend
