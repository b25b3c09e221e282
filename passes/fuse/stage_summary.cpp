#include "passes/fuse/stage_summary.h"

#include "ir/analysis/stages.h"

namespace braze::passes {

StageSummary::StageSummary(ir::StageOp stage)
    : op(stage),
      contraction(ir::Contraction::of(stage)),
      whole_axes(ir::whole_axes(stage)),
      shape(stage.getShape()),
      order(*stage.getOrder()),
      domain(ir::domain_of(stage)) {
  const ir::Accesses accesses(stage);
  uses = accesses.by_tensor(domain);
  stage.getBody()->walk([&](mlir::Operation* inner) {
    size += ir::instruction_count(inner);
    work += ir::instruction_count(inner) * ir::runs_per_position(inner);
  });
  for (const auto [axis, extent] : llvm::enumerate(shape)) {
    if (work < least_shared_work || !extent.is_constant() || extent.is(1) ||
        extent > most_sharing_planes)
      continue;
    const auto own = accesses.moving_with([&](const auto& e) { return e.depends_on(axis); });
    const auto others =
        accesses.moving_with([&](const auto& e) { return e.depends_on(order.back()); });
    double shared = 0;
    for (mlir::Operation* inner : others) {
      if (inner != stage && !own.contains(inner) && !inner->getParentOfType<ir::FoldOp>())
        shared += ir::instruction_count(inner) * ir::runs_per_position(inner);
    }
    if (shared >= std::max(shared_work, least_shared_work)) {
      planes = axis;
      shared_work = shared;
    }
  }
  // A step that waits for the one before it takes as long as this many instructions on each lane.
  constexpr double dependent_step = 64;
  if (stage.getScans()) work += dependent_step;
  if (stage.getSorts()) work += dependent_step * std::log2(shape.back().estimate());
}

}  // namespace braze::passes
