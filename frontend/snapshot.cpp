#include "frontend/snapshot.h"

#include "frontend/graph_state.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {

GraphPart whole_of(const Graph& graph) {
  const GraphState& state = *GraphState::of(graph);
  return {graph, state.graph.get(), &state.symbols};
}

bool has_segments(const Graph& graph) {
  GraphState& state = *GraphState::of(graph);
  const runtime::Lock lock(state.mutex);
  return state.has_segments();
}

compiler::Compiler snapshot(const GraphPart& part, const CompileOptions& options) {
  const std::shared_ptr<GraphState>& state = GraphState::of(part.graph);
  {
    // The compiler's work stays in the context too.
    const runtime::Lock lock(state->mutex);
    state->spare.spend(1);
  }
  const compiler::SharedGraph shared{.graph = part.op,
                                     .mutex = {state, &state->mutex},
                                     .symbols = part.symbols,
                                     .weights = &state->weights,
                                     .store = state->store};
  return {shared, options};
}

}  // namespace braze::frontend
