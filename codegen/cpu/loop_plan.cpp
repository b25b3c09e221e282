#include "codegen/cpu/loop_plan.h"

#include <llvm/ADT/DenseSet.h>

#include <numeric>

#include "codegen/cpu/memory_access.h"
#include "ir/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Kind = IndexExpr::Kind;
using Site = StageIndices::Site;

constexpr std::int64_t max_inner_lanes = 8;
constexpr double horizontal_reduction_cost = 12;

bool is_multiple(const IndexExpr& e, std::int64_t factor) {
  return e.constant_term() % factor == 0 &&
         llvm::all_of(e.terms(), [&](auto& term) { return term.coefficient % factor == 0; });
}

/// Estimates the instructions that one vector of a body takes, by trying its accesses at the middle
/// of the loops.
class VectorCost {
 public:
  VectorCost(const Target& target, const StageIndices& indices, const Iteration& iteration,
             const LanePlan& plan)
      : target_(target), indices_(indices), iteration_(iteration), plan_(plan) {
    for (const unsigned symbol : llvm::seq(iteration.domain().variable_count())) {
      const ir::Interval range = iteration.domain().range(IndexExpr::variable(symbol));
      const std::int64_t step = symbol == plan.loop.variable ? plan.group : 1;
      middle_.push_back(range.lo + ((range.size() - 1) / 2 / step * step));
    }
    lanes_ = std::min(plan.group, plan.loop.extent) * plan.inner_lanes();
    registers_ = static_cast<double>(llvm::divideCeilSigned(lanes_, plan.register_lanes));
  }

  double of(mlir::Block& block) {
    double total = 0;
    for (mlir::Operation& op : block) {
      const std::size_t varying_before = varying_.size();
      double cost = 0;
      for (mlir::Region& region : op.getRegions()) cost += of(region.front());
      if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
        cost *= static_cast<double>(ir::element_count(fold.getShape()));
      }
      const bool varies = varying_.size() > varying_before || has_varying_input(op);
      if (varies) varying_.insert(&op);
      if (auto bind = llvm::dyn_cast<ir::BindOp>(op); bind && varies) {
        data_symbols_.push_back(bind.getVariable());
      }
      const Site* site = indices_.find(&op);
      if (varies && site != nullptr && site->bytes > 0) {
        cost += of_access(op, *site);
      } else {
        cost += ir::instruction_count(&op) * (varies ? registers_ : 0.25);
      }
      total += cost;
    }
    return total;
  }

 private:
  bool depends_on_data(const IndexExpr& e) const {
    return llvm::any_of(data_symbols_, [&](unsigned symbol) { return e.depends_on(symbol); });
  }

  bool has_varying_input(mlir::Operation& op) const {
    const auto varies = [&](const IndexExpr& index) {
      const IndexExpr e = iteration_.in_loops(index);
      return e.depends_on(plan_.loop.variable) || depends_on_data(e) ||
             llvm::any_of(plan_.inner, [&](auto& loop) { return e.depends_on(loop.variable); });
    };
    const Site* site = indices_.find(&op);
    if (site != nullptr &&
        ((site->value && varies(*site->value)) || llvm::any_of(site->tests, varies))) {
      return true;
    }
    return llvm::any_of(op.getOperands(),
                        [&](mlir::Value v) { return varying_.contains(v.getDefiningOp()); });
  }

  double of_access(mlir::Operation& op, const Site& site) const {
    const double one_by_one = 2.0 * static_cast<double>(lanes_);
    const IndexExpr offset = iteration_.in_loops(*site.value);
    auto fetch = llvm::dyn_cast<ir::FetchOp>(op);
    if (depends_on_data(offset) ||
        (fetch && varying_.contains(fetch.getAddress().getDefiningOp()))) {
      return one_by_one;
    }
    Offsets offsets;
    for (const std::int64_t lane : llvm::seq(lanes_)) {
      Offsets point = middle_;
      std::int64_t rest = lane;
      for (const Loop& loop : llvm::reverse(plan_.inner)) {
        point[loop.variable] = loop.begin.constant_term() + (rest % loop.extent);
        rest /= loop.extent;
      }
      point[plan_.loop.variable] += rest;
      offsets.push_back(offset.evaluate(point));
    }
    const auto runs =
        static_cast<double>(cover(offsets, target_.register_bytes / site.bytes).size());
    if (is_contiguous(offsets)) return runs;
    if (op.getNumResults() > 0) return std::min(runs + std::max(runs, registers_), one_by_one);
    return target_.masks_are_free ? std::min(4 * runs, one_by_one) : one_by_one;
  }

  const Target& target_;
  const StageIndices& indices_;
  const Iteration& iteration_;
  const LanePlan& plan_;
  Offsets middle_;
  std::int64_t lanes_ = 1;
  double registers_ = 1;
  llvm::DenseSet<mlir::Operation*> varying_;
  /// Those that `bind` declares, where their data varies between lanes.
  llvm::SmallVector<unsigned> data_symbols_;
};

