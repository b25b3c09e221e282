// Chooses the order of each stage's loops, which is also the layout of its tensor. The order
// follows the memory of an output that the stage writes, unless it reads far more of some tensor.
// A contraction and its operands have their orders already.
//
//   %x = braze.input "x" layout [d0 + d1 * 512]
//   %e = braze.stage over [512, 64] { ... }   =>   %e = braze.stage over [512, 64] order [1, 0] {

#include "ir/analysis/accesses.h"
#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using TensorUse = ir::Accesses::TensorUse;

/// Only a reduction reads this many times what it writes.
constexpr double weight_of_writing = 16;

/// Gives each axis that moves `use` only through an index, which is data, the stride of that index.
void follow_indices(TensorUse& use, ir::StageOp stage, const ir::Accesses& accesses) {
  for (auto bind : stage.getOps<ir::BindOp>()) {
    for (const unsigned axis : llvm::seq(stage.getShape().size())) {
      const auto is_on = [&](unsigned variable) {
        return [=](const auto& stride) { return stride.second == variable; };
      };
      auto* index = llvm::find_if(use.strides, is_on(bind.getVariable()));
      if (index == use.strides.end() || llvm::any_of(use.strides, is_on(axis))) continue;
      const auto moves = [&](const ir::IndexExpr& e) { return e.depends_on(axis); };
      if (accesses.moving_with(moves).contains(bind)) index->second = axis;
    }
  }
}

/// The order is outermost first. Axes that `leader` does not move along keep their places.
llvm::SmallVector<std::int64_t> order_following(const TensorUse* leader, std::int64_t rank) {
  auto order = llvm::to_vector(llvm::seq(rank));
  if (leader == nullptr) return order;
  llvm::SmallVector<std::int64_t> moving;
  for (const auto& [stride, variable] : leader->strides) {
    if (variable < rank) moving.push_back(variable);
  }
  auto next = moving.rbegin();
  for (std::int64_t& axis : order) {
    if (llvm::is_contained(moving, axis)) axis = *next++;
  }
  return order;
}

/// Producers come first, so the layout of all that a stage reads is known by its turn.
void choose_layouts(ir::GraphOp graph) {
  const ir::Unrecorded unrecorded;
  for (auto stage : graph.getOps<ir::StageOp>()) {
    if (stage.getOrder()) continue;
    const ir::Accesses accesses(stage);
    auto uses = accesses.by_tensor(ir::domain_of(stage));
    llvm::erase_if(uses, [&](const TensorUse& use) {
      const bool has_no_layout_yet = use.tensor == stage.getResult() && !stage.getInto();
      return has_no_layout_yet || llvm::isa<ir::FetchOp>(use.first);
    });
    auto* leader = std::ranges::max_element(uses, {}, [](const TensorUse& use) {
      return use.bytes * (use.is_written ? weight_of_writing : 1);
    });
    if (!uses.empty()) follow_indices(*leader, stage, accesses);
    stage.setOrder(order_following(uses.empty() ? nullptr : leader, std::ssize(stage.getShape())));
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_choose_layouts() {
  return make_graph_pass("braze-choose-layouts", "Order each stage's loops and tensor",
                         choose_layouts);
}

}  // namespace braze::passes
