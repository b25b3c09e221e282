#include "codegen/cpu/choose_lanes.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/in_flight.h"
#include "codegen/cpu/lane_cost.h"
#include "ir/analysis/stages.h"
#include "passes/fuse/stage_summary.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;

/// The most positions of an inner loop that each get registers of their own: all that x86 has.
constexpr std::int64_t max_planes = 16;
/// The instructions that join the lanes of a fold at its end.
constexpr double horizontal_reduction_cost = 12;
/// The instructions of one step of a loop: its counter, its branch, and its addresses.
constexpr double step_cost = 4;
/// How much longer a deep chain of arithmetic takes with no other chain beside it.
constexpr double lone_chain_slowdown = 1.5;
/// The lanes of fewer folds than this are joined for each by itself.
constexpr std::int64_t least_joined_together = 4;
/// A vector may grow to this many registers so that a short period repeats exactly in it.
constexpr std::int64_t max_periodic_registers = 8;
/// Estimates are rough, so lanes along an outer loop must cost at most this share of the best so
/// far.
constexpr double outer_lanes_margin = 0.95;

/// A vector of more instructions, or more lanes that are no power of two, takes fewer lanes to a
/// register, down to this many.
constexpr double max_vector_size = 256;
constexpr std::int64_t max_odd_width = 256;
constexpr std::int64_t least_narrowed_lanes = 8;
/// The most lanes of a register where a vector spans several loops, and so is put together by
/// shuffles.
constexpr std::int64_t most_shuffled_lanes = 32;

double scalar_cost(const LoopNest& nest, mlir::Block& block) {
  double cost = 0;
  for (mlir::Operation& op : block) {
    cost += ir::instruction_count(&op);
    if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
      const LoopPlan plan =
          plan_fold(nest.target, nest.accesses, fold, nest.iteration, /*may_take_lanes=*/true);
      const double each = plan.lanes ? plan.cost : scalar_cost(nest, *fold.getBody());
      cost += (each * static_cast<double>(nominal_terms(fold))) +
              (plan.lanes ? horizontal_reduction_cost : 0);
    } else {
      for (mlir::Region& arm : op.getRegions()) cost += scalar_cost(nest, arm.front());
    }
  }
  return cost;
}

/// Gives `lanes` the fewest steps that fill whole registers, and in which short periods repeat.
void fill(const LoopNest& nest, LanePlan& lanes, std::int64_t register_lanes) {
  lanes.register_lanes = register_lanes;
  lanes.group = lanes.steps_to_fill();
  for (const ir::Size& size : nest.periods_of(lanes.loop.variable)) {
    const std::int64_t period = nominal(size);
    if (period > max_inner_lanes) continue;
    const std::int64_t group = std::lcm(lanes.group, period);
    if (group * lanes.inner_lanes() <= max_periodic_registers * register_lanes) lanes.group = group;
  }
}

/// What a body of so many `instructions` takes on a `row` that fits one register. Longer rows have
/// several in flight, which share each step of a loop and hide each other's latency.
double cost_of_lone_register(const LoopNest& nest, double instructions, std::uint64_t row) {
  std::int64_t steps = 1;
  for (auto fold : nest.body.getOps<ir::FoldOp>()) steps += is_long(fold) ? nominal_terms(fold) : 0;
  const double cost = (instructions * (is_deep(nest.body) ? lone_chain_slowdown : 1)) +
                      (static_cast<double>(steps) * step_cost);
  // Without masks it takes two overlapping parts. That is still better than gathering.
  const bool takes_two = !std::has_single_bit(row) && !nest.target.masks_are_free(1) &&
                         nest.body.getOps<ir::BindOp>().empty();
  return takes_two ? 2 * cost : cost;
}

