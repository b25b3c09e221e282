#include "passes/fuse/stage_summary.h"

#include "ir/analysis/stages.h"

namespace braze::passes {

StageSummary::StageSummary(ir::StageOp stage)
    : op(stage),
      contraction(ir::Contraction::of(stage)),
      whole_axes(ir::whole_axes(stage)),
      shape(stage.getShape()),
      order(*stage.getOrder()),
      domain(ir::domain_of(stage)),
      uses(ir::Accesses(stage).by_tensor(domain)) {
  stage.getBody()->walk([&](mlir::Operation* inner) {
    size += ir::instruction_count(inner);
    work += ir::instruction_count(inner) * ir::runs_per_position(inner);
  });
  // A step that waits for the one before it takes as long as this many instructions on each lane.
  constexpr double dependent_step = 64;
  if (stage.getScans()) work += dependent_step;
  if (stage.getSorts()) work += dependent_step * std::log2(shape.back().estimate());
}

}  // namespace braze::passes
