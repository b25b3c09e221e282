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
//
// A stage that later kernels use too can join the first of its users, if the tiles there compute
// each of its elements exactly once. That kernel then has one more result.

#include <llvm/ADT/SetVector.h>

#include <deque>

#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"
#include "passes/fuse/copy_stage.h"
#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// The time to search for a tile grows with the square of this.
constexpr std::size_t max_stages_in_a_kernel = 24;
/// This many let a product's result feed another, as attention's scores do. With more, a tile's
/// weights push each other out of the cache. Filters of single channels have too few to count.
constexpr std::int64_t max_products_in_a_kernel = 2;
/// The tensors between two products are wide if they have this many times the bytes of the result.
constexpr double wide_growth = 1.5;
/// A stage joins its users at up to this many times the cost of staying apart, if that saves a
/// temporary tensor. Estimates are rough, and the memory is saved for certain.
constexpr double benefit_of_the_doubt = 1.3;
/// Estimates are stored as 64-bit integers.
constexpr double largest_estimate = 1e18;

struct Kernel {
  Group group;
  Tiling tiling;
  /// The kernel runs where this stage of it stood: the last in the graph.
  const StageSummary* last = nullptr;

  /// Whether later kernels read what its first stage writes.
  bool has_tensor_root() const {
    const ir::StageOp root = group.stages.front()->op;
    return root->getNumResults() > 0 || ir::put_of(root);
  }
  bool has_results() const { return has_tensor_root() || !group.kept.empty(); }
};

std::int64_t rounded(double estimate) { return std::llround(std::min(estimate, largest_estimate)); }

double bytes_of(mlir::Value tensor) {
  return ir::element_count(tensor).estimate() *
         static_cast<double>(ir::element_bytes(tensor.getType()));
}

/// Takes the place of `benefit_of_the_doubt` in a kernel with contractions. Their time is well
/// known, so only saving a large temporary is worth much: the scores of a long attention must not
/// exist whole.
double worth_beside_contractions(mlir::Value temporary) {
  constexpr double least = 1.05;
  constexpr double most = 3;
  constexpr double bytes_worth_the_time_again = 128 << 20;
  return std::min(least + (bytes_of(temporary) / bytes_worth_the_time_again), most);
}

bool is_product(const StageSummary* stage) {
  return stage->contraction && !stage->contraction->a_has_lanes();
}

/// Whether the tensor of `stage`, which is more than expanded weights, is shared by rows of a
/// contraction that another stage computes.
bool is_shared_operand(const StageSummary& stage) {
  const bool reads_arguments = llvm::any_of(stage.uses, [](const TensorUse& use) {
    return !use.is_written && !use.tensor.getDefiningOp<ir::ConstantOp>();
  });
  return reads_arguments && llvm::any_of(stage.op->getUsers(), [](mlir::Operation* load) {
           const auto contraction = ir::Contraction::of(load->getParentOfType<ir::StageOp>());
           return contraction && contraction->b == load &&
                  ir::LoadOp(contraction->a).getSource().getDefiningOp<ir::StageOp>();
         });
}

bool has_its_layout(mlir::Operation* op) {
  auto stage = llvm::dyn_cast<ir::StageOp>(op);
  return !stage || stage.getOrder();
}

class KernelFormer {
 public:
  KernelFormer(ir::GraphOp graph, const TilingPolicy& policy) : policy_(policy), search_(policy) {
    const ir::Unrecorded unrecorded;
    stages_.reserve(llvm::range_size(graph.getOps<ir::StageOp>()));
    for (auto stage : graph.getOps<ir::StageOp>())
      summary_of_[stage] = &stages_.emplace_back(stage);
  }

  void run() {
    {
      // Any grouping and any tile give the same results, so choosing them makes no conditions.
      const ir::Unrecorded unrecorded;
      for (const StageSummary& stage : llvm::reverse(stages_)) place(stage);
      for (Kernel& kernel : kernels_) {
        if (kernel_of_.at(kernel.last->op) == &kernel)
          kernel.tiling = with_opaque_sizes(kernel.group, kernel.tiling, policy_);
      }
    }
    // Users are wrapped first, since their tilings name the tensors of stages.
    for (const StageSummary& stage : llvm::reverse(stages_)) {
      const Kernel& kernel = *kernel_of_.at(stage.op);
      if (kernel.last == &stage) wrap(kernel);
    }
  }

 private:
  void place(const StageSummary& stage) {
    Kernel alone{.group = {.stages = {&stage}}, .last = &stage};
    alone.tiling = search_.choose(alone.group);
    ir::StageOp op = stage.op;
    if (op.getResult() && !op->hasAttr(barrier_attribute)) {
      const llvm::StringRef obstacle = join_users(alone);
      if (obstacle.empty()) return;
      op.setReason((op.getReason().value_or("") + "; it is in memory since " + obstacle).str());
    }
    kernel_of_[op] = &kernels_.emplace_back(std::move(alone));
  }

