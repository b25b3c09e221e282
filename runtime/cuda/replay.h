// A program's launches as one CUDA graph, which costs the host about as much as a single launch.
//
// The graph is built node by node, and never captured. So a call with other addresses or sizes only
// sets the parameters of the nodes that differ. Work that is already queued keeps the old ones.
#pragma once

#include <list>
#include <mutex>

#include "runtime/cuda/context.h"
#include "runtime/cuda/driver.h"

namespace braze::runtime::cuda {

class GraphReplayer final : public Replayer {
 public:
  explicit GraphReplayer(Context& context) : context_(context) {}

  bool replay(std::span<KernelCall> calls, Stream stream) override;

 private:
  /// Launches of one graph wait for each other, so each stream has its own.
  struct Recording {
    unsigned long long stream_id = 0;
    std::size_t length = 0;
    std::shared_ptr<CUgraph_st> graph;
    std::shared_ptr<CUgraphExec_st> executable;
    /// Each node, and what it now launches.
    std::vector<std::pair<CUgraphNode_st*, KernelCall>> nodes;
  };

  void record(Recording& recording, std::span<KernelCall> calls);
  void update(Recording& recording, std::span<KernelCall> calls);

  Context& context_;
  std::mutex mutex_;
  /// The one used last comes first.
  std::list<Recording> recordings_;
};

}  // namespace braze::runtime::cuda
