#include "codegen/cpu/loop_plan.h"

#include <bit>
#include <numeric>

#include "codegen/cpu/borders.h"
#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/in_flight.h"
#include "codegen/cpu/lane_cost.h"
#include "codegen/cpu/transpose.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"
#include "passes/fuse/stage_summary.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// Inner loops of up to this many positions, such as a pixel's channels, can share a vector with
/// the loop around them. Longer ones fill a register by themselves.
constexpr std::int64_t max_inner_lanes = 8;
/// The most positions of an inner loop that each get registers of their own: all that x86 has.
constexpr std::int64_t max_planes = 16;
/// Each plane is a copy of the body. This bounds the instructions in all of them.
constexpr double max_planar_size = 512;
/// A row of up to this many registers spends as long on its ends as between them.
constexpr std::int64_t short_row_registers = 8;
/// Rows between borders get a nest of their own if they are at least one in this many.
constexpr std::int64_t most_interiors = 4;
/// The largest body, in instructions, that gets a second copy for the rows at a border.
constexpr double max_size_to_copy = 48;
/// The instructions that join the lanes of a fold at its end.
constexpr double horizontal_reduction_cost = 12;
/// The lanes of fewer folds than this are joined for each by itself.
constexpr std::int64_t least_joined_together = 4;
/// A vector may grow to this many registers so that a short period repeats exactly in it.
constexpr std::int64_t max_periodic_registers = 8;

// Estimates are rough, so a less usual plan must cost at most this share of the usual one: lanes
// along an outer loop, and a nest that is split or cut into strips.
constexpr double outer_lanes_margin = 0.95;
constexpr double other_nest_margin = 0.9;

/// A vector of more instructions, or more lanes that are no power of two, takes fewer lanes to a
/// register, down to this many.
constexpr double max_vector_size = 256;
constexpr std::int64_t max_odd_width = 256;
constexpr std::int64_t least_narrowed_lanes = 8;
/// The most lanes of a register where a vector spans several loops, and so is put together by
/// shuffles.
constexpr std::int64_t most_shuffled_lanes = 32;

bool is_multiple(const IndexExpr& e, const ir::Size& factor) {
  return always_divides(factor, e.constant_term()) &&
         llvm::all_of(e.terms(), [&](auto& t) { return always_divides(factor, t.coefficient); });
}

class Planner {
 public:
  /// Loops that are read with a period of at least `least_period` are split by it.
  Planner(const Target& target, const ir::Accesses& accesses, mlir::Block& body,
          Iteration iteration, llvm::ArrayRef<Loop> loops,
          std::int64_t least_period = max_inner_lanes + 1)
      : target_(target),
        accesses_(accesses),
        body_(body),
        iteration_(std::move(iteration)),
        least_period_(least_period) {
    for (const Site* site : accesses.sites_in(body)) {
      if (site->value) expressions_.push_back(*site->value);
      llvm::append_range(expressions_, site->tests);
    }
    body.walk([&](mlir::Operation* op) { size_ += ir::instruction_count(op); });
    if (auto fold = llvm::dyn_cast<ir::FoldOp>(body.getParentOp())) ways_ = ir::ways_of(fold);
    // A sum that takes its terms in order starts its blocks afresh in each loop.
    const bool keeps_loops = ways_ == 1;
    for (const Loop& loop : loops) add(loop, keeps_loops ? 0 : ir::Interval::limit);
    if (keeps_loops) return;
    for (std::size_t inner = loops_.size(); inner-- > 1;) try_to_merge(inner);
  }

