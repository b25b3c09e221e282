#include "frontend/snapshot.h"

#include "frontend/graph_state.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {

compiler::Compiler snapshot(const Graph& graph, const CompileOptions& options) {
  const std::shared_ptr<GraphState>& state = GraphState::of(graph);
  {
    // The compiler's work stays in the context too.
    const runtime::Lock lock(state->mutex);
    state->spare.spend(1);
  }
  const compiler::SharedGraph shared{.graph = state->graph.get(),
                                     .mutex = {state, &state->mutex},
                                     .symbols = &state->symbols,
                                     .weights = &state->weights,
                                     .store = state->store};
  return {shared, options};
}

}  // namespace braze::frontend
