#include "codegen/cpu/fold_plan.h"

#include "codegen/cpu/transpose.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"
#include "ir/index/conditions.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

constexpr std::int64_t longest_unrolled = 8;
/// The lanes of a fold that finds a position are slow to join, so it is unrolled further.
constexpr std::int64_t longest_unrolled_search = 12;
/// Any load may take a branch or go a lane at a time. LLVM's time grows with the square of those.
constexpr std::int64_t most_unrolled_loads = 192;
/// The most instructions of a fold whose neighbours run in the same step of their loop.
constexpr double max_size_to_share_a_step = 16;
/// A square root, a logarithm or the like takes at least this many instructions.
constexpr double least_costly_size = 8;

// A fold goes by rows only past all three of these. Strips of columns are faster while the hardware
// prefetcher can follow each of their rows, while the first strip brings in the whole tile, and
// while a core's cache holds the whole tensor.
constexpr std::int64_t least_rows = 32;
constexpr std::int64_t least_bytes_in_a_tile = 128 << 10;
constexpr std::int64_t least_bytes_in_all = 1 << 20;

/// Whether some access in `fold` is dense along it, and passes `test`. One in a small part of a
/// concatenation does not count.
bool has_dense_access(ir::FoldOp fold, const ir::Accesses& accesses,
                      llvm::function_ref<bool(const IndexExpr& offset)> test) {
  const double least_runs = ir::runs_per_position(&fold.getBody()->front()) / 8;
  const auto visit = [&](mlir::Operation* op) {
    const Site* site = accesses.find(op);
    if (site == nullptr || site->bytes == 0 || ir::runs_per_position(op) < least_runs)
      return mlir::WalkResult::advance();
    const IndexExpr offset = nominal(*site->value);
    const auto is_dense = [&](unsigned along) { return ir::finest_stride(offset, along) == 1; };
    return llvm::any_of(ir::variables_of(fold), is_dense) && test(offset)
               ? mlir::WalkResult::interrupt()
               : mlir::WalkResult::advance();
  };
  return fold.getBody()->walk(visit).wasInterrupted();
}

/// Whether a fold in `block` must have the lanes, to keep the order of its terms.
bool needs_lanes_inside(mlir::Block& block) {
  const auto visit = [](ir::FoldOp fold) {
    return ir::ways_of(fold) > 1 ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return block.walk(visit).wasInterrupted();
}

/// Whether `fold` uses an index that its stage declares, and so cannot run ahead of the stage's
/// body.
bool uses_bound_index(ir::FoldOp fold, const ir::Accesses& accesses) {
  const auto binds = fold->getParentOfType<ir::StageOp>().getOps<ir::BindOp>();
  if (binds.empty()) return false;
  const auto is_bound = [&](const IndexExpr& e) {
    return llvm::any_of(binds, [&](ir::BindOp bind) { return e.depends_on(bind.getVariable()); });
  };
  return accesses.moving_with(is_bound).contains(fold);
}

/// How to vectorise the rest of a stage whose folds take the lanes. If the folds are short, joining
/// their lanes and running the rest of the body is a good part of the work.
Vectorize beside_folds(ir::StageOp stage, llvm::ArrayRef<ir::FoldOp> folds,
                       const ir::Accesses& accesses) {
  const bool has_costly_rest = llvm::any_of(*stage.getBody(), [](mlir::Operation& op) {
    return ir::instruction_count(&op) >= least_costly_size;
  });
  const std::int64_t most_terms = has_costly_rest ? 512 : 128;
  const auto suits = [&](ir::FoldOp fold) {
    return fold->getParentOp() == stage && is_long(fold) && nominal_terms(fold) <= most_terms &&
           ir::ways_of(fold) != 1 && fold.getNumResults() == 1 &&
           ir::element_bytes(fold.getType(0)) >= 4 && !uses_bound_index(fold, accesses);
  };
  return llvm::all_of(folds, suits) ? Vectorize::after_folds : Vectorize::never;
}

/// Whether neighbouring positions share terms, as those of a window do.
bool slides(ir::FoldOp fold, const IndexExpr& offset) {
  auto stage = fold->getParentOfType<ir::StageOp>();
  const double step = ir::finest_stride(offset, fold.getFirst());
  return llvm::any_of(llvm::seq<unsigned>(stage.getShape().size()), [&](unsigned axis) {
    const double stride = ir::finest_stride(offset, axis);
    return stride >= step && stride < step * fold.getShape().front().estimate();
  });
}

/// The bytes that `block`, in `fold`, loads from rows of memory that lie along the stage's lanes.
std::int64_t bytes_along_rows(mlir::Block& block, ir::FoldOp fold, const ir::Accesses& accesses,
                              const LoopPlan& plan) {
  std::int64_t bytes = 0;
  for (mlir::Operation& op : block) {
    // Parts that lie side by side each take a run of the row.
    if (auto choice = llvm::dyn_cast<ir::SwitchOp>(op);
        choice && plan.iteration.in_loops(choice.getSelector().front())
                      .coefficient(IndexExpr::variable(plan.lanes->loop.variable))
                      .is(1)) {
      std::int64_t most = 0;
      for (mlir::Region& arm : op.getRegions())
        most = std::max(most, bytes_along_rows(arm.front(), fold, accesses, plan));
      bytes += most;
    }
    const Site* site = accesses.find(&op);
    auto load = llvm::dyn_cast<ir::LoadOp>(op);
    if (site == nullptr || site->bytes == 0 || (load && ir::is_scratch(load.getSource()))) continue;
    const IndexExpr offset = plan.iteration.in_loops(*site->value);
    if (ir::finest_stride(offset, plan.lanes->loop.variable) == 1 &&
        llvm::any_of(ir::variables_of(fold), [&](unsigned v) { return offset.depends_on(v); }) &&
        !slides(fold, *site->value)) {
      bytes += site->bytes;
    }
  }
  return bytes;
}

}  // namespace