class Planner {
 public:
  Planner(const Target& target, const StageIndices& indices, mlir::Block& body, Iteration iteration)
      : target_(target), indices_(indices), body_(body), iteration_(std::move(iteration)) {
    for (const Site* site : indices.sites_in(body)) {
      if (site->value) expressions_.push_back(*site->value);
      llvm::append_range(expressions_, site->tests);
    }
  }

  LoopPlan plan(llvm::ArrayRef<Loop> loops) {
    for (const Loop& loop : loops) {
      if (loop.end - loop.begin == 1) {
        iteration_.replace(loop.variable, loop.begin);
      } else {
        add_split(loop);
      }
    }
    for (std::size_t inner = loops_.size(); inner-- > 1;) try_to_merge(inner);

    LoopPlan best{.iteration = iteration_, .outer = loops_};
    if (iteration_.width() > 1) return best;
    best.cost = scalar_cost(body_);
    for (std::size_t i = loops_.size(); i-- > 0;) {
      consider(best, i, /*with_inner=*/false);
      // Nothing beats whole registers along the innermost axis, where every access is dense.
      if (best.lanes && i + 1 == loops_.size() && is_ideal(*best.lanes)) break;
      if (i + 1 < loops_.size()) consider(best, i, /*with_inner=*/true);
    }
    if (best.lanes) unroll(*best.lanes);
    return best;
  }

 private:
  llvm::SmallVector<std::int64_t> periods_of(unsigned variable) const {
    llvm::SmallVector<std::int64_t> all;
    for (const IndexExpr& e : expressions_) {
      llvm::append_range(all, periods(iteration_.in_loops(e), variable));
    }
    return all;
  }

  Loop new_loop(const IndexExpr& begin, const IndexExpr& end, std::int64_t extent,
                ir::Interval range) {
    ir::Domain& domain = iteration_.domain();
    return {domain.add_variable(range), domain.simplify(begin), domain.simplify(end), extent};
  }

  /// Adds `loop`, as two if it is read through a reshape of two long axes.
  void add_split(const Loop& loop) {
    const ir::Interval range = iteration_.domain().range(IndexExpr::variable(loop.variable));
    for (const std::int64_t period : periods_of(loop.variable)) {
      if (period <= max_inner_lanes || period > loop.extent || !is_multiple(loop.begin, period) ||
          !is_multiple(loop.end, period)) {
        continue;
      }
      const Loop outer = new_loop(floor_div(loop.begin, period), floor_div(loop.end, period),
                                  loop.extent / period, {range.lo / period, range.hi / period});
      const Loop inner = new_loop(0, period, period, {0, period - 1});
      iteration_.replace(loop.variable, IndexExpr::variable(outer.variable) * period +
                                            IndexExpr::variable(inner.variable));
      add_split(outer);
      add_split(inner);
      return;
    }
    loops_.push_back(loop);
  }

  /// Merges `loops_[position]` into the loop around it, if every index runs on across the two.
  void try_to_merge(std::size_t position) {
    const Loop outer = loops_[position - 1];
    const Loop inner = loops_[position];
    if (!inner.is_constant() || inner.begin != 0) return;
    const IndexExpr row = IndexExpr::variable(outer.variable);
    const auto runs_on = [&](const IndexExpr& index) {
      // It is a function of row * extent + column alone.
      const IndexExpr e = iteration_.in_loops(index);
      const IndexExpr column = IndexExpr::variable(inner.variable);
      return !e.substitute(inner.variable, column - row * inner.extent).depends_on(outer.variable);
    };
    if (!llvm::all_of(expressions_, runs_on)) return;

    const ir::Interval rows = iteration_.domain().range(row);
    const Loop merged =
        new_loop(outer.begin * inner.extent, outer.end * inner.extent, outer.extent * inner.extent,
                 {rows.lo * inner.extent, ((rows.hi + 1) * inner.extent) - 1});
    const IndexExpr both = IndexExpr::variable(merged.variable);
    iteration_.replace(outer.variable, floor_div(both, inner.extent));
    iteration_.replace(inner.variable, mod(both, inner.extent));
    loops_[position - 1] = merged;
    loops_.erase(loops_.begin() + position);
  }

  /// A register's lanes, for the widest elements that matter. Stray `i64`s are indices.
  std::int64_t register_lanes() const {
    std::int64_t widest = 1;
    body_.walk([&](mlir::Operation* op) {
      if (op->getNumResults() == 0) {
        if (const Site* store = indices_.find(op)) widest = std::max(widest, store->bytes);
        if (llvm::isa<ir::BindOp>(op)) widest = std::max<std::int64_t>(widest, 4);
      } else if (const mlir::Type type = op->getResult(0).getType(); !type.isInteger(64)) {
        widest = std::max(widest, ir::element_bytes(type));
      } else {
        widest = std::max<std::int64_t>(widest, 4);
      }
    });
    return target_.register_bytes / widest;
  }