  LoopPlan plan(Vectorize lanes) const {
    LoopPlan best{.iteration = iteration_, .outer = loops_};
    if (lanes == Vectorize::never) return best;
    if (lanes == Vectorize::after_folds) {
      if (loops_.empty() || loops_.back().extent < least_joined_together) return best;
      best.lanes = {.loop = best.outer.pop_back_val()};
      fill(*best.lanes, register_lanes());
      best.is_after_folds = true;
      return best;
    }
    best.cost = lanes == Vectorize::always ? HUGE_VAL : scalar_cost(body_);
    const bool allows_planes = llvm::isa<ir::StageOp>(body_.getParentOp());
    for (std::size_t i = loops_.size(); i-- > 0;) {
      if (!ways_ || i + 1 == loops_.size()) consider(best, {.loop = loops_[i]});
      // Whole registers along the innermost axis, where every access is dense, are beaten only by a
      // few planes that share their work.
      if (best.lanes && i + 1 == loops_.size() && is_ideal(*best.lanes)) {
        for (const Loop& outer : llvm::ArrayRef(loops_).drop_back()) {
          if (allows_planes && outer.extent <= passes::most_sharing_planes &&
              size_ >= passes::least_shared_work)
            consider(best, {.loop = loops_.back(), .inner = {outer}, .planar = 1});
        }
        break;
      }
      if (i + 1 == loops_.size()) continue;
      const llvm::SmallVector<Loop, 2> inner(loops_.begin() + i + 1, loops_.end());
      consider(best, {.loop = loops_[i], .inner = inner});
      if (!allows_planes) continue;
      consider(best, {.loop = loops_[i], .inner = inner, .planar = inner.size()});
      consider(best, {.loop = loops_.back(), .inner = {loops_[i]}, .planar = 1});
      if (inner.size() == 2)
        consider(best, {.loop = inner[0], .inner = {loops_[i], inner[1]}, .planar = 1});
    }
    if (best.lanes)
      put_in_flight(target_, body_, *best.lanes, periods_of(best.lanes->loop.variable));
    return best;
  }

  bool has_short_period() const {
    return llvm::any_of(loops_, [&](const Loop& loop) {
      return llvm::any_of(periods_of(loop.variable),
                          [&](const ir::Size& n) { return nominal(n) < least_period_; });
    });
  }