std::int64_t nominal_terms(ir::FoldOp fold) { return nominal(ir::element_count(fold.getShape())); }

bool is_long(ir::FoldOp fold) {
  const bool is_plain_search =
      ir::finds_position(fold.getCombiner()) && fold.getOps<ir::FoldOp>().empty();
  const std::int64_t terms = nominal_terms(fold);
  if (terms > (is_plain_search ? longest_unrolled_search : longest_unrolled)) return true;
  std::int64_t loads = 0;
  fold.walk([&](ir::LoadOp) { ++loads; });
  return terms > 1 && terms * loads > most_unrolled_loads;
}

Vectorize lanes_for(const Target& target, ir::StageOp stage) {
  llvm::SmallVector<ir::FoldOp> folds;
  stage.walk([&](ir::FoldOp fold) { folds.push_back(fold); });
  const bool must_be_inside = needs_lanes_inside(*stage.getBody());
  if (!must_be_inside && llvm::none_of(folds, is_long)) return Vectorize::if_cheaper;
  const ir::Unrecorded unrecorded;
  const ir::Accesses accesses(stage);
  const Vectorize inside = beside_folds(stage, folds, accesses);
  if (must_be_inside) return inside;

  // A sum that takes its terms in order has no use for lanes.
  llvm::erase_if(folds, [](ir::FoldOp fold) { return ir::ways_of(fold).has_value(); });

  // If a fold's rows are far apart along every axis of the stage, no plan can use the stage's lanes
  // well, so none is made.
  const auto is_far = [&](const IndexExpr& offset) {
    return llvm::all_of(llvm::seq<unsigned>(stage.getShape().size()), [&](unsigned axis) {
      return stage.getShape()[axis].is(1) || (ir::finest_stride(offset, axis) > longest_unrolled &&
                                              ir::periods(offset, axis).empty());
    });
  };
  if (llvm::any_of(folds, [&](auto fold) { return has_dense_access(fold, accesses, is_far); }))
    return inside;

  llvm::SmallVector<Loop> loops;
  for (const std::int64_t axis : stage.getOrderAttr().asArrayRef()) {
    loops.push_back(Loop::whole(axis, stage.getShape()[axis]));
  }
  const LoopPlan plan = plan_nest(target, accesses, *stage.getBody(),
                                  Iteration(ir::domain_of(stage)), loops, Vectorize::if_cheaper);
  const auto is_scattered = [&](const IndexExpr& offset) {
    return ir::finest_stride(plan.iteration.in_loops(offset), plan.lanes->loop.variable) >
           longest_unrolled;
  };
  const auto reads_rows = [&](auto fold) { return has_dense_access(fold, accesses, is_scattered); };
  return !plan.lanes || llvm::any_of(folds, reads_rows) ? inside : Vectorize::always;
}

