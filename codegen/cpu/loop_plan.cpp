#include "codegen/cpu/loop_plan.h"

#include <bit>
#include <numeric>

#include "codegen/cpu/borders.h"
#include "codegen/cpu/choose_lanes.h"
#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/panels.h"
#include "codegen/cpu/transpose.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// A short row has up to this many registers.
constexpr std::int64_t short_row_registers = 8;
/// Rows between borders get a nest of their own if they are at least one in this many.
constexpr std::int64_t most_interiors = 4;
/// No rows get such a nest if more than one in this many would be left at the borders.
constexpr std::int64_t least_rows_per_border_row = 3;
/// The largest body, in instructions, that gets a second copy for the rows at a border.
constexpr double max_size_to_copy = 48;
/// Estimates are rough, so a nest that is split further or cut into strips must cost at most this
/// share of the usual one.
constexpr double other_nest_margin = 0.9;
/// Among more rows than this, the few that are left over after the strips take little of the time.
constexpr std::int64_t most_rows_to_overlap = 64;
/// The first cache holds a few lines of each of this many rows, from one vector to the next.
constexpr std::int64_t most_rows_inside = 64;

/// Whether steps of `loop` are about a multiple of a page apart, and so all fall in one set of the
/// first cache.
bool is_crowded(const LoopNest& nest, const Loop& loop) {
  return llvm::any_of(nest.accesses.sites_in(nest.body), [&](const Site* site) {
    if (site->bytes == 0) return false;
    const auto stride = nest.iteration.in_loops(*site->value)
                            .coefficient(IndexExpr::variable(loop.variable))
                            .as_constant();
    const std::int64_t bytes = std::abs(stride.value_or(0)) * site->bytes;
    const std::int64_t drift =
        std::min(bytes % bytes_in_a_way, bytes_in_a_way - (bytes % bytes_in_a_way));
    return 2 * bytes > bytes_in_a_way && drift * cache_ways < cache_line_bytes;
  });
}

/// Cuts the loop at `position` into strips of `rows`, whose steps go just outside the loop
/// `across`. Any rows that are left over get a second nest, or a strip that overlaps the one
/// before. With `descends`, each strip takes its last row first.
LoopPlans cut_into_strips(const LoopNest& nest, std::size_t position, std::size_t across,
                          std::int64_t rows, std::int64_t lanes, bool descends) {
  auto stage = llvm::cast<ir::StageOp>(nest.body.getParentOp());
  const Loop whole = nest.loops[position];
  const ir::Domain& domain = nest.iteration.domain();
  const std::int64_t length = domain.simplify(whole.end - whole.begin).as_constant().value_or(0);
  const bool overlaps = length > rows && length <= most_rows_to_overlap &&
                        4 * (length % rows) >= rows && is_repeatable(stage);
  const std::int64_t most = overlaps ? (length / rows) + 1 : whole.extent / rows;
  const IndexExpr count =
      overlaps ? most : domain.simplify(floor_div(max(whole.end - whole.begin, 0), rows));

  LoopNest strips = nest;
  const Loop strip = strips.new_loop(0, count, most, {0, most - 1});
  const Loop row = strips.new_loop(0, rows, rows, {0, rows - 1});
  const IndexExpr first = IndexExpr::variable(strip.variable) * rows;
  const IndexExpr step = IndexExpr::variable(row.variable);
  const IndexExpr both = whole.begin + (overlaps ? min(first, IndexExpr(length - rows)) : first) +
                         (descends ? -step + (rows - 1) : step);
  const ir::Interval range = domain.range(IndexExpr::variable(whole.variable));
  strips.iteration.replace(whole.variable, both);
  strips.iteration.domain().assume_non_negative(domain.simplify(both - range.lo));
  strips.iteration.domain().assume_non_negative(domain.simplify(IndexExpr(range.hi) - both));
  strips.loops[position] = strip;
  strips.loops.insert(strips.loops.begin() + across, row);
  strips.most_lanes = lanes;
  LoopPlans plans = {choose_lanes(strips, Vectorize::always)};
  LoopPlan& plan = plans.front();
  plan.strip = strip.variable;
  // A copy reads a few rows of memory from end to end, and scatters them over the scratch. So does
  // any stage whose rows would push each other out of the cache.
  const bool is_crowded_into_scratch = stage.getResult() && ir::is_scratch(stage.getResult()) &&
                                       stage.getOps<ir::FoldOp>().empty() &&
                                       is_crowded(nest, nest.loops[across]);
  if ((ir::is_transposing_copy(stage) || is_crowded_into_scratch) && lanes <= cache_ways &&
      plan.lanes && plan.lanes->loop.variable == nest.loops[across].variable &&
      plan.outer.back().variable == strip.variable) {
    plan.rows_inside = plan.outer.pop_back_val();
    plan.lanes->group = plan.lanes->steps_to_fill();
  }
  if (overlaps) return plans;

  LoopNest rest = nest;
  Loop& left = rest.loops[position];
  left.begin = domain.simplify(whole.begin + count * rows);
  left.extent = left.is_constant() ? *(left.end - left.begin).as_constant() : rows - 1;
  if (left.begin != left.end) plans.push_back(choose_lanes(rest, Vectorize::always));
  return plans;
}

