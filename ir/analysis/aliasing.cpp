#include "ir/analysis/aliasing.h"

#include "ir/analysis/stages.h"

namespace braze::ir {

Aliasing::Aliasing(GraphOp graph) {
  int position = 0;
  // `own` is the stage, if it accesses the whole buffer at its own position.
  const auto read = [&](mlir::Value buffer, StageOp own) {
    Uses& uses = reads_[buffer];
    uses = {position, uses.kernel < position || uses.stage == own ? own : nullptr};
  };
  const auto write = [&](mlir::Value buffer, StageOp own) {
    const auto [entry, is_first] = writes_.try_emplace(buffer, Uses{position, own});
    if (!is_first) entry->second.is_alone = false;
    if (!is_first && entry->second.kernel == position) entry->second.stage = nullptr;
  };

  for (auto kernel : graph.getOps<KernelOp>()) {
    ++position;
    for (auto stage : kernel.getOps<StageOp>()) {
      if (const mlir::Value into = stage.getInto()) {
        const mlir::Value buffer = place_of(into).buffer;
        write(buffer, buffer == into ? stage : nullptr);
      }
      stage.walk([&](ElementAccess access) {
        // What a put changes was written by an earlier kernel, and is no input any more.
        if (llvm::isa<PutOp>(access)) return;
        const mlir::Value buffer = place_of(access.tensor()).buffer;
        const bool is_own =
            buffer == access.tensor() && is_own_position(stage, buffer, access.getAt());
        if (mlir::hasEffect<mlir::MemoryEffects::Write>(access)) {
          write(buffer, is_own ? stage : nullptr);
        } else {
          read(buffer, is_own ? stage : nullptr);
        }
      });
    }
  }
}

Aliasing::Verdict Aliasing::of(InputOp input, DestinationOp destination) const {
  if (!same(shape_of(input), shape_of(destination)) ||
      element_bytes(input.getType()) != element_bytes(destination.getType()) ||
      input.getLayoutAttr() != destination.getLayoutAttr()) {
    return Verdict::unsafe;
  }
  const Uses reads = reads_.lookup(input);
  const Uses writes = writes_.lookup(destination);
  if (writes.kernel == 0 || reads.kernel < writes.kernel) return Verdict::apart;
  return writes.stage && reads.stage == writes.stage ? Verdict::in_place : Verdict::unsafe;
}

}  // namespace braze::ir
