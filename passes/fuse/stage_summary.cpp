#include "passes/fuse/stage_summary.h"

#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

/// Finds the short axis whose positions have the most work in common.
void find_planes(StageSummary& stage, const ir::Accesses& accesses) {
  const auto axes =
      llvm::filter_to_vector(llvm::seq<unsigned>(stage.shape.size()), [&](unsigned axis) {
        const ir::Size& extent = stage.shape[axis];
        return extent.is_constant() && !extent.is(1) && extent <= most_sharing_planes;
      });
  if (axes.empty()) return;
  const auto moving_with = [&](unsigned axis) {
    return accesses.moving_with([&](const ir::IndexExpr& e) { return e.depends_on(axis); });
  };
  const auto along_rows = moving_with(stage.order.back());
  for (const unsigned axis : axes) {
    const auto own = moving_with(axis);
    double shared = 0;
    for (mlir::Operation* op : along_rows) {
      if (op != stage.op && !own.contains(op) && !op->getParentOfType<ir::FoldOp>())
        shared += ir::instruction_count(op) * ir::runs_per_position(op);
    }
    if (shared < std::max(stage.shared_work, least_shared_work)) continue;
    stage.planes = axis;
    stage.shared_work = shared;
  }
}

}  // namespace

StageSummary::StageSummary(ir::StageOp stage)
    : op(stage),
      contraction(ir::Contraction::of(stage)),
      whole_axes(ir::whole_axes(stage)),
      run_axis(ir::run_axis(stage)),
      shape(stage.getShape()),
      order(*stage.getOrder()),
      domain(ir::domain_of(stage)) {
  const ir::Accesses accesses(stage);
  uses = accesses.by_tensor(domain);
  stage.getBody()->walk([&](mlir::Operation* inner) {
    size += ir::instruction_count(inner);
    work += ir::instruction_count(inner) * ir::runs_per_position(inner);
  });
  if (work >= least_shared_work) find_planes(*this, accesses);
  // A step that waits for the one before it takes as long as this many instructions on each lane.
  constexpr double dependent_step = 64;
  // Rows that lie side by side are scanned in the lanes, so that nothing waits.
  constexpr double step_in_lanes = 6;
  if (stage.getScans())
    work += order.back() + 1 == std::ssize(shape) ? dependent_step : step_in_lanes;
  if (stage.getSorts()) work += dependent_step * std::log2(shape.back().estimate());
}

}  // namespace braze::passes
