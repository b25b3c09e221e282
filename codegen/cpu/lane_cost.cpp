#include "codegen/cpu/lane_cost.h"

#include <llvm/ADT/DenseSet.h>

#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/memory_access.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// A hoisted instruction is shared among at most this many vectors, since it also takes a register.
constexpr std::int64_t most_sharing_vectors = 4;
/// A lane that is accessed by itself takes an instruction for memory, and one to insert or extract.
constexpr double instructions_per_lone_lane = 2;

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
    lanes_ = std::min(plan.group, plan.loop.extent) * plan.inner_lanes();
    registers_ = static_cast<double>(llvm::divideCeilSigned(lanes_, plan.register_lanes));
    hoisted_cost_ =
        1 / static_cast<double>(std::min<std::int64_t>(
                llvm::divideCeilSigned(plan.loop.extent, plan.group), most_sharing_vectors));
  }

  double of(mlir::Block& block) {
    double total = 0;
    for (mlir::Operation& op : block) {
      const std::size_t varying_before = varying_.size();
      double cost = 0;
      for (mlir::Region& region : op.getRegions()) cost += of(region.front());
      if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
        cost *= static_cast<double>(nominal_terms(fold));
      }
      const bool varies = varying_.size() > varying_before || has_varying_input(op);
      if (varies) varying_.insert(&op);
      if (auto bind = llvm::dyn_cast<ir::BindOp>(op); bind && varies) {
        data_symbols_.push_back(bind.getVariable());
      }
      const Site* site = accesses_.find(&op);
      if (varies && site != nullptr && site->bytes > 0) {
        cost += of_access(op, *site);
      } else {
        cost += ir::instruction_count(&op) * (varies ? registers_ : hoisted_cost_);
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
    const Site* site = accesses_.find(&op);
    if (site != nullptr &&
        ((site->value && varies(*site->value)) || llvm::any_of(site->tests, varies))) {
      return true;
    }
    return llvm::any_of(op.getOperands(),
                        [&](mlir::Value v) { return varying_.contains(v.getDefiningOp()); });
  }

  double of_access(mlir::Operation& op, const Site& site) const {
    const double one_by_one = instructions_per_lone_lane * static_cast<double>(lanes_);
    const IndexExpr offset = nominal(iteration_.in_loops(*site.value));
    auto fetch = llvm::dyn_cast<ir::FetchOp>(op);
    if (depends_on_data(offset) ||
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
    return op.getNumResults() > 0 ? cost_of_load(target_, offsets, site.bytes)
                                  : cost_of_store(target_, offsets, site.bytes);
  }

  const Target& target_;
  const ir::Accesses& accesses_;
  const Iteration& iteration_;
  const LanePlan& plan_;
  Offsets middle_;
  std::int64_t lanes_ = 1;
  double registers_ = 1;
  /// Of an instruction that is the same for every vector, and so runs before their loop.
  double hoisted_cost_ = 1;
  llvm::DenseSet<mlir::Operation*> varying_;
  /// Those that `bind` declares, where their data varies between lanes.
  llvm::SmallVector<unsigned> data_symbols_;
};

}  // namespace

double cost_of_vector(const Target& target, const ir::Accesses& accesses,
                      const Iteration& iteration, const LanePlan& plan, mlir::Block& body) {
  return VectorCost(target, accesses, iteration, plan).of(body);
}

}  // namespace braze::codegen::cpu