  /// Moves the one stage of `alone` into a kernel that uses it, or says what prevents that.
  llvm::StringRef join_users(const Kernel& alone) {
    ir::StageOp op = alone.last->op;
    llvm::SmallSetVector<Kernel*, 4> distinct;
    for (mlir::Operation* load : op->getUsers())
      distinct.insert(kernel_of_.lookup(load->getParentOfType<ir::StageOp>()));
    if (distinct.empty()) return "nothing reads it";
    auto users = distinct.takeVector();
    llvm::sort(users, [](const Kernel* a, const Kernel* b) { return a->last < b->last; });

    // A kernel without results can wait for a later one, and merge with it.
    if (!users.back()->has_tensor_root() || users.size() == 1) {
      if (llvm::none_of(llvm::drop_end(users), std::mem_fn(&Kernel::has_results))) {
        const llvm::StringRef obstacle = join(alone, users, /*is_kept=*/op.getInto() != nullptr);
        if (obstacle.empty() || users.size() == 1) return obstacle;
      }
    }
    return join(alone, users.front(), /*is_kept=*/true).empty() ? "" : "several kernels use it";
  }

  /// Makes one kernel of `alone` and `users`, which are in order, unless there is an obstacle.
  llvm::StringRef join(const Kernel& alone, llvm::ArrayRef<Kernel*> users, bool is_kept) {
    Group group = merged(users, alone.last);
    group.copies_kept_out = !policy_.rereads_are_cached;
    if (is_kept) group.kept.push_back(alone.last->op->getResult(0));
    double size = 0;
    for (const StageSummary* member : group.stages) size += member->size;
    const auto contractions =
        llvm::count_if(group.stages, [](auto* member) { return member->contraction.has_value(); });
    if (group.stages.size() > max_stages_in_a_kernel || size > max_kernel_size ||
        llvm::count_if(group.stages, is_product) +
                (is_product(alone.last) && narrows_again(*alone.last)) >
            max_products_in_a_kernel) {
      return "its users' kernel is full";
    }

    double allowed = policy_.cost_as_kernel(alone.tiling);
    for (const Kernel* user : users) allowed += policy_.cost_as_kernel(user->tiling);
    const mlir::Value tensor = alone.last->op->getResult(0);
    const bool is_rough = contractions == 0 || !policy_.knows_contractions;
    if (!is_kept) allowed *= is_rough ? benefit_of_the_doubt : worth_beside_contractions(tensor);
    if (policy_.knows_contractions && crowds_out_an_operand(*alone.last, group))
      return "a tile would need too much of its operands";
    Tiling tiling = search_.choose(group);
    if (!tiling.regions.is_valid) return "tiles would write parts of it twice";
    const double usual = policy_.max_scratch_bytes;
    if (tiling.scratch_bytes > (policy_.scratch_can_grow ? scratch_limit(group, usual) : usual))
      return "a tile would need too much of it";
    // Panels that are packed for each tile would leave no room for the producers of its rows.
    if (is_shared_operand(*alone.last) &&
        tiling.scratch_bytes - users.back()->tiling.scratch_bytes > most_bytes_of_panels())
      return "a tile would need too much of it";
    if (policy_.cost_as_kernel(tiling) > allowed) {
      return tiling.cost < allowed ? "too few tiles would be left for threads"
                                   : "tiles would compute too much of it twice";
    }

    for (const StageSummary* member : group.stages) kernel_of_[member->op] = users.back();
    users.back()->group = std::move(group);
    users.back()->tiling = std::move(tiling);
    return "";
  }

  /// Whether `stage` is a contraction, of whose panels even the smallest tile of `group` needs more
  /// than scratch may hold. They would then go through memory, in place of its smaller result.
  bool crowds_out_an_operand(const StageSummary& stage, const Group& group) const {
    if (!stage.contraction) return false;
    const mlir::Value panels = ir::LoadOp(stage.contraction->b).getSource();
    if (!panels.getDefiningOp<ir::StageOp>() ||
        bytes_of(panels) < wide_growth * bytes_of(stage.op->getResult(0)))
      return false;
    ir::Extents tile(group.stages.front()->shape);
    for (const auto [axis, size] : llvm::enumerate(tile)) {
      if (can_cut(group, axis)) size = 1;
    }
    return needed_bytes(panels, group, infer_regions(group, tile)) > most_bytes_of_panels();
  }

  double most_bytes_of_panels() const { return policy_.max_scratch_bytes / 4; }

