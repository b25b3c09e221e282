#include "codegen/cpu/lane_cost.h"

#include <llvm/ADT/DenseSet.h>

#include "codegen/cpu/borders.h"
#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/near_gather.h"
#include "codegen/cpu/periods.h"
#include "codegen/cpu/runs.h"
#include "ir/analysis/stages.h"
#include "passes/cost_model.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// A hoisted instruction is shared among at most this many vectors, since it also takes a register.
constexpr std::int64_t most_sharing_vectors = 4;
/// More loads than this read many different rows, whose shuffles would be slow to compile.
constexpr std::int64_t most_readers = 24;
/// A lane whose address is data takes as long as this many instructions.
constexpr double instructions_per_lone_lane = 4;
/// Rows of odd length lie differently in each register of a vector, and a broadcast needs a pattern
/// or a copy for each. After the first few broadcasts those no longer stay in registers.
constexpr std::int64_t resident_broadcasts = 2;
constexpr double instructions_per_reload = 2;

class VectorCost {
 public:
  VectorCost(const Target& target, const ir::Accesses& accesses, const Iteration& iteration,
             const LanePlan& plan)
      : target_(target), accesses_(accesses), iteration_(iteration), plan_(plan) {
    for (const unsigned symbol : llvm::seq(iteration.domain().variable_count())) {
      const ir::Interval range = iteration.domain().range(IndexExpr::variable(symbol));
      const std::int64_t step = symbol == plan.loop.variable ? plan.group : 1;
      middle_.push_back(range.lo.example() + ((range.size().example() - 1) / 2 / step * step));
    }
    llvm::SmallVector<Loop, 3> loops = {plan.loop};
    llvm::append_range(loops, plan.inner);
    varying_ = moving_with(loops);
    planar_ = moving_with(llvm::ArrayRef(plan.inner).take_front(plan.planar));
    lanes_ = std::min(plan.group, plan.loop.extent) * plan.inner_lanes();
    registers_ = static_cast<double>(plan.registers());
    hoisted_cost_ =
        1 / static_cast<double>(std::min<std::int64_t>(
                llvm::divideCeilSigned(plan.loop.extent, plan.group), most_sharing_vectors));
  }

  Instructions of(mlir::Block& block) {
    Instructions total;
    for (mlir::Operation& op : block) {
      auto fold = llvm::dyn_cast<ir::FoldOp>(op);
      for (mlir::Region& region : op.getRegions()) {
        const Instructions inside = of(region.front());
        const auto terms = static_cast<double>(fold ? nominal_terms(fold) : 1);
        total.run += inside.run * terms;
        total.written += inside.written * (fold && !is_long(fold) ? terms : 1);
      }
      const bool varies = varying_.contains(&op);
      if (auto bind = llvm::dyn_cast<ir::BindOp>(op); bind && varies) {
        data_symbols_.push_back(bind.getVariable());
      }
      const Site* site = accesses_.find(&op);
      double cost = varies && site != nullptr && site->bytes > 0
                        ? of_access(op, *site)
                        : ir::instruction_count(&op) * (varies ? registers_ : hoisted_cost_);
      if (varies && site != nullptr && is_drifting_broadcast(*site) &&
          ++broadcasts_ > resident_broadcasts)
        cost += instructions_per_reload * registers_;
      // LLVM computes once what is the same in the registers of all planes.
      if (varies && !planar_.contains(&op)) cost /= static_cast<double>(plan_.planes());
      total.run += cost * share_of_runs(op);
      total.written += cost;
    }
    return total;
  }

 private:
  /// The share of the terms of a long fold around `op` that run it. One that is the same for all
  /// of them is hoisted.
  double share_of_runs(mlir::Operation& op) {
    auto fold = op.getParentOfType<ir::FoldOp>();
    while (fold && !is_long(fold)) fold = fold->getParentOfType<ir::FoldOp>();
    if (!fold) return 1;
    const auto [entry, is_new] = moving_with_fold_.try_emplace(fold);
    if (is_new) {
      entry->second = accesses_.moving_with([&](const IndexExpr& e) {
        return llvm::any_of(ir::variables_of(fold), [&](unsigned v) { return e.depends_on(v); });
      });
    }
    return entry->second.contains(&op) ? 1 : 1 / static_cast<double>(nominal_terms(fold));
  }

  bool depends_on_data(const IndexExpr& e) const {
    return llvm::any_of(data_symbols_, [&](unsigned symbol) { return e.depends_on(symbol); });
  }

  /// The window of a short row, if data picks each lane of `offset` from the same one.
  std::optional<Window> window_of(const IndexExpr& offset) const {
    IndexExpr row = offset;
    for (const unsigned symbol : data_symbols_) row = row.substitute(symbol, 0);
    if (!plan_.inner.empty() || row.depends_on(plan_.loop.variable)) return std::nullopt;
    return window_for_row(target_, iteration_.domain().range(offset - row).size(), lanes_);
  }

  /// Whether outer loops move a border among the lanes of an inner loop. Those are never split at
  /// it, so they have no fixed pattern.
  bool has_moving_border_inside(const IndexExpr& offset) const {
    const auto is_in_vector = [&](unsigned variable) {
      return variable == plan_.loop.variable ||
             llvm::is_contained(llvm::map_range(plan_.inner, std::mem_fn(&Loop::variable)),
                                variable);
    };
    bool found = false;
    offset.for_each_atom([&](const IndexExpr& atom) {
      using enum IndexExpr::Kind;
      if (atom.kind() != min && atom.kind() != max && atom.kind() != abs) return;
      const auto moves = [&](const Loop& loop) { return atom.depends_on(loop.variable); };
      found |= llvm::any_of(plan_.inner, moves) && !all_variables(atom, is_in_vector);
    });
    return found;
  }