/// Where a load runs across the innermost loop and along an outer one, takes several steps of the
/// outer one at once, so that the load is a transpose in registers. An innermost loop over the
/// channels of a small pixel counts as one wider element. Empty if there is no such load.
LoopPlans plan_strips(const LoopNest& nest) {
  for (const Site* site : nest.accesses.sites_in(nest.body)) {
    if (site->bytes == 0 || nest.loops.size() < 2) continue;
    const IndexExpr offset = nominal(nest.iteration.in_loops(*site->value));
    const auto has_stride = [&](const Loop& loop, std::int64_t stride) {
      return offset.coefficient(IndexExpr::variable(loop.variable)).is(stride);
    };
    const Loop& last = nest.loops.back();
    const bool has_pixels =
        last.is_constant() && has_stride(last, 1) && is_pixel(last.extent, site->bytes);
    const std::int64_t pixel = has_pixels ? last.extent : 1;
    const std::size_t across = nest.loops.size() - (has_pixels ? 2 : 1);
    if (ir::finest_stride(offset, nest.loops[across].variable) <= max_inner_lanes) continue;
    const auto* along = llvm::find_if(nest.loops, [&](const Loop& loop) {
      return has_stride(loop, pixel) || has_stride(loop, -pixel);
    });
    if (along == nest.loops.end()) continue;
    // A block of rows that are shorter than a register takes a narrower one.
    const std::int64_t lanes = std::min<std::int64_t>(
        nest.register_lanes(), llvm::bit_floor<std::uint64_t>(nest.loops[across].extent * pixel));
    const auto rows = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
        std::min({unpack_bytes / site->bytes / pixel, lanes / pixel, along->extent,
                  is_crowded(nest, *along) ? cache_ways : along->extent,
                  static_cast<std::int64_t>(max_planar_size / nest.size)})));
    if (rows > 1)
      return cut_into_strips(nest, along - nest.loops.begin(), across, rows, lanes,
                             has_stride(*along, -pixel));
  }
  return {};
}

/// Whether the innermost loop spends as long on its ends as between them.
bool has_short_rows(const LoopNest& nest) {
  return nest.loops.back().extent <= short_row_registers * nest.register_lanes();
}

/// The part of the loop at `position` that is `inside`. Empty if it is no simpler than the whole.
LoopPlans plan_interior(const LoopNest& nest, std::size_t position, const ir::Interval& inside) {
  const unsigned variable = nest.loops[position].variable;
  LoopNest interior = nest.restricted(position, inside);
  Loop& rows = interior.loops[position];
  if (rows.is_constant())
    rows.extent = std::max<std::int64_t>(*(rows.end - rows.begin).as_constant(), 1);
  interior.try_to_merge(position + 1);
  if (auto strips = plan_strips(interior); !strips.empty()) return strips;
  if (!has_short_rows(nest)) return {};

  const bool fixes_a_count = llvm::any_of(nest.accesses.sites_in(nest.body), [&](const Site* site) {
    return site->bytes == 0 && site->value &&
           nest.iteration.in_loops(*site->value).depends_on(variable) &&
           !interior.iteration.in_loops(*site->value).depends_on(variable);
  });
  if (interior.loops.size() == nest.loops.size() && !fixes_a_count) return {};
  return {choose_lanes(interior, Vectorize::always)};
}

/// Where borders above and below are all that keeps rows from forming strips, the rows at those
/// borders get a nest of their own. So they do where short rows could merge, or have a count of
/// taps that changes only there. Empty if that gains nothing.
LoopPlans plan_interior_apart(const LoopNest& nest) {
  if (nest.loops.size() < 2 || nest.size > max_size_to_copy) return {};
  const std::size_t position = nest.loops.size() - 2;
  const Loop rows = nest.loops[position];
  const ir::Interval all = nest.iteration.domain().range(IndexExpr::variable(rows.variable));
  if (rows.varies || !all.is_constant()) return {};
  const auto sites = nest.accesses.sites_in(nest.body);
  const auto segments = segments_of(nest.iteration, rows.variable, sites);
  if (!llvm::all_of(segments, std::mem_fn(&ir::Interval::is_constant))) return {};
  const auto interiors = llvm::filter_to_vector(segments, [&](const ir::Interval& segment) {
    return most_interiors * segment.size() >= all.size();
  });
  std::int64_t others = all.size().fixed();
  for (const ir::Interval& inside : interiors) others -= inside.size().fixed();
  if (segments.size() == 1 || least_rows_per_border_row * others > all.size()) return {};

  LoopPlans plans;
  for (const ir::Interval& inside : interiors) {
    const auto nests = plan_interior(nest, position, inside);
    if (nests.empty()) return {};
    llvm::append_range(plans, nests);
  }
  if (others == 0) return plans;

  // One loop counts the rows that are left.
  const auto skipping = [&](const IndexExpr& row) {
    IndexExpr count = row - all.lo;
    for (const ir::Interval& inside : interiors)
      count = count - ir::clamp(row - inside.lo, 0, inside.size());
    return count;
  };
  LoopNest borders = nest;
  borders.loops[position] = borders.new_loop(skipping(rows.begin), skipping(rows.end),
                                             std::min(others, rows.extent), {0, others - 1});
  const IndexExpr count = IndexExpr::variable(borders.loops[position].variable);
  IndexExpr row = count + all.lo;
  for (const ir::Interval& inside : interiors)
    row = row + ir::clamp(count - skipping(inside.lo) + 1, 0, 1) * inside.size();
  borders.iteration.replace(rows.variable, row);
  plans.push_back(choose_lanes(borders, Vectorize::always));
  return plans;
}

