#include "passes/fuse/stage_summary.h"

#include "ir/analysis/stages.h"

namespace braze::passes {

StageSummary::StageSummary(ir::StageOp stage)
    : op(stage),
      contraction(ir::Contraction::of(stage)),
      shape(stage.getShape()),
      order(*stage.getOrder()),
      domain(ir::domain_of(stage)),
      uses(ir::Accesses(stage).by_tensor(domain)) {
  stage.getBody()->walk([&](mlir::Operation* inner) {
    size += ir::instruction_count(inner);
    work += ir::instruction_count(inner) * ir::runs_per_position(inner);
  });
}

}  // namespace braze::passes