  /// Where a load runs across the innermost loop and along an outer one, takes several steps of the
  /// outer one at once, so that the load is a transpose in registers. An innermost loop over the
  /// channels of a small pixel counts as one wider element. Empty if there is no such load.
  llvm::SmallVector<LoopPlan, 1> plan_strips() const {
    for (const Site* site : accesses_.sites_in(body_)) {
      if (site->bytes == 0 || loops_.size() < 2) continue;
      const IndexExpr offset = nominal(iteration_.in_loops(*site->value));
      const auto has_stride = [&](const Loop& loop, std::int64_t stride) {
        return offset.coefficient(IndexExpr::variable(loop.variable)).is(stride);
      };
      const Loop& last = loops_.back();
      const bool has_pixels =
          last.is_constant() && has_stride(last, 1) && is_pixel(last.extent, site->bytes);
      const std::int64_t pixel = has_pixels ? last.extent : 1;
      const std::size_t across = loops_.size() - (has_pixels ? 2 : 1);
      if (ir::finest_stride(offset, loops_[across].variable) <= max_inner_lanes) continue;
      const auto* along =
          llvm::find_if(loops_, [&](const Loop& loop) { return has_stride(loop, pixel); });
      if (along == loops_.end()) continue;
      // A block of rows that are shorter than a register takes a narrower one.
      const std::int64_t lanes = std::min<std::int64_t>(
          register_lanes(), llvm::bit_floor<std::uint64_t>(loops_[across].extent * pixel));
      const auto rows = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
          std::min({unpack_bytes / site->bytes / pixel, lanes / pixel, along->extent,
                    static_cast<std::int64_t>(max_planar_size / size_)})));
      if (rows > 1) return plan_strips(along - loops_.begin(), across, rows, lanes);
    }
    return {};
  }

  /// Short rows cost more at their ends than between them. So where borders above and below are all
  /// that keeps rows from merging or from forming strips, or that a count of taps changes with, the
  /// rows at those borders get a nest of their own. Empty if that gains nothing.
  llvm::SmallVector<LoopPlan, 1> plan_interior_apart() const {
    if (loops_.size() < 2 || loops_.back().extent > short_row_registers * register_lanes())
      return {};
    if (size_ > max_size_to_copy) return {};
    const std::size_t position = loops_.size() - 2;
    const Loop rows = loops_[position];
    const ir::Interval all = iteration_.domain().range(IndexExpr::variable(rows.variable));
    if (rows.varies || !all.is_constant()) return {};
    const auto sites = accesses_.sites_in(body_);
    const auto segments = segments_of(iteration_, rows.variable, sites);
    if (!llvm::all_of(segments, std::mem_fn(&ir::Interval::is_constant))) return {};
    const auto interiors = llvm::filter_to_vector(segments, [&](const ir::Interval& segment) {
      return most_interiors * segment.size() >= all.size();
    });
    std::int64_t others = all.size().fixed();
    for (const ir::Interval& inside : interiors) others -= inside.size().fixed();
    if (segments.size() == 1 || 3 * others > all.size()) return {};

    llvm::SmallVector<LoopPlan, 1> plans;
    for (const ir::Interval& inside : interiors) {
      const auto nests = plan_interior(position, inside);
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
    Planner borders = *this;
    borders.loops_[position] = borders.new_loop(skipping(rows.begin), skipping(rows.end),
                                                std::min(others, rows.extent), {0, others - 1});
    const IndexExpr count = IndexExpr::variable(borders.loops_[position].variable);
    IndexExpr row = count + all.lo;
    for (const ir::Interval& inside : interiors)
      row = row + ir::clamp(count - skipping(inside.lo) + 1, 0, 1) * inside.size();
    borders.iteration_.replace(rows.variable, row);
    plans.push_back(borders.plan(Vectorize::always));
    return plans;
  }

 private:
  /// The part of the loop at `position` that is `inside`. Empty if it is no simpler than the whole.
  llvm::SmallVector<LoopPlan, 1> plan_interior(std::size_t position,
                                               const ir::Interval& inside) const {
    const ir::Domain& domain = iteration_.domain();
    const unsigned variable = loops_[position].variable;
    Planner interior = *this;
    interior.iteration_.domain().set_range(variable, inside);
    Loop& rows = interior.loops_[position];
    rows = {variable, domain.simplify(max(rows.begin, inside.lo)),
            domain.simplify(min(rows.end, inside.hi + 1)),
            std::min(inside.size().fixed(), rows.extent)};
    if (rows.is_constant())
      rows.extent = std::max<std::int64_t>(*(rows.end - rows.begin).as_constant(), 1);
    interior.try_to_merge(position + 1);
    if (auto strips = interior.plan_strips(); !strips.empty()) return strips;

    const bool fixes_a_count = llvm::any_of(accesses_.sites_in(body_), [&](const Site* site) {
      return site->bytes == 0 && site->value &&
             iteration_.in_loops(*site->value).depends_on(variable) &&
             !interior.iteration_.in_loops(*site->value).depends_on(variable);
    });
    if (interior.loops_.size() == loops_.size() && !fixes_a_count) return {};
    return {interior.plan(Vectorize::always)};
  }

  llvm::SmallVector<LoopPlan, 1> plan_strips(std::size_t position, std::size_t across,
                                             std::int64_t rows, std::int64_t lanes) const {
    const Loop whole = loops_[position];
    const ir::Domain& domain = iteration_.domain();
    const IndexExpr count = domain.simplify(floor_div(max(whole.end - whole.begin, 0), rows));

    Planner strips = *this;
    const Loop strip =
        strips.new_loop(0, count, whole.extent / rows, {0, (whole.extent / rows) - 1});
    const Loop row = strips.new_loop(0, rows, rows, {0, rows - 1});
    const IndexExpr both = whole.begin + IndexExpr::variable(strip.variable) * rows +
                           IndexExpr::variable(row.variable);
    const ir::Interval range = domain.range(IndexExpr::variable(whole.variable));
    strips.iteration_.replace(whole.variable, both);
    strips.iteration_.domain().assume_non_negative(domain.simplify(both - range.lo));
    strips.iteration_.domain().assume_non_negative(domain.simplify(IndexExpr(range.hi) - both));
    strips.loops_[position] = strip;
    strips.loops_.insert(strips.loops_.begin() + across, row);
    strips.most_lanes_ = lanes;
    llvm::SmallVector<LoopPlan, 1> plans = {strips.plan(Vectorize::always)};

    Planner rest = *this;
    Loop& left = rest.loops_[position];
    left.begin = domain.simplify(whole.begin + count * rows);
    left.extent = left.is_constant() ? *(left.end - left.begin).as_constant() : rows - 1;
    if (left.begin != left.end) plans.push_back(rest.plan(Vectorize::always));
    return plans;
  }

  ir::Extents periods_of(unsigned variable) const {
    ir::Extents all;
    for (const IndexExpr& e : expressions_) {
      llvm::append_range(all, ir::periods(iteration_.in_loops(e), variable));
    }
    return all;
  }

  Loop new_loop(const IndexExpr& begin, const IndexExpr& end, std::int64_t extent,
                ir::Interval range) {
    ir::Domain& domain = iteration_.domain();
    return {domain.add_variable(std::move(range)), domain.simplify(begin), domain.simplify(end),
            extent};
  }

  /// Adds `loop`, as two if it is read through a reshape of two axes.
  void add(const Loop& loop, std::int64_t longest_period = ir::Interval::limit) {
    if (loop.end - loop.begin == 1) return iteration_.replace(loop.variable, loop.begin);
    const ir::Interval range = iteration_.domain().range(IndexExpr::variable(loop.variable));
    for (const ir::Size& period : periods_of(loop.variable)) {
      const bool divides = always_divides(period, loop.grain) ||
                           (is_multiple(loop.begin, period) && is_multiple(loop.end, period));
      if (!divides || nominal(period) < least_period_ ||
          period.example() > std::min(loop.extent, longest_period)) {
        continue;
      }
      Loop outer = new_loop(floor_div(loop.begin, period), floor_div(loop.end, period),
                            loop.extent / period.as_constant().value_or(1),
                            {floor_div(range.lo, period), floor_div(range.hi, period)});
      outer.varies = loop.varies && !outer.is_constant();
      if (outer.is_constant()) outer.extent = *(outer.end - outer.begin).as_constant();
      const Loop inner = Loop::whole(iteration_.domain().add_variable({0, period - 1}), period);
      iteration_.replace(loop.variable, IndexExpr::variable(outer.variable) * period +
                                            IndexExpr::variable(inner.variable));
      add(outer);
      add(inner, period.example() - 1);
      return;
    }
    loops_.push_back(loop);
  }

  /// Merges `loops_[position]` into the loop around it, if every index runs on across the two.
  void try_to_merge(std::size_t position) {
    const Loop outer = loops_[position - 1];
    const Loop inner = loops_[position];
    const std::optional<ir::Size> length = inner.end.as_size();
    if (!length || inner.begin != 0) return;
    const IndexExpr row = IndexExpr::variable(outer.variable);
    const auto runs_on = [&](const IndexExpr& index) {
      // It is a function of row * extent + column alone.
      const IndexExpr e = iteration_.in_loops(index);
      const IndexExpr column = IndexExpr::variable(inner.variable);
      return !e.substitute(inner.variable, column - row * *length).depends_on(outer.variable);
    };
    // What is known of these does not follow from the range of the merged loop.
    ir::Coordinates known;
    const auto is_harmless = [&](const IndexExpr& test) {
      for (const IndexExpr& margin : {test, -test - 1}) {
        if (!iteration_.domain().range(iteration_.in_loops(margin)).at_least(0)) continue;
        known.push_back(margin);
        return true;
      }
      return runs_on(test);
    };
    for (const Site* site : live_sites(accesses_, body_, iteration_)) {
      if ((site->value && !runs_on(*site->value)) || !llvm::all_of(site->tests, is_harmless))
        return;
    }

    const ir::Interval rows = iteration_.domain().range(row);
    const ir::Interval range{rows.lo * *length, ((rows.hi + 1) * *length) - 1};
    const bool varies = outer.varies || inner.varies;
    Loop merged =
        new_loop(outer.begin * *length, outer.end * *length,
                 varies ? generous_bound(range.size()) : outer.extent * inner.extent, range);
    merged.grain = outer.grain * *length;
    merged.varies = varies;
    const IndexExpr both = IndexExpr::variable(merged.variable);
    iteration_.replace(outer.variable, floor_div(both, *length));
    iteration_.replace(inner.variable, mod(both, *length));
    for (const IndexExpr& margin : known) iteration_.assume(margin);
    loops_[position - 1] = merged;
    loops_.erase(loops_.begin() + position);
  }

  /// A register's lanes, for the widest elements that matter. Stray `i64`s are indices.
  std::int64_t register_lanes() const {
    std::int64_t widest = 1;
    // Along a long row, an index that chooses the row takes no lanes.
    std::optional<llvm::DenseSet<mlir::Operation*>> moving;
    if (!body_.getOps<ir::BindOp>().empty() && !loops_.empty() &&
        loops_.back().extent >= target_.register_bytes) {
      moving = accesses_.moving_with([&](const IndexExpr& e) {
        return iteration_.in_loops(e).depends_on(loops_.back().variable);
      });
    }
    body_.walk([&](mlir::Operation* op) {
      if (moving && !moving->contains(op)) return;
      if (op->getNumResults() == 0) {
        if (const Site* store = accesses_.find(op)) widest = std::max(widest, store->bytes);
        if (llvm::isa<ir::BindOp>(op)) widest = std::max<std::int64_t>(widest, 4);
      } else if (const mlir::Type type = op->getResult(0).getType(); !type.isInteger(64)) {
        widest = std::max(widest, ir::element_bytes(type));
      } else {
        widest = std::max<std::int64_t>(widest, 4);
      }
    });
    return std::min(target_.register_bytes / widest, most_lanes_);
  }

  double scalar_cost(mlir::Block& block) const {
    double cost = 0;
    for (mlir::Operation& op : block) {
      cost += ir::instruction_count(&op);
      if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
        const LoopPlan plan =
            plan_fold(target_, accesses_, fold, iteration_, /*may_take_lanes=*/true);
        const double each = plan.lanes ? plan.cost : scalar_cost(*fold.getBody());
        cost += (each * static_cast<double>(nominal_terms(fold))) +
                (plan.lanes ? horizontal_reduction_cost : 0);
      } else {
        for (mlir::Region& arm : op.getRegions()) cost += scalar_cost(arm.front());
      }
    }
    return cost;
  }

  /// Gives `lanes` the fewest steps that fill whole registers, and in which short periods repeat.
  void fill(LanePlan& lanes, std::int64_t register_lanes) const {
    lanes.register_lanes = register_lanes;
    lanes.group = lanes.steps_to_fill();
    for (const ir::Size& size : periods_of(lanes.loop.variable)) {
      const std::int64_t period = nominal(size);
      if (period > max_inner_lanes) continue;
      const std::int64_t group = std::lcm(lanes.group, period);
      if (group * lanes.inner_lanes() <= max_periodic_registers * register_lanes)
        lanes.group = group;
    }
  }

  void consider(LoopPlan& best, LanePlan lanes) const {
    if (!llvm::all_of(lanes.inner, std::mem_fn(&Loop::is_constant))) return;
    const std::int64_t planes = lanes.planes();
    if (planes > max_planes ||
        (planes > 1 && static_cast<double>(planes) * size_ > max_planar_size))
      return;
    const std::int64_t widest = register_lanes();
    if (lanes.inner_lanes() > planes * max_inner_lanes) {
      // Longer rows share a vector only where the lanes that they would waste have much to do.
      const std::int64_t registers = lanes.inner_lanes() / std::gcd(lanes.inner_lanes(), widest);
      if (planes > 1 || registers > max_planes ||
          (lanes.inner_lanes() > max_planes && !is_deep(body_)) || lanes.loop.extent < widest ||
          static_cast<double>(registers) * size_ > max_planar_size) {
        return;
      }
    }
    // Narrow elements that are far apart take many shuffles, which LLVM is slow to compile.
    fill(lanes, lanes.inner.empty() ? widest : std::min(widest, most_shuffled_lanes));
    Instructions vector = cost_of_vector(target_, accesses_, iteration_, lanes, body_);
    const auto is_too_large = [&] {
      const std::int64_t width = lanes.group * lanes.inner_lanes();
      return vector.written > max_vector_size ||
             (width > max_odd_width && !std::has_single_bit<std::uint64_t>(width));
    };
    while (is_too_large() && lanes.register_lanes > least_narrowed_lanes) {
      fill(lanes, lanes.register_lanes / 2);
      vector = cost_of_vector(target_, accesses_, iteration_, lanes, body_);
    }
    lanes.size = std::max(size_, vector.written / static_cast<double>(lanes.registers()));

    const double vectors =
        static_cast<double>(llvm::divideCeilSigned(lanes.loop.extent, lanes.group));
    const double cost =
        vector.run * vectors / static_cast<double>(lanes.loop.extent * lanes.inner_lanes());
    // A tie goes to the inner loop, which comes first and keeps the order of memory.
    if (cost < best.cost * outer_lanes_margin || (!best.lanes && cost < best.cost)) {
      best.outer = loops_;
      llvm::erase_if(best.outer, [&](const Loop& loop) {
        const auto is_it = [&](const Loop& other) { return other.variable == loop.variable; };
        return is_it(lanes.loop) || llvm::any_of(lanes.inner, is_it);
      });
      best.lanes = std::move(lanes);
      best.cost = cost;
    }
  }

  bool is_ideal(const LanePlan& lanes) const {
    const unsigned variable = lanes.loop.variable;
    const std::int64_t spare =
        llvm::offsetToAlignment(lanes.loop.extent, llvm::Align(lanes.register_lanes));
    return lanes.loop.extent >= 2 * lanes.register_lanes && 8 * spare <= lanes.loop.extent &&
           llvm::all_of(expressions_, [&](const IndexExpr& e) {
             return ir::finest_stride(nominal(iteration_.in_loops(e)), variable) <= 2;
           });
  }

  const Target& target_;
  const ir::Accesses& accesses_;
  mlir::Block& body_;
  Iteration iteration_;
  std::int64_t least_period_;
  std::int64_t most_lanes_ = INT64_MAX;
  llvm::SmallVector<IndexExpr> expressions_;
  /// Instructions in the body.
  double size_ = 0;
  /// If the nest is a fold with these, its terms must come in order.
  std::optional<std::int64_t> ways_;
  llvm::SmallVector<Loop, 4> loops_;
};