  /// Whether `product` narrows what an earlier one has widened. A kernel should have both of those
  /// or neither, so that the narrow tensor goes through memory and not the wide one.
  bool narrows_again(const StageSummary& product) const {
    const double least = wide_growth * bytes_of(product.op->getResult(0));
    for (mlir::Value tensor = ir::LoadOp(product.contraction->a).getSource();
         bytes_of(tensor) >= least;) {
      const StageSummary* stage = summary_of_.lookup(tensor.getDefiningOp());
      if (stage == nullptr) return false;
      if (is_product(stage)) return true;
      const TensorUse* source = nullptr;
      for (const TensorUse& use : stage->uses) {
        if (llvm::isa<ir::LoadOp>(use.first) && (source == nullptr || use.bytes > source->bytes))
          source = &use;
      }
      if (source == nullptr) return false;
      tensor = source->tensor;
    }
    return false;
  }

  static Group merged(llvm::ArrayRef<Kernel*> users, const StageSummary* stage) {
    Group group;
    llvm::SmallVector<const StageSummary*> producers = {stage};
    for (const Kernel* user : users) {
      const llvm::ArrayRef stages = user->group.stages;
      llvm::append_range(group.stages, stages.take_front(user->group.roots));
      llvm::append_range(producers, stages.drop_front(user->group.roots));
      llvm::append_range(group.kept, user->group.kept);
    }
    group.roots = group.stages.size();
    // The summaries lie in the order of the graph.
    llvm::sort(group.stages, std::greater());
    llvm::sort(producers, std::greater());
    // The largest root leads.
    std::swap(group.stages.front(), *llvm::max_element(group.stages, [](auto* a, auto* b) {
                return ir::element_count(a->shape) < ir::element_count(b->shape);
              }));
    llvm::append_range(group.stages, producers);
    return group;
  }

  static void wrap(const Kernel& kernel) {
    // This time, what the regions rely on is recorded.
    TileRegions regions = infer_regions(kernel.group, kernel.tiling.tile);
    if (!regions.is_valid) {
      // The tiles cover a result exactly only at sizes like these, which must then be a condition.
      const ir::Literally literally;
      regions = infer_regions(kernel.group, kernel.tiling.tile);
    }
    llvm::SmallVector<std::pair<TileCopy, Box>, 0> copies;
    for (const TileCopy& copy : kernel.tiling.copies) {
      copies.emplace_back(
          copy, needed_box(copy.tensor, kernel.group, regions.boxes, ir::Domain(regions.grid)));
    }
    const StageSummary& root = *kernel.group.stages.front();
    ir::Extents grid;
    ir::Coordinates renumbered(root.shape.size());
    for (const std::int64_t axis : root.order) {
      if (regions.grid[axis].is(1)) continue;
      renumbered[axis] = ir::IndexExpr::variable(grid.size());
      grid.push_back(regions.grid[axis]);
    }

    llvm::SmallVector<mlir::Value> results(root.op->getResults());
    llvm::append_range(results, kernel.group.kept);
    mlir::OpBuilder builder(kernel.last->op);
    auto op =
        ir::KernelOp::create(builder, root.op->getLoc(), mlir::ValueRange(results).getTypes(), grid,
                             rounded(kernel.tiling.cycles), rounded(kernel.tiling.bytes));
    mlir::Block* body = builder.createBlock(&op.getRegion());
    const auto prepend = [&](ir::StageOp stage, const Box& box) {
      ir::Coordinates origin;
      ir::Extents tile;
      for (const Span& span : box) {
        origin.push_back(span.origin.substitute(renumbered));
        tile.push_back(span.size);
      }
      stage.setTileAttr(ir::SizesAttr::get(op.getContext(), tile));
      stage.setOriginAttr(ir::IndexMapAttr::get(op.getContext(), origin));
      stage->removeAttr(barrier_attribute);
      stage->moveBefore(body, body->begin());
    };
    for (const auto& [summary, box] : llvm::zip_equal(kernel.group.stages, regions.boxes)) {
      prepend(summary->op, box);
    }
    for (const auto& [copy, box] : copies) prepend(copy_into(op, copy), box);

    for (auto [inside, outside] : llvm::zip_equal(results, op.getResults())) {
      inside.replaceUsesWithIf(
          outside, [&](mlir::OpOperand& use) { return !op->isAncestor(use.getOwner()); });
    }
    if (kernel.group.copies_kept_out) {
      for (mlir::Value& tensor : llvm::drop_begin(results, root.op->getNumResults()))
        tensor = copy_out(tensor.getDefiningOp<ir::StageOp>()).getResult();
    }
    builder.setInsertionPointToEnd(body);
    ir::YieldOp::create(builder, op.getLoc(), results);
  }

  const TilingPolicy& policy_;
  TileSearch search_;
  std::vector<StageSummary> stages_;
  llvm::DenseMap<mlir::Operation*, const StageSummary*> summary_of_;
  std::deque<Kernel> kernels_;
  llvm::DenseMap<mlir::Operation*, Kernel*> kernel_of_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_form_kernels(const TilingPolicy& policy) {
  return make_graph_pass(
      "braze-form-kernels", "Group stages into tiled kernels",
      [policy](ir::GraphOp graph) { KernelFormer(graph, policy).run(); }, has_its_layout);
}

}  // namespace braze::passes
