#include "runtime/cuda/timing.h"

namespace braze::runtime::cuda {
namespace {

std::shared_ptr<CUgraphExec_st> capture(Context& context,
                                        const std::function<void(Stream)>& enqueue, Stream stream) {
  const Libcuda& api = Libcuda::get();
  CUgraph_st* graph = nullptr;
  context.call("capture a graph", api.begin_capture, stream, cu::capture_mode_relaxed);
  try {
    enqueue(stream);
  } catch (...) {
    if (context.try_call(api.end_capture, stream, &graph) == cu::success)
      context.try_call(api.destroy_graph, graph);
    throw;
  }
  context.call("capture a graph", api.end_capture, stream, &graph);
  const auto captured = context.own(graph, api.destroy_graph);
  CUgraphExec_st* executable = nullptr;
  context.call("prepare a graph", api.instantiate_graph, &executable, captured.get(), 0);
  return context.own(executable, api.destroy_graph_executable);
}

}  // namespace

double time_in_stream(Context& context, const std::function<void()>& enqueue, Stream stream) {
  const Libcuda& api = Libcuda::get();
  const auto start = context.create_event(0);
  const auto end = context.create_event(0);
  context.call("record an event", api.record_event, start.get(), stream);
  enqueue();
  context.call("record an event", api.record_event, end.get(), stream);
  context.call("wait for an event", api.synchronize_event, end.get());
  float milliseconds = 0;
  context.call("time an event", api.elapsed_time, &milliseconds, start.get(), end.get());
  return milliseconds / 1e3;
}

std::vector<double> time_replays(Context& context, const std::function<void(Stream)>& enqueue,
                                 int replays) {
  const auto stream = context.create_stream();
  const auto graph = capture(context, enqueue, stream.get());
  const auto replay = [&] {
    context.call("replay a graph", Libcuda::get().launch_graph, graph.get(), stream.get());
  };
  std::vector<double> seconds(replays);
  for (double& each : seconds) {
    // The device is still busy with this replay while the host queues the timed one.
    replay();
    each = time_in_stream(context, replay, stream.get());
  }
  return seconds;
}

}  // namespace braze::runtime::cuda