std::int64_t folds_at_once(const Target& target, ir::FoldOp fold, const ir::Accesses& accesses) {
  // Borders and periods take loops of their own, which would be far more code to copy.
  const auto is_linear = [](const Site* site) {
    return site->tests.empty() &&
           (!site->value || llvm::all_of(site->value->terms(), [](const auto& term) {
             return term.atom.kind() == IndexExpr::Kind::variable;
           }));
  };
  if (!ir::are_constant(fold.getShape()) ||
      !llvm::all_of(accesses.sites_in(*fold.getBody()), is_linear))
    return 1;
  double size = 1;
  fold.getBody()->walk([&](mlir::Operation* op) { size += ir::instruction_count(op); });
  const std::int64_t registers = llvm::divideCeilSigned(
      nominal_terms(fold) * ir::element_bytes(fold.getType(0)), target.register_bytes);
  const bool is_small = size * static_cast<double>(registers) <= max_size_to_share_a_step;
  return is_small ? target.register_bytes / unpack_bytes : 1;
}

LoopPlan plan_fold(const Target& target, const ir::Accesses& accesses, ir::FoldOp fold,
                   const Iteration& iteration, bool may_take_lanes) {
  llvm::SmallVector<Loop> loops;
  for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
    loops.push_back(Loop::whole(fold.getFirst() + axis, extent));
  }
  const std::optional<std::int64_t> ways = ir::ways_of(fold);
  Vectorize lanes = ways ? Vectorize::always : Vectorize::if_cheaper;
  if (!may_take_lanes || ways == 1 || !is_long(fold) || needs_lanes_inside(*fold.getBody()))
    lanes = Vectorize::never;
  if (lanes == Vectorize::never || loops.size() < 2)
    return plan_nest(target, accesses, *fold.getBody(), iteration, loops, lanes);

  // Rows merge only once those of padding are left out.
  Iteration inside = iteration;
  const auto known = llvm::filter_to_vector(fold.getSupport(), [&](const IndexExpr& margin) {
    return narrow(loops.front(), inside, inside.in_loops(margin));
  });
  LoopPlan plan = plan_nest(target, accesses, *fold.getBody(), inside, loops, lanes);
  for (const IndexExpr& margin : known) plan.iteration.assume(margin);
  return plan;
}

ir::Size row_length(ir::StageOp stage, const LoopPlan& plan) {
  const Loop& loop = plan.lanes->loop;
  ir::Size length = 1;
  for (const auto [axis, size] : llvm::enumerate(*stage.getTile())) {
    if (plan.iteration.in_loops(IndexExpr::variable(axis)).depends_on(loop.variable))
      length *= size;
  }
  return loop.varies ? length : min(length, loop.extent);
}

bool goes_by_rows(ir::FoldOp fold, const ir::Accesses& accesses, const LoopPlan& plan) {
  auto stage = fold->getParentOfType<ir::StageOp>();
  const std::int64_t terms = ir::element_count(fold.getShape()).example();
  if (terms < least_rows || !plan.lanes || !plan.lanes->inner.empty() ||
      uses_bound_index(fold, accesses))
    return false;
  const std::int64_t length = row_length(stage, plan).example();
  const std::int64_t bytes = bytes_along_rows(*fold.getBody(), fold, accesses, plan);
  return length > plan.lanes->group && bytes * terms * length > least_bytes_in_a_tile &&
         bytes * terms * ir::element_count(stage.getShape()).example() > least_bytes_in_all;
}

}  // namespace braze::codegen::cpu
