#include "ir/analysis/aliasing.h"

#include "ir/analysis/stages.h"

namespace braze::ir {
namespace {

/// Whether the kernel of `writer` is done with each element of `input` once that has written it.
bool is_read_before(InputOp input, StageOp writer) {
  if (has_row_pass(writer) || has_contraction(writer->getParentOfType<KernelOp>())) return false;
  // On a GPU, only the stages that it waits for are sure to be done.
  llvm::SmallVector<StageOp> awaited = {writer};
  for (auto stage : llvm::reverse(writer->getBlock()->getOps<StageOp>())) {
    if (llvm::any_of(awaited, [&](StageOp user) { return feeds(stage, user); }))
      awaited.push_back(stage);
  }
  return llvm::all_of(input->getUsers(), [&](mlir::Operation* user) {
    auto reader = user->getParentOfType<StageOp>();
    if (!reader || reader->getBlock() != writer->getBlock()) return true;
    auto load = llvm::dyn_cast<LoadOp>(user);
    return load && llvm::is_contained(awaited, reader) && keeps_pace_with(load, writer);
  });
}

}  // namespace

bool keeps_pace_with(LoadOp load, StageOp writer) {
  auto reader = load->getParentOfType<StageOp>();
  if (reader == writer) return is_own_position(writer, load.getSource(), load.getAt());
  return llvm::all_of(llvm::enumerate(load.getAt()), [&](const auto& entry) {
    const Size& size = (*writer.getTile())[entry.index()];
    const IndexExpr& origin = (*writer.getOrigin())[entry.index()];
    const auto follows = [&](unsigned axis) {
      return entry.value() == IndexExpr::variable(axis) && (*reader.getOrigin())[axis] == origin &&
             same((*reader.getTile())[axis], size);
    };
    return (origin == 0 && same(size, writer.getShape()[entry.index()])) ||
           llvm::any_of(llvm::seq<unsigned>(reader.getShape().size()), follows);
  });
}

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
  StageOp writer = writes.stage;
  const bool is_safe =
      writer && (reads.stage == writer || (reads.kernel == writes.kernel && writer.getInto() &&
                                           is_read_before(input, writer)));
  return is_safe ? Verdict::in_place : Verdict::unsafe;
}

}  // namespace braze::ir