  double scalar_cost(mlir::Block& block) const {
    double cost = 0;
    for (mlir::Operation& op : block) {
      cost += ir::instruction_count(&op);
      if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
        const LoopPlan plan =
            plan_loops(target_, indices_, *fold.getBody(), iteration_, loops_of(fold));
        cost += (plan.cost * static_cast<double>(ir::element_count(fold.getShape()))) +
                (plan.lanes ? horizontal_reduction_cost : 0);
      } else {
        for (mlir::Region& arm : op.getRegions()) cost += scalar_cost(arm.front());
      }
    }
    return cost;
  }

  void consider(LoopPlan& best, std::size_t position, bool with_inner) const {
    LanePlan lanes{.loop = loops_[position], .register_lanes = register_lanes()};
    auto outer = loops_;
    if (with_inner) {
      lanes.inner.assign(loops_.begin() + position + 1, loops_.end());
      outer.truncate(position + 1);
      if (!llvm::all_of(lanes.inner, std::mem_fn(&Loop::is_constant))) return;
      if (lanes.inner_lanes() > max_inner_lanes) return;
    }
    outer.erase(outer.begin() + position);
    lanes.group = lanes.register_lanes / std::gcd(lanes.register_lanes, lanes.inner_lanes());
    // A short period must repeat exactly from one vector to the next.
    for (const std::int64_t period : periods_of(lanes.loop.variable)) {
      const std::int64_t group = std::lcm(lanes.group, std::min<std::int64_t>(period, 1024));
      if (group * lanes.inner_lanes() <= 8 * lanes.register_lanes && period <= max_inner_lanes) {
        lanes.group = group;
      }
    }

    const double vectors =
        static_cast<double>(llvm::divideCeilSigned(lanes.loop.extent, lanes.group));
    const double cost = VectorCost(target_, indices_, iteration_, lanes).of(body_) * vectors /
                        static_cast<double>(lanes.loop.extent * lanes.inner_lanes());
    // A tie goes to the inner loop, which comes first and keeps the order of memory.
    if (cost < best.cost * 0.95 || (!best.lanes && cost < best.cost)) {
      best.outer = std::move(outer);
      best.lanes = std::move(lanes);
      best.cost = cost;
    }
  }

  bool is_ideal(const LanePlan& lanes) const {
    const unsigned variable = lanes.loop.variable;
    return lanes.loop.extent >= 2 * lanes.register_lanes &&
           llvm::all_of(expressions_, [&](const IndexExpr& e) {
             return ir::finest_stride(iteration_.in_loops(e), variable) <= 2;
           });
  }

  /// Puts several registers in flight, to hide the latency of accumulators and polynomials.
  void unroll(LanePlan& lanes) const {
    double size = 0;
    bool accumulates = llvm::isa<ir::FoldOp>(body_.getParentOp());
    body_.walk([&](mlir::Operation* op) {
      size += ir::instruction_count(op);
      accumulates |= llvm::isa<ir::FoldOp>(op);
    });
    const std::int64_t registers = accumulates && size <= 16 ? 4 : size <= 100 ? 2 : 1;
    const auto allows = [&](std::int64_t group) {
      return group * lanes.inner_lanes() <= registers * lanes.register_lanes &&
             lanes.group < lanes.loop.extent &&
             llvm::all_of(
                 periods_of(lanes.loop.variable),
                 [&](std::int64_t period) {
                   return period % lanes.group != 0 || period % group == 0 || group % period == 0;
                 });
    };
    while (allows(2 * lanes.group)) lanes.group *= 2;
  }

  const Target& target_;
  const StageIndices& indices_;
  mlir::Block& body_;
  Iteration iteration_;
  llvm::SmallVector<IndexExpr> expressions_;
  llvm::SmallVector<Loop, 4> loops_;
};

}  // namespace

std::int64_t LanePlan::inner_lanes() const {
  std::int64_t lanes = 1;
  for (const Loop& each : inner) lanes *= each.extent;
  return lanes;
}

LoopPlan plan_loops(const Target& target, const StageIndices& indices, mlir::Block& body,
                    Iteration iteration, llvm::ArrayRef<Loop> loops) {
  return Planner(target, indices, body, std::move(iteration)).plan(loops);
}

llvm::SmallVector<Loop> loops_of(ir::FoldOp fold) {
  llvm::SmallVector<Loop> loops;
  for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
    loops.push_back({static_cast<unsigned>(fold.getFirst() + axis), 0, extent, extent});
  }
  return loops;
}

llvm::SmallVector<std::int64_t> periods(const IndexExpr& e, unsigned variable) {
  llvm::SmallVector<std::int64_t> result;
  if (!e.depends_on(variable)) return result;
  e.for_each_atom([&](const IndexExpr& atom) {
    if ((atom.kind() == Kind::floor_div || atom.kind() == Kind::mod) && atom.depends_on(variable)) {
      result.push_back(atom.divisor());
    }
  });
  return result;
}

}  // namespace braze::codegen::cpu