  /// Whether each vector starts at another place in a period, which is too short for a loop.
  bool has_drifting_period(const IndexExpr& offset) const {
    bool found = false;
    offset.for_each_atom([&](const IndexExpr& atom) {
      if ((atom.kind() != IndexExpr::Kind::mod && atom.kind() != IndexExpr::Kind::floor_div) ||
          atom.lhs().coefficient(IndexExpr::variable(plan_.loop.variable)).is(0))
        return;
      const std::int64_t period = nominal(atom.divisor());
      const bool wraps_at_fixed_borders =
          plan_.loop.is_constant() && period >= min_wrap_period &&
          plan_.loop.extent <= max_wraps * period &&
          all_variables(atom, [&](unsigned variable) { return variable == plan_.loop.variable; });
      found |= !wraps_at_fixed_borders && period < least_period_for_a_loop(plan_) &&
               plan_.group % period != 0 && period % plan_.group != 0;
    });
    return found && plan_.loop.extent > plan_.group;
  }

  /// Whether `site` repeats along or across short rows that take many registers to come round.
  bool is_drifting_broadcast(const Site& site) const {
    if (site.bytes == 0 || plan_.planar > 0 || plan_.registers() <= passes::registers_in_flight)
      return false;
    const IndexExpr offset = iteration_.in_loops(*site.value);
    const auto moves = [&](const Loop& loop) { return offset.depends_on(loop.variable); };
    return !plan_.inner.empty() && moves(plan_.loop) != llvm::any_of(plan_.inner, moves);
  }

  llvm::DenseSet<mlir::Operation*> moving_with(llvm::ArrayRef<Loop> loops) const {
    if (loops.empty()) return llvm::DenseSet<mlir::Operation*>();
    return accesses_.moving_with([&](const IndexExpr& index) {
      const IndexExpr e = iteration_.in_loops(index);
      return llvm::any_of(loops, [&](const Loop& loop) { return e.depends_on(loop.variable); });
    });
  }

  /// How many loads of one vector, with `op` among them, may take their lanes from the same rows.
  std::int64_t readers_of(mlir::Operation& op, const Site& site) const {
    std::int64_t readers = llvm::count_if(*op.getBlock(), [&](mlir::Operation& other) {
      const Site* sibling = accesses_.find(&other);
      return sibling != nullptr && sibling->tensor == site.tensor;
    });
    if (auto fold = llvm::dyn_cast<ir::FoldOp>(op.getParentOp()); fold && !is_long(fold))
      readers *= nominal_terms(fold);
    if (planar_.contains(&op)) readers *= plan_.planes();
    return readers <= most_readers ? readers : 1;
  }

  double of_access(mlir::Operation& op, const Site& site) const {
    const double one_by_one = instructions_per_lone_lane * static_cast<double>(lanes_);
    const IndexExpr offset = nominal(iteration_.in_loops(*site.value));
    if (const auto row = window_of(offset); row && op.getNumResults() > 0 && site.bytes <= 4)
      return 2 * static_cast<double>(row->registers * llvm::divideCeilSigned(lanes_, row->lanes));
    auto fetch = llvm::dyn_cast<ir::FetchOp>(op);
    if (depends_on_data(offset) || has_moving_border_inside(offset) ||
        has_drifting_period(offset) ||
        (fetch && varying_.contains(fetch.getAddress().getDefiningOp()))) {
      return one_by_one;
    }
    if (!offset.depends_on(plan_.loop.variable)) return hoisted_cost_ * registers_;

    const std::int64_t steps = lanes_ / plan_.inner_lanes();
    Offsets offsets;
    Offsets point = middle_;
    for (const std::int64_t lane : llvm::seq(lanes_)) {
      std::int64_t rest = lane;
      const auto take = [&](llvm::ArrayRef<Loop> loops) {
        for (const Loop& loop : llvm::reverse(loops)) {
          point[loop.variable] = loop.begin.constant_term().example() + (rest % loop.extent);
          rest /= loop.extent;
        }
      };
      take(llvm::ArrayRef(plan_.inner).drop_front(plan_.planar));
      point[plan_.loop.variable] = middle_[plan_.loop.variable] + (rest % steps);
      rest /= steps;
      take(llvm::ArrayRef(plan_.inner).take_front(plan_.planar));
      offsets.push_back(offset.example_at(point));
    }
    return op.getNumResults() > 0 ? cost_of_load(target_, offsets, site.bytes, readers_of(op, site))
                                  : cost_of_store(target_, offsets, site.bytes);
  }

  const Target& target_;
  const ir::Accesses& accesses_;
  const Iteration& iteration_;
  const LanePlan& plan_;
  Offsets middle_;
  std::int64_t lanes_ = 1;
  double registers_ = 1;
  std::int64_t broadcasts_ = 0;
  /// The cost of an instruction that is the same for every vector, and so runs before their loop.
  double hoisted_cost_ = 1;
  llvm::DenseSet<mlir::Operation*> varying_;
  llvm::DenseSet<mlir::Operation*> planar_;
  llvm::DenseMap<mlir::Operation*, llvm::DenseSet<mlir::Operation*>> moving_with_fold_;
  /// The variables that a `bind` declares from data which varies between lanes.
  llvm::SmallVector<unsigned> data_symbols_;
};

}  // namespace

Instructions cost_of_vector(const Target& target, const ir::Accesses& accesses,
                            const Iteration& iteration, const LanePlan& plan, mlir::Block& body) {
  return VectorCost(target, accesses, iteration, plan).of(body);
}

}  // namespace braze::codegen::cpu
