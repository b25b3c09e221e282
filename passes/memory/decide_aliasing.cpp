// Decides which inputs each output may be written over, so that a call in place needs no copy. The
// runtime reads the answer from the destinations, and the code generators from the stages.
//
//   %y = braze.destination "y"           %y = braze.destination "y" overwrites [0]
//   braze.stage over [8] {          =>   braze.stage over [8] in_place {
//     %0 = braze.load %x [d0]              %0 = braze.load %x [d0]
//     braze.store %0, %y [d0]              braze.store %0, %y [d0]

#include "ir/analysis/aliasing.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

void decide_aliasing(ir::GraphOp graph) {
  using Verdict = ir::Aliasing::Verdict;
  const ir::Aliasing aliasing(graph);
  const auto inputs = llvm::to_vector(graph.getOps<ir::InputOp>());
  for (auto destination : graph.getOps<ir::DestinationOp>()) {
    llvm::SmallVector<std::int64_t> overwritten;
    for (const auto [position, input] : llvm::enumerate(inputs)) {
      const Verdict verdict = aliasing.of(input, destination);
      if (verdict != Verdict::unsafe) overwritten.push_back(position);
      if (verdict == Verdict::in_place) aliasing.first_writer(destination).setInPlace(true);
    }
    if (!overwritten.empty()) destination.setOverwrites(overwritten);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_decide_aliasing() {
  return make_graph_pass("braze-decide-aliasing", "Find the inputs that outputs may overwrite",
                         decide_aliasing);
}

}  // namespace braze::passes
