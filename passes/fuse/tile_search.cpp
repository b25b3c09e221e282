#include "passes/fuse/tile_search.h"

#include <cmath>

#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

// A nominal core. Only the ratios matter.
constexpr double cycles_per_instruction = 1.0 / 16;  // For each element.
constexpr double cycles_per_byte = 0.08;
constexpr double cycles_per_row = 8;
constexpr double cycles_per_stage = 40;
constexpr double cycles_per_launch = 2000;
/// Starting a new run of memory costs as much as reading this much more of the last.
constexpr double bytes_per_run = 256;
constexpr double first_cache_bytes = 32 * 1024;
constexpr double nominal_threads = 4;
constexpr double cycles_worth_threads = 100'000;

double extent_in(const StageSummary& stage, const Box& box, unsigned variable) {
  return static_cast<double>(variable < box.size()
                                 ? box[variable].size
                                 : stage.domain.range(ir::IndexExpr::variable(variable)).size());
}

/// How a tile meets a tensor in memory.
struct Footprint {
  double bytes = 0;
  /// The time taken, over that of reading as many bytes in one run.
  double slowdown = 1;
};

Footprint footprint(const StageSummary& stage, const Box& box, const StageSummary::Access& access) {
  const auto element = static_cast<double>(ir::element_bytes(access.tensor.getType()));
  double run = 1;
  double used = 1;
  double runs = 1;
  for (const auto& [stride, variable] : access.strides) {
    const double extent = extent_in(stage, box, variable);
    if (stride <= std::max(2 * run, 64 / element)) {
      run += stride * (extent - 1);
      used *= extent;
    } else {
      runs *= extent;
    }
  }
  return {.bytes = std::min(runs * run * element, access.bytes),
          .slowdown = std::max(run / used, 1.0) * (1 + (bytes_per_run / (run * element)))};
}

double cycles_in_tile(const StageSummary& stage, const Box& box) {
  // A row runs through the innermost axes, up to the first that is cut.
  double row = 1;
  double rows = 1;
  bool in_row = true;
  for (const std::int64_t axis : llvm::reverse(stage.order)) {
    (in_row ? row : rows) *= static_cast<double>(box[axis].size);
    in_row &= box[axis].size == stage.shape[axis];
  }
  return cycles_per_stage +
         (rows * ((row * stage.work * cycles_per_instruction) + cycles_per_row + (stage.size / 4)));
}

}  // namespace

llvm::SmallVector<std::int64_t> candidate_sizes(const Group& group, std::int64_t extent) {
  llvm::SmallVector<std::int64_t> sizes;
  for (std::int64_t size = 1; size < extent; size *= 2) sizes.push_back(size);
  for (const StageSummary* stage : group.stages) {
    for (const StageSummary::Access& access : stage->accesses) {
      if (!access.tensor.getDefiningOp<ir::StageOp>()) continue;
      for (const ir::Coordinates& coordinates : access.coordinates) {
        coordinates.front().for_each_atom([&](const ir::IndexExpr& atom) {
          if (atom.kind() != ir::IndexExpr::Kind::floor_div) return;
          if (atom.divisor() < extent && !llvm::is_contained(sizes, atom.divisor())) {
            sizes.push_back(atom.divisor());
          }
        });
      }
    }
  }
  sizes.push_back(extent);
  return sizes;
}

double Tiling::cost_as_kernel() const {
  const double useful_threads = std::clamp(cycles / cycles_worth_threads, 1.0, nominal_threads);
  return (cost * std::max(useful_threads / tiles, 1.0)) + cycles_per_launch;
}

Tiling evaluate_tile(const Group& group, llvm::ArrayRef<std::int64_t> tile) {
  Tiling tiling{.tile = llvm::to_vector(tile), .regions = infer_regions(group, tile)};
  tiling.tiles = static_cast<double>(ir::element_count(tiling.regions.grid));
  // The last tile along an axis does only its share of the work.
  double whole_tiles = 1;
  for (const auto [extent, size] : llvm::zip_equal(group.stages.front()->shape, tile)) {
    whole_tiles *= static_cast<double>(extent) / static_cast<double>(size);
  }

  const auto buffered = llvm::ArrayRef(group.stages).drop_front(group.roots);
  const auto is_scratch = [&](mlir::Value tensor) {
    return llvm::any_of(buffered, [&](auto* stage) { return stage->op == tensor.getDefiningOp(); });
  };
  llvm::SmallDenseSet<mlir::Value, 8> seen;
  double touched_bytes = 0;
  double scattered_bytes = 0;
  double compute = 0;
  for (const auto& [stage, box] : llvm::zip_equal(group.stages, tiling.regions.boxes)) {
    // Scratch that is the same for every tile is filled once by each thread.
    const bool shared = llvm::all_of(box, [](const Span& s) { return s.origin.as_constant(); });
    compute += cycles_in_tile(*stage, box) *
               (shared ? std::min(tiling.tiles, 2 * nominal_threads) : whole_tiles);
    for (const auto& access :
         llvm::concat<const StageSummary::Access>(stage->accesses, stage->fetches)) {
      if (is_scratch(access.tensor)) {
        if (access.tensor.getDefiningOp() != stage->op) continue;
        auto bytes = static_cast<double>(ir::element_bytes(access.tensor.getType()));
        for (const Span& span : box) bytes *= static_cast<double>(span.size);
        tiling.scratch_bytes += bytes;
      } else if (seen.insert(access.tensor).second) {
        const Footprint in_tile = footprint(*stage, box, access);
        touched_bytes += in_tile.bytes;
        tiling.bytes += access.bytes;
        scattered_bytes += access.bytes * in_tile.slowdown;
      }
    }
  }

  tiling.cycles = compute + (tiling.bytes * cycles_per_byte);
  const auto doublings = [](double bytes) {
    return std::log2(std::max(bytes / first_cache_bytes, 1.0));
  };
  const double cache_penalty = 1 + (0.05 * doublings(touched_bytes + tiling.scratch_bytes)) +
                               (0.05 * doublings(tiling.scratch_bytes));
  const double grain_penalty = 1 + (0.02 * std::log2(1 + (compute / whole_tiles / 20'000)));
  tiling.cost = (compute + (scattered_bytes * cycles_per_byte)) * cache_penalty * grain_penalty;
  if (tiling.scratch_bytes > max_scratch_bytes) {
    tiling.cost *= 2 * tiling.scratch_bytes / max_scratch_bytes;
  }
  return tiling;
}

Tiling choose_tile(const Group& group) {
  const StageSummary& root = *group.stages.front();
  Tiling best = evaluate_tile(group, root.shape);
  // One axis at a time, from the outermost. A second sweep undoes what the first overdid, and ends
  // when no axis has changed since this one was chosen.
  int changes = 0;
  const std::size_t rank = root.order.size();
  for (std::size_t step = 0, end = rank; step < std::min(end, 2 * rank); ++step) {
    const std::int64_t axis = root.order[step % rank];
    if (!can_cut(group, axis)) continue;
    auto tile = best.tile;
    const std::int64_t before = tile[axis];
    for (const std::int64_t size : candidate_sizes(group, root.shape[axis])) {
      if (size == before) continue;
      tile[axis] = size;
      if (Tiling other = evaluate_tile(group, tile); other.cost < best.cost)
        best = std::move(other);
    }
    if (best.tile[axis] != before && changes++ > 0) end = step + rank;
  }
  return best;
}

}  // namespace braze::passes
