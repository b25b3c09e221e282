#include "codegen/cuda/dynamic_schedule.h"

#include <bit>

#include "codegen/cuda/target.h"
#include "codegen/dynamic_extents.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

/// Vectors along an extent that varies take code of their own, which shorter runs are not worth.
constexpr std::int64_t least_run_with_vectors = 128;

/// A stage is minor if another in its kernel does this many times its work.
constexpr double minor_ratio = 4;

double work_of(ir::StageOp stage) {
  double runs = 1;
  stage.getBody()->walk(
      [&](mlir::Operation* op) { runs = std::max(runs, ir::runs_per_position(op)); });
  return runs * static_cast<double>(ir::element_count(stage.getShape()));
}

/// Whether `stage` is too small a part of its kernel to be worth vectors.
bool is_minor(ir::StageOp stage) {
  const double work = work_of(stage);
  return llvm::any_of(stage->getBlock()->getOps<ir::StageOp>(),
                      [&](ir::StageOp other) { return work_of(other) >= minor_ratio * work; });
}

/// Keeps the number of partial results, but gives each a thread of its own if there are enough, or
/// each four of them where the folds have long runs of vectors.
void trade_lanes_for_threads(ir::StageOp stage, Schedule& schedule, std::int64_t threads) {
  const auto folds = llvm::filter_to_vector(stage.getOps<ir::FoldOp>(), is_shared);
  const std::int64_t lanes = schedule.lanes_of(folds.front());
  const auto agrees = [&](ir::FoldOp fold) { return schedule.lanes_of(fold) == lanes; };
  if (!llvm::all_of(folds, agrees)) return;

  const std::int64_t partial_results = schedule.team.size * lanes;
  const bool has_vectors = lanes >= 4 &&
                           schedule.fold_runs.at(folds.front()).size >= least_run_with_vectors &&
                           !is_minor(stage);
  schedule.fold_lanes = std::max<std::int64_t>(has_vectors ? 4 : 1, partial_results / threads);
  schedule.team.size = partial_results / schedule.fold_lanes;
}

/// A full vector of positions, if every access runs along them, with a known alignment, and no tile
/// leaves a remainder.
std::int64_t position_lanes(ir::StageOp stage, const Variation& variation) {
  const std::optional<unsigned> axis = innermost_axis(stage);
  const auto fetches = [](ir::FetchOp) { return mlir::WalkResult::interrupt(); };
  if (!axis || stage.walk(fetches).wasInterrupted()) return 1;
  std::int64_t widest = 1;
  for (auto fold : stage.getOps<ir::FoldOp>()) widest = std::max(widest, carried_bytes(fold));
  const ir::Accesses accesses(stage);
  for (const ir::Accesses::Site* site : accesses.sites_in(*stage.getBody())) {
    if (site->bytes > 0 && ir::finest_stride(*site->value, *axis) > 1) return 1;
    widest = std::max(widest, site->bytes);
  }
  std::int64_t lanes = abi::vector_bytes / std::max<std::int64_t>(widest, 2);
  while (lanes > 1 && !can_unroll(*stage.getBody(), lanes)) lanes /= 2;

  const auto dynamic = dynamic_axes(stage, variation);
  if (!llvm::is_contained(dynamic, *axis)) {
    std::int64_t fixed = ir::element_count(stage.getShape());
    for (const std::int64_t each : dynamic) fixed /= stage.getShape()[each];
    return std::gcd(fixed, lanes);
  }
  const ir::Domain grid(stage->getParentOfType<ir::KernelOp>().getGrid());
  const std::int64_t size = (*stage.getTile())[*axis];
  const bool divides = size % lanes == 0 && stage.getShape()[*axis] % lanes == 0 &&
                       grid.simplify(mod((*stage.getOrigin())[*axis], lanes)) == 0;
  const bool is_worth_it =
      !variation.varies(stage, *axis) || (size >= least_run_with_vectors && !is_minor(stage));
  return divides && is_worth_it ? lanes : 1;
}

}  // namespace

bool varies(ir::FoldOp fold, const Variation& variation) {
  const auto stage = fold->getParentOfType<ir::StageOp>();
  return llvm::any_of(ir::variables_of(fold),
                      [&](unsigned v) { return variation.varies(stage, v); });
}

Schedule dynamic_schedule(ir::StageOp stage, Schedule specialised, const Variation& variation,
                          std::int64_t threads) {
  Schedule schedule = std::move(specialised);
  schedule.team_varies = llvm::any_of(stage.getOps<ir::FoldOp>(), [&](ir::FoldOp fold) {
    return is_shared(fold) && (schedule.team.size > 1 || varies(fold, variation));
  });
  if (schedule.team_varies) trade_lanes_for_threads(stage, schedule, threads);
  if (schedule.team.stride > 1) schedule.team.stride = threads / schedule.team.size;
  schedule.lanes = schedule.fold_lanes == 1 ? position_lanes(stage, variation) : 1;
  return schedule;
}

std::int64_t dynamic_depth(mlir::Block& body, std::int64_t lanes) {
  return std::bit_floor<std::uint64_t>(
      std::min<std::int64_t>(max_depth(body, lanes), lanes > 1 ? 2 : 4));
}

std::int64_t workers_in_a_row(std::int64_t workers, std::int64_t rows, std::int64_t columns,
                              std::int64_t depth) {
  const auto rounds = [&](std::int64_t in_a_row) {
    return llvm::divideCeilSigned(columns, in_a_row * depth) *
           llvm::divideCeilSigned(rows, workers / in_a_row);
  };
  // A warp stays within a row, if the row can fill it.
  std::int64_t best = std::min<std::int64_t>(
      {workers, abi::warp_size, static_cast<std::int64_t>(llvm::PowerOf2Ceil(columns))});
  for (std::int64_t more = 2 * best; more <= workers; more *= 2) {
    if (rounds(more) < rounds(best)) best = more;
  }
  return best;
}

}  // namespace braze::codegen::cuda