/// Where all rows gather by the same indices, as those of a resize do, a few rows go inside the
/// vector loop. They then share the work on each vector of indices.
void share_indices(const LoopNest& nest, LoopPlan& plan) {
  if (!plan.lanes || plan.outer.empty() || !nest.body.getOps<ir::FoldOp>().empty() ||
      !is_repeatable(llvm::cast<ir::StageOp>(nest.body.getParentOp())))
    return;
  const Loop& rows = plan.outer.back();
  const auto binds_moving_with = [&](const Loop& loop) {
    const auto moving = nest.accesses.moving_with(
        [&](const IndexExpr& e) { return plan.iteration.in_loops(e).depends_on(loop.variable); });
    return llvm::any_of(nest.body.getOps<ir::BindOp>(),
                        [&](ir::BindOp bind) { return moving.contains(bind); });
  };
  if (binds_moving_with(plan.lanes->loop) && !binds_moving_with(rows) &&
      rows.extent <= most_rows_inside && !is_crowded(nest, rows))
    plan.rows_inside = plan.outer.pop_back_val();
}

std::int64_t positions_of(llvm::ArrayRef<Loop> loops) {
  std::int64_t count = 1;
  for (const Loop& loop : loops) count *= loop.extent;
  return count;
}

}  // namespace

bool is_repeatable(ir::StageOp stage) { return !stage.getInPlace() && !ir::put_of(stage); }

std::int64_t LanePlan::inner_lanes() const { return positions_of(inner); }

std::int64_t LanePlan::planes() const {
  return positions_of(llvm::ArrayRef(inner).take_front(planar));
}

std::int64_t LanePlan::registers() const {
  return llvm::divideCeilSigned(std::min(group, loop.extent) * inner_lanes(), register_lanes);
}

std::int64_t LanePlan::steps_to_fill() const {
  return register_lanes / std::gcd(register_lanes, inner_lanes() / planes());
}

LoopPlan plan_nest(const Target& target, const ir::Accesses& accesses, mlir::Block& body,
                   const Iteration& iteration, llvm::ArrayRef<Loop> loops, Vectorize lanes) {
  return choose_lanes(LoopNest(target, accesses, body, iteration, loops), lanes);
}

LoopPlans plan_stage(const Target& target, const ir::Accesses& accesses, ir::StageOp stage,
                     const Iteration& iteration, llvm::ArrayRef<Loop> loops) {
  const Vectorize lanes = lanes_for(target, stage);
  const LoopNest nest(target, accesses, *stage.getBody(), iteration, loops);
  if (LoopPlans panels = plan_panels(nest); !panels.empty()) return panels;
  LoopPlans best = {choose_lanes(nest, lanes)};
  if (lanes != Vectorize::if_cheaper) return best;

  const auto consider = [&](LoopPlans other) {
    if (!other.empty() && other.front().cost < other_nest_margin * best.front().cost)
      best = std::move(other);
  };
  if (nest.has_short_period()) {
    const LoopNest split(target, accesses, *stage.getBody(), iteration, loops, /*least_period=*/2);
    consider({choose_lanes(split, lanes)});
    consider(plan_strips(split));
  }
  consider(plan_strips(nest));
  if (best.size() > 1 || !best.front().lanes || best.front().strip) return best;
  LoopPlans apart = plan_interior_apart(nest);
  if (!apart.empty() && apart.front().strip) {
    if (best.front().lanes->inner.empty()) return apart;
    consider(std::exchange(apart, {}));
    if (best.front().strip) return best;
  }
  // Merged, short rows waste no lanes, and those at the borders are at known places. An estimate
  // would miss that, since it prices every vector as one at a border.
  if (LoopNest flat = nest; has_short_rows(nest) && flat.try_to_merge_across_borders())
    return {choose_lanes(flat, Vectorize::always)};
  if (!apart.empty() && best.front().lanes->inner.empty()) return apart;
  share_indices(nest, best.front());
  return best;
}

}  // namespace braze::codegen::cpu
