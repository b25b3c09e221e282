#include "codegen/cpu/panels.h"

#include "codegen/cpu/choose_lanes.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// A wider panel is a long enough run of memory by itself.
constexpr std::int64_t most_registers_in_a_panel = 8;

/// Whether a step of `outer` takes `site` on from where the loop `inner` ends.
bool runs_on(const LoopNest& nest, const Site& site, const Loop& outer, const Loop& inner) {
  const IndexExpr offset = nest.iteration.in_loops(*site.value);
  const IndexExpr back =
      IndexExpr::variable(inner.variable) - (IndexExpr::variable(outer.variable) * inner.extent);
  return ir::finest_stride(offset, inner.variable) == 1 &&
         !offset.substitute(inner.variable, back).depends_on(outer.variable);
}

LoopPlans plan_with(LoopNest nest, const Site& load, std::size_t position) {
  const Loop panels = nest.loops[position];
  const bool is_reordered = position + 2 < nest.loops.size() && !ir::is_scratch(load.tensor);
  if (is_reordered) {
    nest.loops.erase(nest.loops.begin() + position);
    position = nest.loops.size() - 1;
    nest.loops.insert(nest.loops.begin() + position, panels);
  }
  const ir::Interval all = nest.iteration.domain().range(IndexExpr::variable(panels.variable));
  if (all.is_constant() && !all.is_point() && !panels.varies) {
    const LoopNest whole = nest.restricted(position, {all.lo, all.hi - 1});
    if (whole.iteration.in_loops(*load.value).size() <
        nest.iteration.in_loops(*load.value).size()) {
      return {choose_lanes(whole, Vectorize::always),
              choose_lanes(nest.restricted(position, {all.hi, all.hi}), Vectorize::always)};
    }
  }
  return is_reordered ? LoopPlans{choose_lanes(nest, Vectorize::always)} : LoopPlans();
}

}  // namespace

LoopPlans plan_panels(const LoopNest& nest) {
  auto stage = llvm::cast<ir::StageOp>(nest.body.getParentOp());
  if (nest.loops.size() < 2 || !stage.getResult() || stage.getInto() || !is_repeatable(stage) ||
      !nest.body.getOps<ir::FoldOp>().empty())
    return {};
  const Loop& lanes = nest.loops.back();
  if (!lanes.is_constant() || lanes.extent % nest.register_lanes() != 0 ||
      lanes.extent > most_registers_in_a_panel * nest.register_lanes())
    return {};
  for (const Site* site : nest.accesses.sites_in(nest.body)) {
    if (site->bytes == 0 || site->tensor == stage.getResult()) continue;
    const auto* panels =
        llvm::find_if(llvm::ArrayRef(nest.loops).drop_back(),
                      [&](const Loop& loop) { return runs_on(nest, *site, loop, lanes); });
    if (panels != &lanes) return plan_with(nest, *site, panels - nest.loops.begin());
  }
  return {};
}

}  // namespace braze::codegen::cpu