/// Makes `lanes` the `best` plan, if it is allowed and cheaper.
void consider(const LoopNest& nest, LoopPlan& best, LanePlan lanes) {
  if (!llvm::all_of(lanes.inner, std::mem_fn(&Loop::is_constant))) return;
  const std::int64_t planes = lanes.planes();
  if (planes > max_planes ||
      (planes > 1 && static_cast<double>(planes) * nest.size > max_planar_size))
    return;
  const std::int64_t widest = nest.register_lanes();
  if (lanes.inner_lanes() > planes * max_inner_lanes) {
    // Longer rows share a vector only where the lanes that they would waste have much to do.
    const std::int64_t registers = lanes.inner_lanes() / std::gcd(lanes.inner_lanes(), widest);
    if (planes > 1 || registers > max_planes ||
        (lanes.inner_lanes() > max_planes && !is_deep(nest.body)) || lanes.loop.extent < widest ||
        static_cast<double>(registers) * nest.size > max_planar_size) {
      return;
    }
  }
  // Narrow elements that are far apart take many shuffles, which LLVM is slow to compile.
  fill(nest, lanes, lanes.inner.empty() ? widest : std::min(widest, most_shuffled_lanes));
  Instructions vector =
      cost_of_vector(nest.target, nest.accesses, nest.iteration, lanes, nest.body);
  const auto is_too_large = [&] {
    const std::int64_t width = lanes.group * lanes.inner_lanes();
    return vector.written > max_vector_size ||
           (width > max_odd_width && !std::has_single_bit<std::uint64_t>(width));
  };
  while (is_too_large() && lanes.register_lanes > least_narrowed_lanes) {
    fill(nest, lanes, lanes.register_lanes / 2);
    vector = cost_of_vector(nest.target, nest.accesses, nest.iteration, lanes, nest.body);
  }
  // Unrolled folds can make it far larger than the body suggests.
  if (best.lanes && !lanes.inner.empty() && vector.written > 2 * max_planar_size) return;
  lanes.size = std::max(nest.size, vector.written / static_cast<double>(lanes.registers()));

  const double vectors =
      static_cast<double>(llvm::divideCeilSigned(lanes.loop.extent, lanes.group));
  const std::int64_t row = lanes.loop.extent * lanes.inner_lanes();
  const double instructions = nest.loops.size() > 1 && row <= lanes.register_lanes
                                  ? cost_of_lone_register(nest, vector.run, row)
                                  : vector.run * vectors;
  const double cost = instructions / static_cast<double>(row);
  // A tie goes to the inner loop, which comes first and keeps the order of memory.
  if (cost < best.cost * outer_lanes_margin || (!best.lanes && cost < best.cost)) {
    best.outer = nest.loops;
    llvm::erase_if(best.outer, [&](const Loop& loop) {
      const auto is_it = [&](const Loop& other) { return other.variable == loop.variable; };
      return is_it(lanes.loop) || llvm::any_of(lanes.inner, is_it);
    });
    best.lanes = std::move(lanes);
    best.cost = cost;
  }
}

/// Whether the loop fills at least two registers with few spare lanes, and no access skips more
/// than every other element.
bool is_ideal(const LoopNest& nest, const LanePlan& lanes) {
  const unsigned variable = lanes.loop.variable;
  const std::int64_t spare =
      llvm::offsetToAlignment(lanes.loop.extent, llvm::Align(lanes.register_lanes));
  return lanes.loop.extent >= 2 * lanes.register_lanes && 8 * spare <= lanes.loop.extent &&
         llvm::all_of(nest.expressions, [&](const IndexExpr& e) {
           return ir::finest_stride(nominal(nest.iteration.in_loops(e)), variable) <= 2;
         });
}

/// Whether `outer` goes through the elements that an access skips along `inner`.
bool is_interleaved(const LoopNest& nest, const Loop& outer, const Loop& inner) {
  return llvm::any_of(nest.expressions, [&](const IndexExpr& e) {
    const IndexExpr offset = nest.iteration.in_loops(e);
    return offset.coefficient(IndexExpr::variable(outer.variable)).is(1) &&
           offset.coefficient(IndexExpr::variable(inner.variable)).is(outer.extent);
  });
}

}  // namespace

LoopPlan choose_lanes(const LoopNest& nest, Vectorize lanes) {
  LoopPlan best{.iteration = nest.iteration, .outer = nest.loops};
  if (lanes == Vectorize::never) return best;
  if (lanes == Vectorize::after_folds) {
    if (nest.loops.empty() || nest.loops.back().extent < least_joined_together) return best;
    best.lanes = {.loop = best.outer.pop_back_val()};
    fill(nest, *best.lanes, nest.register_lanes());
    best.is_after_folds = true;
    return best;
  }
  best.cost = lanes == Vectorize::always ? HUGE_VAL : scalar_cost(nest, nest.body);
  const bool allows_planes = llvm::isa<ir::StageOp>(nest.body.getParentOp());
  for (std::size_t i = nest.loops.size(); i-- > 0;) {
    if (!nest.ways || i + 1 == nest.loops.size()) consider(nest, best, {.loop = nest.loops[i]});
    // Whole registers along the innermost axis, where every access is dense, are beaten only by a
    // few planes that share their work.
    if (best.lanes && i + 1 == nest.loops.size() && is_ideal(nest, *best.lanes)) {
      for (const Loop& outer : llvm::ArrayRef(nest.loops).drop_back()) {
        if (allows_planes && outer.extent <= passes::most_sharing_planes &&
            (nest.size >= passes::least_shared_work ||
             is_interleaved(nest, outer, nest.loops.back())))
          consider(nest, best, {.loop = nest.loops.back(), .inner = {outer}, .planar = 1});
      }
      break;
    }
    if (i + 1 == nest.loops.size()) continue;
    const llvm::SmallVector<Loop, 2> inner(nest.loops.begin() + i + 1, nest.loops.end());
    consider(nest, best, {.loop = nest.loops[i], .inner = inner});
    if (!allows_planes) continue;
    consider(nest, best, {.loop = nest.loops[i], .inner = inner, .planar = inner.size()});
    consider(nest, best, {.loop = nest.loops.back(), .inner = {nest.loops[i]}, .planar = 1});
    if (inner.size() == 2)
      consider(nest, best, {.loop = inner[0], .inner = {nest.loops[i], inner[1]}, .planar = 1});
  }
  if (best.lanes) put_in_flight(nest, *best.lanes);
  return best;
}

}  // namespace braze::codegen::cpu
