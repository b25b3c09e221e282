#include "runtime/cuda/replay.h"

#include <algorithm>

#include "runtime/threads/fork.h"

namespace braze::runtime::cuda {
namespace {

/// A program that keeps making streams would otherwise leave a graph for each.
constexpr std::size_t most_recordings = 16;

KernelNode node_of(KernelCall& call) {
  return {.function = static_cast<CUfunc_st*>(const_cast<void*>(call.kernel)),
          .blocks = {static_cast<unsigned>(call.grid.blocks), 1, 1},
          .threads = {static_cast<unsigned>(call.grid.threads), 1, 1},
          .shared_bytes = static_cast<unsigned>(call.grid.shared_bytes),
          .parameters = call.parameters()};
}

}  // namespace

bool GraphReplayer::replay(std::span<KernelCall> calls, Stream stream) {
  if (context_.is_capturing(stream)) return false;
  const Libcuda& api = Libcuda::get();
  unsigned long long id = 0;
  context_.call("identify a stream", api.stream_id, stream, &id);

  const Lock lock(mutex_);
  const auto known = std::ranges::find_if(recordings_, [&](const Recording& recording) {
    return recording.stream_id == id && recording.length == calls.size();
  });
  // Building a graph costs more than one call gains, so that waits for the second.
  if (known == recordings_.end()) {
    if (recordings_.size() == most_recordings) recordings_.pop_back();
    recordings_.push_front({.stream_id = id, .length = calls.size()});
    return false;
  }
  recordings_.splice(recordings_.begin(), recordings_, known);
  known->executable ? update(*known, calls) : record(*known, calls);
  context_.call("replay a graph", api.launch_graph, known->executable.get(), stream);
  return true;
}

void GraphReplayer::record(Recording& recording, std::span<KernelCall> calls) {
  const Libcuda& api = Libcuda::get();
  CUgraph_st* graph = nullptr;
  context_.call("create a graph", api.create_graph, &graph, 0);
  recording.graph = context_.own(graph, api.destroy_graph);
  recording.nodes.clear();
  CUgraphNode_st* last = nullptr;
  for (KernelCall& call : calls) {
    const KernelNode parameters = node_of(call);
    CUgraphNode_st* const before = last;
    context_.call("add a kernel to a graph", api.add_kernel_node, &last, graph,
                  before ? &before : nullptr, before ? 1 : 0, &parameters);
    recording.nodes.emplace_back(last, call);
  }
  CUgraphExec_st* executable = nullptr;
  context_.call("prepare a graph", api.instantiate_graph, &executable, graph, 0);
  recording.executable = context_.own(executable, api.destroy_graph_executable);
}

void GraphReplayer::update(Recording& recording, std::span<KernelCall> calls) {
  for (std::size_t i = 0; i < calls.size(); ++i) {
    auto& [node, current] = recording.nodes[i];
    if (current == calls[i]) continue;
    const KernelNode parameters = node_of(calls[i]);
    context_.call("update a graph", Libcuda::get().set_kernel_node, recording.executable.get(),
                  node, &parameters);
    // The caller fills its calls anew each time, so a swap keeps this one without allocating.
    std::swap(current, calls[i]);
  }
}

}  // namespace braze::runtime::cuda