std::int64_t positions_of(llvm::ArrayRef<Loop> loops) {
  std::int64_t count = 1;
  for (const Loop& loop : loops) count *= loop.extent;
  return count;
}

}  // namespace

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
  return Planner(target, accesses, body, iteration, loops).plan(lanes);
}

llvm::SmallVector<LoopPlan, 1> plan_stage(const Target& target, const ir::Accesses& accesses,
                                          ir::StageOp stage, const Iteration& iteration,
                                          llvm::ArrayRef<Loop> loops) {
  const Vectorize lanes = lanes_for(target, stage);
  const Planner planner(target, accesses, *stage.getBody(), iteration, loops);
  llvm::SmallVector<LoopPlan, 1> best = {planner.plan(lanes)};
  if (lanes != Vectorize::if_cheaper) return best;

  const auto consider = [&](llvm::SmallVector<LoopPlan, 1> other) {
    if (!other.empty() && other.front().cost < other_nest_margin * best.front().cost)
      best = std::move(other);
  };
  if (planner.has_short_period()) {
    consider({Planner(target, accesses, *stage.getBody(), iteration, loops, 2).plan(lanes)});
  }
  consider(planner.plan_strips());
  if (best.size() == 1 && best.front().lanes && best.front().lanes->inner.empty()) {
    if (auto apart = planner.plan_interior_apart(); !apart.empty()) return apart;
  }
  return best;
}

}  // namespace braze::codegen::cpu
