#include "codegen/cpu/cost_model.h"

#include <cmath>

#include "codegen/cpu/byte_table.h"
#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/footprint.h"
#include "codegen/cpu/register_tile.h"
#include "codegen/cpu/row_steps.h"

namespace braze::codegen::cpu {
namespace {

using passes::Box;
using passes::Group;
using passes::Span;
using passes::StageSummary;
using passes::Tiling;

/// A sum of up to 16,384 terms spreads over enough lanes to stay accurate. A longer one is cut into
/// blocks of 16 KiB of `f32`, which stay in the first cache and give threads something to share.
constexpr passes::SplitLimits reduction_limits = {.longest = 16384, .block_size = 4096};
/// A sum along its terms fills this many registers, which hides the latency of an addition.
constexpr std::int64_t accumulators = 4;
constexpr passes::StagingPolicy staging = {
    // In a stage of its own, a longer fold can fill the lanes along any of its axes.
    .longest_nested_fold = 24,
    // A stage sets up its loops. A store takes room in the cache, and a load often joins another
    // instruction.
    .stage_cost = 64,
    .store_cost = 5,
    .reload_cost = 0.5,
    .buffer_cost = 16,
    .gather_cost = 16,
    .shuffle_cost = 1,
    .negligible_cost = 0.25,
    // Each of a few threads needs several vectors, and some 20 us of work.
    .least_parallel_positions = 256,
    .work_worth_threads = 1e6};

/// Looking a byte up with shuffles takes as long as this many instructions on `f32` lanes.
constexpr double cost_of_shuffled_lookup = 12;

// The times of a nominal core. Only their ratios matter.

constexpr double instructions_per_cycle = 2;
constexpr std::int64_t nominal_lanes = 8;
/// One core moves about 12 bytes a cycle to or from memory.
constexpr double cycles_per_byte = 0.08;
/// Starting a row sets up its loop, and computes its addresses and the body's invariants.
constexpr double cycles_per_row = 8;
constexpr double row_cycles_per_instruction = 0.25;
/// A tile pays extra for cutting a row that has fewer elements than this.
constexpr double short_row = 128;
/// A shorter row takes as long as one of this many elements.
constexpr double shortest_full_row = passes::registers_in_flight * nominal_lanes;
/// Each stage finds the bounds of its box in each tile.
constexpr double cycles_per_stage = 40;
/// A launch hands work to the pool's threads, and waits for them.
constexpr double cycles_per_launch = 2000;

/// The cost of reading from the last-level cache, as for an operand that another tile has read.
constexpr double cycles_per_cached_byte = 0.04;
/// Each panel reads all of a tile's rows. Beyond this, they have left the second cache by then.
constexpr double most_row_bytes = 256 * 1024;
/// An axis of a contraction is also tried in halves, thirds and so on, down to this many shares.
constexpr std::int64_t most_even_shares = 8;

constexpr double first_cache_bytes = 32 * 1024;
/// Stages that take turns need this many times their working set there, since the next tile is
/// being prefetched meanwhile. Pools and normalisations of short rows gained up to a fifth from 1
/// to 3.
constexpr double room_for_turns = 3;
/// Scratch must leave room in a second-level cache of 512 KiB for the data that streams through.
constexpr double max_scratch_bytes = 384 * 1024;
/// Scratch that outgrows it goes to the last cache and back, about this many times in all.
constexpr double spilled_passes = 3;
/// The share that a tile's cost grows by, each time that its working set doubles past the first
/// cache. Scratch is both written and read, so it is charged a second time.
constexpr double penalty_per_cache_doubling = 0.05;

/// Kernels are planned for at least this many threads, which leaves some tiles to balance with.
constexpr std::int64_t few_threads = 4;
/// The cycles of work that make one more thread worth having. The first is for a kernel that is
/// planned for `few_threads`, and is higher because the call may have fewer.
constexpr double cycles_worth_one_of_few = 100'000;
constexpr double cycles_worth_one_of_many = 20'000;
/// Long tiles share out unevenly, so each doubling past this many cycles adds a small share to the
/// cost. That breaks ties in favour of shorter tiles.
constexpr double cycles_per_grain = 20'000;
constexpr double penalty_per_grain_doubling = 0.02;

/// Has the tile make `copy` first, if it needs little beyond `bytes`.
void add_copy(const passes::TileCopy& copy, double bytes, const Group& group, Tiling& tiling) {
  if (group.computes(copy.tensor) ||
      llvm::any_of(tiling.copies, [&](auto& other) { return other.tensor == copy.tensor; }))
    return;
  const double copied = needed_bytes(copy.tensor, group, tiling.regions);
  if (copied > 2 * bytes) return;
  tiling.scratch_bytes += copied;
  tiling.copies.push_back(copy);
}

/// Whether the stage folds long runs of memory, so that its own loops need no vectors.
bool has_lanes_in_folds(const StageSummary& stage) {
  return llvm::any_of(stage.uses, [&](const passes::TensorUse& use) {
    if (use.strides.empty()) return false;
    const auto [stride, variable] = use.strides.front();
    auto fold = use.first->getParentOfType<ir::FoldOp>();
    const bool is_short_inside_another =
        fold && !is_long(fold) && fold->getParentOfType<ir::FoldOp>();
    return stride == 1 && variable >= stage.shape.size() && use.count >= short_row &&
           !is_short_inside_another;
  });
}

/// The extent of the innermost axis, but for any of one position that a fold has left.
double length_of_rows(const StageSummary& stage) {
  const bool has_folds = stage.domain.variable_count() > stage.shape.size();
  for (const std::int64_t axis : llvm::reverse(stage.order)) {
    if (!has_folds || !stage.shape[axis].is(1)) return stage.shape[axis].estimate();
  }
  return 1;
}

double cycles_in_tile(const StageSummary& stage, const Box& box, std::int64_t lanes,
                      bool needs_no_vectors) {
  const double cycles_per_instruction = 1 / (instructions_per_cycle * static_cast<double>(lanes));
  // A row runs through the innermost axes, up to the first that is cut.
  double row = 1;
  double rows = 1;
  bool in_row = true;
  for (const std::int64_t axis : llvm::reverse(stage.order)) {
    (in_row ? row : rows) *= box[axis].size.estimate();
    in_row &= box[axis].size == stage.shape[axis];
  }
  // The pieces of a short row are neither whole vectors nor at known places.
  const double length = length_of_rows(stage);
  if (!needs_no_vectors && row < length && length < short_row) row += short_row / 4;
  if (row < length && !has_lanes_in_folds(stage)) row = std::max(row, shortest_full_row);
  double work = stage.work;
  if (stage.planes && box[*stage.planes].size == stage.shape[*stage.planes])
    work -= stage.shared_work * (1 - (1 / stage.shape[*stage.planes].estimate()));
  return cycles_per_stage + (rows * ((row * work * cycles_per_instruction) + cycles_per_row +
                                     (stage.size * row_cycles_per_instruction)));
}

/// The share of its boxes that a stage computes. In padding, a box is cut to the edge of its
/// tensor.
double share_inside(const StageSummary& stage, const Box& box, const Tiling& tiling) {
  double share = 1;
  for (const auto& [span, extent] : llvm::zip_equal(box, stage.shape)) {
    if (span.origin.kind() != ir::IndexExpr::Kind::min &&
        span.origin.kind() != ir::IndexExpr::Kind::max)
      continue;
    double asked = span.size.estimate();
    for (const auto [axis, count] : llvm::enumerate(tiling.regions.grid))
      asked += ir::finest_stride(span.origin, axis) * (count.estimate() - 1);
    const double inside = std::min(extent.estimate() / asked, 1.0);
    share *= inside + ((1 - inside) / span.size.estimate());
  }
  return share;
}

bool has_contractions(const Group& group) {
  return llvm::any_of(group.stages, [](auto* stage) { return stage->contraction.has_value(); });
}

/// One tile's products, and what it takes to read the operands in memory once more.
double cycles_of_contraction(const Target& target, const StageSummary& stage,
                             ir::Contraction contraction, const Box& box, const Group& group) {
  TileRows tile;
  std::int64_t others = 1;
  for (const std::int64_t axis : stage.order) {
    const std::int64_t size = box[axis].size.example();
    if (axis + 1 == std::ssize(box) || size == 1) continue;
    (contraction.is_row(axis) ? tile.count : others) *= size;
    if (!contraction.is_row(axis)) continue;
    tile.axis = axis;
    if (group.is_scratch(contraction.a.getSource())) tile.run = size;
  }
  if (!tile.axis) std::swap(tile.count, others);
  const auto rows = static_cast<double>(tile.count);
  const auto panels = static_cast<double>(others);
  const double terms = ir::element_count(contraction.fold.getShape()).estimate();
  double cycles = panels * plan_row_steps(target, contraction, tile, terms).cycles;
  const double at_once = rows >= many_rows && terms > many_terms ? terms_in_a_block / terms : 1;
  for (const passes::TensorUse& use : stage.uses) {
    if (use.is_written || group.is_scratch(use.tensor)) continue;
    // Widening a narrow operand takes as long as reading a wide one.
    const double bytes = footprint(stage, box, use).bytes *
                         static_cast<double>(ir::element_bytes(contraction.fold.getType(0))) /
                         static_cast<double>(ir::element_bytes(use.tensor.getType()));
    const bool is_evicted = use.tensor == contraction.a.getSource() &&
                            bytes * at_once > most_row_bytes && !contraction.a_has_lanes();
    cycles += bytes * cycles_per_cached_byte * (is_evicted ? panels : 1);
  }
  return cycles;
}

/// The threads that are worth having for the work of `tiling`.
double useful_threads(const Tiling& tiling) {
  const double each =
      tiling.threads > few_threads ? cycles_worth_one_of_many : cycles_worth_one_of_few;
  return std::clamp(tiling.cycles / each, 1.0, tiling.threads);
}

/// Adds the price of a launch, and of having too few tiles for the threads.
double cost_as_kernel(const Tiling& tiling) {
  return (tiling.cost * std::max(useful_threads(tiling) / tiling.tiles, 1.0)) + cycles_per_launch;
}

Tiling evaluate_tile(const Target& target, const Group& group, ir::Sizes tile) {
  Tiling tiling{.tile = ir::Extents(tile), .regions = infer_regions(group, tile)};
  tiling.tiles = ir::element_count(tiling.regions.grid).estimate();
  const bool contracts = has_contractions(group);
  tiling.threads = contracts && target.threads == 1
                       ? 1
                       : static_cast<double>(llvm::alignTo(few_threads, target.threads));
  // Contractions are priced by the target's own registers, so what is beside them must be too.
  const std::int64_t lanes = contracts ? target.register_bytes / 4 : nominal_lanes;
  // The last tile along an axis does only its share of the work.
  double whole_tiles = 1;
  for (const auto [extent, size] : llvm::zip_equal(group.stages.front()->shape, tile)) {
    whole_tiles *= extent.estimate() / size.estimate();
  }

  // Of a tensor's uses, the one with the most bytes brings it into the cache for the others.
  struct Traffic {
    double bytes = -1;
    Footprint in_tile;
    double rereadings = 0;
  };
  llvm::SmallMapVector<mlir::Value, Traffic, 8> traffic;
  double compute = 0;
  double products = 0;
  for (const auto& [stage, box] : llvm::zip_equal(group.stages, tiling.regions.boxes)) {
    // Scratch that is the same for every tile is filled once by each thread.
    const bool shared = llvm::none_of(box, [](const Span& s) { return s.origin.has_variables(); });
    const double times = shared ? std::min(tiling.tiles, 2 * tiling.threads) : whole_tiles;
    if (stage->contraction) {
      // A partial tile reads as many weights as a whole one, and fills its registers badly.
      products += cycles_of_contraction(target, *stage, *stage->contraction, box, group) *
                  (shared ? times : (whole_tiles + tiling.tiles) / 2);
    } else {
      // Stages that take turns do best with one long row at a time.
      const bool needs_no_vectors = group.stages.size() > 1 && has_lanes_in_folds(*stage);
      compute += cycles_in_tile(*stage, box, lanes, needs_no_vectors) * times *
                 share_inside(*stage, box, tiling);
      // A partial tile starts its stages as a whole one does.
      if (!shared && !contracts) compute += cycles_per_stage * (tiling.tiles - whole_tiles);
    }
    for (const passes::TensorUse& access : stage->uses) {
      if (group.is_scratch(access.tensor)) {
        if (access.tensor.getDefiningOp() != stage->op) continue;
        auto bytes = static_cast<double>(ir::element_bytes(access.tensor.getType()));
        for (const Span& span : box) bytes *= span.size.estimate();
        tiling.scratch_bytes += bytes;
      } else if (Traffic& most = traffic[access.tensor]; access.bytes > most.bytes) {
        most = {access.bytes, footprint(*stage, box, access)};
        // An operand is packed again by each tile that needs it, which only one thread can avoid.
        if (!contracts) {
          most.rereadings = rereadings(*stage, box, access);
        } else if (!stage->contraction && !access.is_written && target.threads == 1) {
          most.rereadings = std::max((most.in_tile.bytes * times / access.bytes) - 1, 0.0);
        }
        if (contracts) continue;
        if (thrashes(*stage, box, access)) {
          add_copy(copy_for(target, *stage, box, access), most.in_tile.bytes, group, tiling);
        } else if (const auto copy = copy_of_columns(*stage, box, access)) {
          add_copy(*copy, most.in_tile.bytes, group, tiling);
        }
      }
    }
  }
  double touched_bytes = 0;
  double scattered_bytes = 0;
  for (const auto& [bytes, in_tile, again] : traffic.values()) {
    touched_bytes += in_tile.bytes;
    tiling.bytes += bytes;
    scattered_bytes +=
        bytes * in_tile.slowdown * (1 + (again * cycles_per_cached_byte / cycles_per_byte));
  }

  tiling.cycles = compute + products + (tiling.bytes * cycles_per_byte);
  const auto doublings = [](double bytes) {
    return std::log2(std::max(bytes / first_cache_bytes, 1.0));
  };
  const bool has_turns = tiling.scratch_bytes > 0 && tiling.copies.empty() && !contracts;
  const double working_set =
      (touched_bytes + tiling.scratch_bytes) * (has_turns ? room_for_turns : 1);
  const double cache_penalty = 1 + (penalty_per_cache_doubling * doublings(working_set)) +
                               (penalty_per_cache_doubling * doublings(tiling.scratch_bytes));
  const double grain_penalty =
      1 + (penalty_per_grain_doubling *
           std::log2(1 + ((compute + products) / whole_tiles / cycles_per_grain)));
  tiling.cost = (products + ((compute + (scattered_bytes * cycles_per_byte)) * cache_penalty)) *
                grain_penalty;
  if (const double most = scratch_limit(group, max_scratch_bytes); tiling.scratch_bytes > most) {
    tiling.cost *= 2 * tiling.scratch_bytes / most;
  } else if (tiling.scratch_bytes > max_scratch_bytes) {
    tiling.cost += spilled_passes * whole_tiles * tiling.scratch_bytes * cycles_per_cached_byte;
  }
  // A contraction has few tiles, so the last round of them may leave threads idle.
  if (const double threads = std::floor(useful_threads(tiling));
      contracts && tiling.tiles >= threads)
    tiling.cost *= std::ceil(tiling.tiles / threads) * threads / tiling.tiles;
  return tiling;
}

/// A contraction also wants whole tiles of registers, and even shares for the threads.
ir::Extents sizes_to_try(const Group& group, const ir::Size& extent, std::int64_t threads) {
  ir::Extents sizes = candidate_sizes(group, extent);
  if (!has_contractions(group)) return sizes;
  for (std::int64_t size = most_scattered_rows; size < extent; size *= 2) sizes.push_back(size);
  const auto add_shares = [&](std::int64_t shares) {
    const std::int64_t size = llvm::divideCeilSigned(extent.example(), shares);
    if (!llvm::is_contained(sizes, size)) sizes.push_back(size);
  };
  for (std::int64_t shares = 2; shares <= most_even_shares; ++shares) add_shares(shares);
  for (std::int64_t shares = threads; shares > most_even_shares; shares /= 2) add_shares(shares);
  return sizes;
}

/// Tiles of a contraction read an operand again, so one tile is cheapest but for idle threads.
double price_of(const Group& group, const Tiling& tiling) {
  return has_contractions(group) ? cost_as_kernel(tiling) : tiling.cost;
}

/// Cuts one of `axes` at a time. A second sweep undoes what the first overdid, and ends when no
/// axis has changed since this one was chosen.
Tiling search_along(const Target& target, const Group& group, llvm::ArrayRef<std::int64_t> axes) {
  const StageSummary& root = *group.stages.front();
  Tiling best = evaluate_tile(target, group, root.shape);
  const auto price = [&](const Tiling& tiling) { return price_of(group, tiling); };
  int changes = 0;
  const std::size_t rank = axes.size();
  for (std::size_t step = 0, end = rank; step < std::min(end, 2 * rank); ++step) {
    const std::int64_t axis = axes[step % rank];
    if (!can_cut(group, axis)) continue;
    auto tile = best.tile;
    const ir::Size before = tile[axis];
    for (const ir::Size& size : sizes_to_try(group, root.shape[axis], target.threads)) {
      if (size == before) continue;
      tile[axis] = size;
      Tiling other = evaluate_tile(target, group, tile);
      if (other.regions.is_valid && price(other) < price(best)) best = std::move(other);
    }
    if (best.tile[axis] != before && changes++ > 0) end = step + rank;
  }
  return best;
}

Tiling choose_tile(const Target& target, const Group& group) {
  llvm::SmallVector<std::int64_t> axes(group.stages.front()->order);
  Tiling best = search_along(target, group, axes);
  // Where filters are the rows, they are an outer axis, and cutting it packs their input again.
  const auto has_filters_as_rows = [&](const StageSummary* stage) {
    auto contraction = stage->contraction;
    return contraction && contraction->a.getSource().getDefiningOp<ir::ConstantOp>() &&
           group.computes(contraction->b.getSource());
  };
  if (llvm::none_of(group.stages, has_filters_as_rows)) return best;
  std::ranges::reverse(axes);
  Tiling other = search_along(target, group, axes);
  return price_of(group, other) < price_of(group, best) ? other : best;
}

}  // namespace

passes::CostModel cost_model(const Target& target) {
  const auto ways = [bytes = accumulators * target.register_bytes](const passes::Sum& sum) {
    return sum.is_along_terms ? bytes / sum.element_bytes : 1;
  };
  passes::StagingPolicy own_staging = staging;
  own_staging.register_bytes = target.register_bytes;
  passes::LookupCosts lookups;
  if (fits_registers(target, 256)) lookups.of_a_byte = cost_of_shuffled_lookup;
  return {.reductions = reduction_limits,
          .registers = {target.register_bytes, target.registers, target.quad_lanes > 0,
                        target.is_aarch64, target.register_bytes >= cache_line_bytes},
          .lookups = lookups,
          .ways = ways,
          .sums_like_host = true,
          .has_fma = target.arithmetic.fma,
          .staging = own_staging,
          .tiling = {std::bind_front(choose_tile, target), std::bind_front(evaluate_tile, target),
                     cost_as_kernel, max_scratch_bytes}};
}

}  // namespace braze::codegen::cpu
