// Groups stages into kernels, and cuts each kernel into tiles. A stage joins its users' kernel when
// a little scratch for each tile beats a pass through memory: a few rows for a pool, a row for a
// softmax, a plane for a gate.
//
//   %rows = braze.stage over [512, 112] { ... }       braze.kernel grid [32] {
//   braze.stage over [512, 56] { ... }           =>     %rows = braze.stage tile [16, 112]
//                                                           at [d0 * 16, 0] { ... }
//                                                       braze.stage tile [16, 56]
//                                                           at [d0 * 16, 0] { ... }
//                                                     }

#include <llvm/ADT/SetVector.h>

#include <deque>

#include "ir/analysis/stages.h"
#include "passes/fuse/copy_stage.h"
#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

constexpr std::size_t max_stages_in_a_kernel = 24;
/// Estimates are rough, and one kernel needs no temporary, so a close call goes to fusion.
constexpr double benefit_of_the_doubt = 1.3;

struct Kernel {
  Group group;
  Tiling tiling;

  bool only_stores_outputs() const { return group.stages.front()->op->getNumResults() == 0; }
};

std::int64_t rounded(double estimate) { return std::llround(std::min(estimate, 1e18)); }

class KernelFormer {
 public:
  KernelFormer(ir::GraphOp graph, const TilingPolicy& policy) : policy_(policy) {
    for (auto stage : graph.getOps<ir::StageOp>()) stages_.emplace_back(stage);
  }

  void run() {
    for (const StageSummary& stage : llvm::reverse(stages_)) place(stage);
    for (const Kernel& kernel : kernels_) {
      if (!kernel.group.stages.empty()) wrap(kernel);
    }
  }

 private:
  void place(const StageSummary& stage) {
    Kernel alone{.group = {.stages = {&stage}}};
    alone.tiling = policy_.choose_tile(alone.group);
    ir::StageOp op = stage.op;
    if (op.getResult() && !op->hasAttr(barrier_attribute)) {
      const llvm::StringRef obstacle = join_users(alone);
      if (obstacle.empty()) return;
      op.setReason((op.getReason().value_or("") + "; it is in memory since " + obstacle).str());
    }
    kernel_of_[op] = &kernels_.emplace_back(std::move(alone));
  }

  /// Moves the one stage of `alone` into its users' kernel, or says what prevents that.
  llvm::StringRef join_users(const Kernel& alone) {
    const StageSummary* stage = alone.group.stages.front();
    llvm::SmallSetVector<Kernel*, 4> users;
    for (mlir::Operation* load : stage->op->getUsers()) {
      users.insert(kernel_of_.lookup(load->getParentOfType<ir::StageOp>()));
    }
    if (users.empty()) return "nothing reads it";
    // Kernels that only store outputs cannot depend on each other, so they may merge too.
    if (users.size() > 1 && !llvm::all_of(users, std::mem_fn(&Kernel::only_stores_outputs))) {
      return "several kernels use it";
    }

    const Group group = merged(users.getArrayRef(), stage);
    double size = 0;
    for (const StageSummary* member : group.stages) size += member->size;
    if (group.stages.size() > max_stages_in_a_kernel || size > 2 * max_stage_size) {
      return "its users' kernel is full";
    }

    double apart = policy_.cost_as_kernel(alone.tiling);
    for (const Kernel* user : users) apart += policy_.cost_as_kernel(user->tiling);
    Tiling tiling = policy_.choose_tile(group);
    if (tiling.scratch_bytes > policy_.max_scratch_bytes) return "a tile would need too much of it";
    if (policy_.cost_as_kernel(tiling) > apart * benefit_of_the_doubt) {
      return tiling.tiles < 4 ? "too few tiles would be left for threads"
                              : "tiles would compute too much of it twice";
    }

    for (Kernel* user : users) *user = {};
    *users.front() = {group, std::move(tiling)};
    for (const StageSummary* member : group.stages) kernel_of_[member->op] = users.front();
    return "";
  }

  static Group merged(llvm::ArrayRef<Kernel*> users, const StageSummary* stage) {
    Group group{.stages = {stage}, .roots = 0};
    for (const Kernel* user : users) {
      llvm::append_range(group.stages, user->group.stages);
      group.roots += user->group.roots;
    }
    // A root comes after all that feeds it, and outputs are stored last of all.
    llvm::sort(group.stages, [](auto* a, auto* b) { return b->op->isBeforeInBlock(a->op); });
    // The largest root leads.
    const auto roots = llvm::MutableArrayRef(group.stages).take_front(group.roots);
    std::swap(roots.front(), *llvm::max_element(roots, [](auto* a, auto* b) {
                return ir::element_count(a->shape) < ir::element_count(b->shape);
              }));
    return group;
  }

  static void wrap(const Kernel& kernel) {
    const TileRegions& regions = kernel.tiling.regions;
    const StageSummary& root = *kernel.group.stages.front();
    llvm::SmallVector<std::int64_t> grid;
    ir::Coordinates renumbered(root.shape.size());
    for (const std::int64_t axis : root.order) {
      if (regions.grid[axis] == 1) continue;
      renumbered[axis] = ir::IndexExpr::variable(grid.size());
      grid.push_back(regions.grid[axis]);
    }

    mlir::OpBuilder builder(root.op);
    auto op = ir::KernelOp::create(builder, root.op->getLoc(), root.op->getResultTypes(), grid,
                                   rounded(kernel.tiling.cycles), rounded(kernel.tiling.bytes));
    root.op->replaceAllUsesWith(op);
    mlir::Block* body = builder.createBlock(&op.getRegion());
    const auto prepend = [&](ir::StageOp stage, const Box& box) {
      ir::Coordinates origin;
      llvm::SmallVector<std::int64_t> tile;
      for (const Span& span : box) {
        origin.push_back(span.origin.substitute(renumbered));
        tile.push_back(span.size);
      }
      stage.setTile(tile);
      stage.setOriginAttr(ir::IndexMapAttr::get(op.getContext(), origin));
      stage->removeAttr(barrier_attribute);
      stage->moveBefore(body, body->begin());
    };
    for (const auto& [summary, box] : llvm::zip_equal(kernel.group.stages, regions.boxes)) {
      prepend(summary->op, box);
    }
    for (const auto& [tensor, box] : kernel.tiling.copies) prepend(copy_into(op, tensor), box);
    builder.setInsertionPointToEnd(body);
    ir::YieldOp::create(builder, op.getLoc(), root.op->getResults());
  }

  const TilingPolicy& policy_;
  std::deque<StageSummary> stages_;
  std::deque<Kernel> kernels_;
  llvm::DenseMap<mlir::Operation*, Kernel*> kernel_of_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_form_kernels(const TilingPolicy& policy) {
  return make_graph_pass("braze-form-kernels", "Group stages into tiled kernels",
                         [policy](ir::GraphOp graph) { KernelFormer(graph, policy).run(); });
}

}  // namespace braze::passes
