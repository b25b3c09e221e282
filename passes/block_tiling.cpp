// Threads go in warps of 32, and memory serves a warp in sectors of 32 bytes. The model counts the
// sectors of a few sample warps. Where reading a tensor in place would touch many more than one
// pass in its own order does (a transpose, a window, a row that is read twice), the tile copies it
// into a buffer first.

#include "passes/block_tiling.h"

#include <llvm/ADT/MapVector.h>

#include <cmath>

#include "ir/stages.h"
#include "passes/copy_stage.h"

namespace braze::passes {
namespace {

constexpr std::int64_t warp_size = 32;
constexpr std::int64_t sector_bytes = 32;

// A nominal GPU. Only the ratios matter.
constexpr double processors = 100;
constexpr double max_resident_blocks = 8;
constexpr double instructions_per_cycle = 128;
/// For each processor, when all are busy and when it is alone.
constexpr double bytes_per_cycle = 10;
constexpr double lone_bytes_per_cycle = 64;
constexpr double least_cycles_per_block = 256;
constexpr double cycles_per_launch = 4000;
constexpr double barrier_latency = 100;
constexpr double memory_latency = 600;
constexpr double bytes_in_flight = 16384;  // For each block.
/// For each position, to find it, and for each access beyond its one instruction.
constexpr double index_instructions = 3;
/// Starting a new run of memory costs as much as this many more bytes.
constexpr double bytes_per_run = 32;
/// What an operand that is broadcast costs, since the second cache holds it.
constexpr double cached_share = 0.25;

/// A copy must divide the traffic by this much.
constexpr double least_saving = 1.3;
constexpr std::size_t max_copies = 8;
constexpr std::int64_t max_tile_elements = 1 << 17;

using Point = llvm::SmallVector<std::int64_t, 12>;

/// The part of an axis that threads are spread over.
struct Axis {
  unsigned variable;
  std::int64_t first;
  std::int64_t size;
  std::int64_t extent;
};
using Axes = llvm::SmallVector<Axis, 6>;

double count_of(const Axes& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.size);
  return count;
}

/// What a thread's access costs when threads step through `axes`, the innermost of which is first.
double bytes_per_access(const ir::IndexExpr& offset, std::int64_t bytes, const Axes& axes,
                        Point point) {
  const auto total = static_cast<std::int64_t>(std::min(count_of(axes), 1e15));
  const std::int64_t threads = std::min(total, warp_size);
  constexpr std::int64_t samples = 3;
  std::int64_t touched = 0;
  for (const std::int64_t sample : llvm::seq(samples)) {
    const std::int64_t warp = total / warp_size * ((2 * sample) + 1) / (2 * samples);
    llvm::SmallVector<std::int64_t, warp_size> sectors;
    for (const std::int64_t thread : llvm::seq(threads)) {
      std::int64_t rest = (warp * warp_size) + thread;
      for (const Axis& axis : axes) {
        point[axis.variable] =
            std::clamp<std::int64_t>(axis.first + (rest % axis.size), 0, axis.extent - 1);
        rest /= axis.size;
      }
      const auto sector = llvm::divideFloorSigned(offset.evaluate(point) * bytes, sector_bytes);
      if (!llvm::is_contained(sectors, sector)) sectors.push_back(sector);
    }
    touched += std::ssize(sectors);
  }
  return static_cast<double>(touched * sector_bytes) / static_cast<double>(samples * threads);
}

/// What short runs add to the cost of passing over `axes`.
double run_penalty(const Axes& axes, std::int64_t element_bytes) {
  auto run = static_cast<double>(element_bytes);
  for (const Axis& axis : axes) {
    run *= static_cast<double>(axis.size);
    if (axis.size < axis.extent) break;
  }
  return 1 + (bytes_per_run / run);
}

/// Whether the innermost axis is cut shorter than a warp.
bool is_narrow(const Axes& axes) {
  const auto* inner = llvm::find_if(axes, [](const Axis& axis) { return axis.extent > 1; });
  return inner != axes.end() && inner->size < std::min(inner->extent, warp_size);
}

/// A stage's accesses to one tensor. The first stands for all.
struct Stream {
  ir::IndexExpr offset;
  /// For each position of the stage.
  double accesses = 0;
  /// Of the fold around it, which threads may be spread over instead of the stage's axes.
  Axes fold_axes;
  bool is_broadcast = false;
};
using Streams = llvm::SmallMapVector<mlir::Value, Stream, 4>;

Streams streams_of(const StageSummary& stage) {
  Streams streams;
  const auto add = [&](mlir::Operation* op, mlir::Value tensor, llvm::ArrayRef<ir::IndexExpr> at) {
    Stream& stream = streams[tensor];
    if (std::exchange(stream.accesses, stream.accesses + ir::runs_per_position(op)) > 0) return;
    stream.offset = stage.domain.simplify(ir::memory_offset(tensor, at));
    const auto ignores = [&](unsigned variable, std::int64_t extent) {
      return extent > 1 && !stream.offset.depends_on(variable);
    };
    for (const auto [axis, extent] : llvm::enumerate(stage.shape)) {
      stream.is_broadcast |= ignores(axis, extent);
    }
    auto fold = op->getParentOfType<ir::FoldOp>();
    if (!fold) return;
    for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
      const auto variable = static_cast<unsigned>(fold.getFirst() + axis);
      stream.is_broadcast |= ignores(variable, extent);
      stream.fold_axes.push_back({variable, 0, extent, extent});
    }
    llvm::sort(stream.fold_axes, [&](const Axis& a, const Axis& b) {
      return std::pair(ir::finest_stride(stream.offset, a.variable), a.variable) <
             std::pair(ir::finest_stride(stream.offset, b.variable), b.variable);
    });
  };
  stage.op->walk([&](mlir::Operation* op) {
    if (auto load = llvm::dyn_cast<ir::LoadOp>(op)) add(op, load.getSource(), load.getAt());
    if (auto store = llvm::dyn_cast<ir::StoreOp>(op))
      add(op, store.getDestination(), store.getAt());
  });
  for (const mlir::Value result : stage.op->getResults()) {
    add(stage.op->getRegion(0).front().getTerminator(), result,
        ir::identity_coordinates(stage.shape.size()));
  }
  return streams;
}

/// What one block does.
struct Work {
  double instructions = 0;
  double bytes = 0;
  double latency = 0;

  void add_stage(double bytes_loaded) {
    latency += barrier_latency + (memory_latency * std::ceil(bytes_loaded / bytes_in_flight));
  }
};

/// A block's use of a tensor in memory, if it makes no copy.
struct Use {
  double bytes = 0;
  /// The bytes of the elements that are asked for, each time that they are.
  double wanted = 0;
  bool is_broadcast = true;
  bool is_written = false;
  /// The part of `bytes` that each stage of the group waits for.
  llvm::SmallVector<double, 4> loads;
};

/// The outermost axis that has more than one position.
std::optional<unsigned> outer_axis(const StageSummary& stage) {
  const auto* axis = llvm::find_if(stage.order, [&](std::int64_t i) { return stage.shape[i] > 1; });
  return axis == stage.order.end() ? std::nullopt : std::optional<unsigned>(*axis);
}

/// Whether `axis` only counts independent samples, which lie one after another in memory.
bool is_batch_axis(const StageSummary& stage, unsigned axis) {
  return llvm::all_of(stage.accesses, [&](const StageSummary::Access& access) {
    const auto is_plain = [&](const ir::IndexExpr& at) {
      return !at.depends_on(axis) || at == ir::IndexExpr::variable(axis);
    };
    return llvm::all_of(access.coordinates,
                        [&](auto& all) { return llvm::all_of(all, is_plain); }) &&
           (access.strides.empty() ||
            !llvm::is_contained(llvm::make_second_range(llvm::drop_end(access.strides)), axis));
  });
}

/// A batch's size must not decide its tile, or each would need new code. So sizes fall in classes,
/// from 1 to 15, 16 to 255 and so on, and one stands for all of its class.
struct Batch {
  static std::optional<Batch> of(const Group& group) {
    const StageSummary& root = *group.stages.front();
    const std::optional<unsigned> axis = outer_axis(root);
    if (!axis || !can_cut(group, *axis)) return std::nullopt;
    const std::int64_t size = root.shape[*axis];
    for (const StageSummary* stage : group.stages) {
      const std::optional<unsigned> own = outer_axis(*stage);
      if (own && stage->shape[*own] == size && !is_batch_axis(*stage, *own)) return std::nullopt;
    }
    const std::int64_t least = std::int64_t{1} << (llvm::Log2_64(size) / 4 * 4);
    return Batch{*axis, 2 * least, std::max<std::int64_t>(least / 2, 1)};
  }

  unsigned axis;
  std::int64_t nominal_size;
  /// Every size of the class has at least two such tiles.
  std::int64_t max_tile;
};

class BlockSearch {
 public:
  BlockSearch(const Group& group, double shared_bytes)
      : group_(group),
        root_(*group.stages.front()),
        shared_bytes_(shared_bytes),
        batch_(Batch::of(group)) {
    for (const StageSummary* stage : group.stages) streams_.push_back(streams_of(*stage));
    for (const unsigned axis : llvm::seq(root_.shape.size())) sizes_.push_back(sizes_for(axis));
  }

  /// No one search finds both the rows that suit most kernels, and the squares that suit a
  /// transpose.
  Tiling choose() const {
    const Tile least =
        llvm::map_to_vector(sizes_, [](const Sizes& sizes) { return sizes.front(); });
    Tiling best = evaluate(least);
    try_contiguous(best, least);
    try_even(best, least);
    try_growing(best, least);
    while (try_trading(best)) {
    }
    return best;
  }

 private:
  using Tile = llvm::SmallVector<std::int64_t>;
  /// Ascending.
  using Sizes = llvm::SmallVector<std::int64_t>;

  Sizes sizes_for(unsigned axis) const {
    const std::int64_t extent = root_.shape[axis];
    if (!can_cut(group_, axis)) return {extent};
    Sizes sizes = candidate_sizes(group_, extent);
    if (batch_ && batch_->axis == axis) {
      llvm::erase_if(sizes, [&](std::int64_t size) { return size > batch_->max_tile; });
    } else if (axis != root_.order.back()) {
      // Even shares. Along the innermost axis they would start in the middle of a sector.
      for (std::int64_t parts = 2; parts <= 16; parts *= 2)
        sizes.push_back(llvm::divideCeilSigned(extent, parts));
    }
    llvm::sort(sizes);
    sizes.erase(llvm::unique(sizes), sizes.end());
    return sizes;
  }

  /// The sizes of `axis` from `low` to `high`.
  llvm::ArrayRef<std::int64_t> between(unsigned axis, std::int64_t low, std::int64_t high) const {
    return {llvm::lower_bound(sizes_[axis], low),
            llvm::upper_bound(sizes_[axis], std::max(high, low - 1))};
  }

  /// Replaces `best`, if `other` fits and is clearly cheaper.
  bool improve(Tiling& best, Tiling other) const {
    if (other.scratch_bytes > shared_bytes_ || other.cost > best.cost * 0.999) return false;
    best = std::move(other);
    return true;
  }

  /// Tiles that are one run of the root's memory.
  void try_contiguous(Tiling& best, Tile tile) const {
    for (const std::int64_t axis : llvm::reverse(root_.order)) {
      for (const std::int64_t size : llvm::drop_begin(sizes_[axis])) {
        tile[axis] = size;
        if (ir::element_count(tile) > max_tile_elements) return;
        improve(best, evaluate(tile));
      }
    }
  }

  /// Tiles that are equally long along each axis, as far as the shape allows.
  void try_even(Tiling& best, Tile tile) const {
    for (std::int64_t side = 2; side <= 256; side *= 2) {
      const Tile before = tile;
      for (const unsigned axis : llvm::seq(tile.size())) {
        if (const auto sizes = between(axis, 1, side); !sizes.empty()) tile[axis] = sizes.back();
      }
      if (tile == before || ir::element_count(tile) > max_tile_elements) return;
      improve(best, evaluate(tile));
    }
  }

  /// Doubles whichever axis gains most, for as long as that helps.
  void try_growing(Tiling& best, Tile tile) const {
    double least = std::numeric_limits<double>::infinity();
    for (int futile = 0; futile < 3 && ir::element_count(tile) < max_tile_elements; ++futile) {
      Tiling next{.cost = std::numeric_limits<double>::infinity()};
      for (const std::int64_t axis : llvm::reverse(root_.order)) {
        const auto larger = between(axis, tile[axis] + 1, 3 * tile[axis]);
        if (larger.empty()) continue;
        Tile grown = tile;
        grown[axis] = llvm::is_contained(larger, 2 * tile[axis]) ? 2 * tile[axis] : larger.back();
        improve(next, evaluate(grown));
      }
      if (next.tile.empty()) return;
      tile = next.tile;
      if (next.cost < least) futile = -1;
      least = std::min(least, next.cost);
      improve(best, std::move(next));
    }
  }

  /// Halves an axis, or lengthens one, or both.
  bool try_trading(Tiling& best) const {
    const Tile tile = best.tile;
    bool improved = false;
    for (const unsigned giver : llvm::seq(tile.size() + 1)) {
      Tile shrunk = tile;
      if (giver < tile.size()) {
        const auto smaller = between(giver, tile[giver] / 2, tile[giver] - 1);
        if (smaller.empty()) continue;
        shrunk[giver] = smaller.front();
        improved |= improve(best, evaluate(shrunk));
      }
      for (const unsigned taker : llvm::seq(tile.size())) {
        if (taker == giver) continue;
        Tile traded = shrunk;
        for (const std::int64_t size : between(taker, tile[taker] + 1, 3 * tile[taker])) {
          traded[taker] = size;
          improved |= improve(best, evaluate(traded));
        }
      }
    }
    return improved;
  }

  /// In a tile that is neither at a border nor better aligned than the others.
  Axes axes_of(const Box& box, llvm::ArrayRef<std::int64_t> shape,
               llvm::ArrayRef<std::int64_t> order, llvm::ArrayRef<std::int64_t> grid) const {
    auto typical = llvm::map_to_vector(
        grid, [](std::int64_t count) { return count > 2 ? ((count - 2) / 2) | 1 : 0; });
    if (batch_) typical[batch_->axis] = 0;
    return llvm::map_to_vector<6>(llvm::reverse(order), [&](std::int64_t axis) {
      return Axis{static_cast<unsigned>(axis), box[axis].origin.evaluate(typical), box[axis].size,
                  shape[axis]};
    });
  }

  bool is_buffer(mlir::Value tensor) const {
    return llvm::any_of(llvm::ArrayRef(group_.stages).drop_front(group_.roots),
                        [&](auto* stage) { return stage->op == tensor.getDefiningOp(); });
  }

  Tiling evaluate(llvm::ArrayRef<std::int64_t> tile) const {
    Tiling tiling{.tile = llvm::to_vector(tile), .regions = infer_regions(group_, tile)};
    tiling.tiles = static_cast<double>(ir::element_count(tiling.regions.grid));
    Work work;
    llvm::SmallMapVector<mlir::Value, Use, 8> uses;
    for (const std::size_t i : llvm::seq(group_.stages.size())) add_stage(i, tiling, work, uses);

    llvm::SmallVector<double, 4> loads(group_.stages.size());
    for (const auto& [tensor, use] : uses) {
      if (add_copy(tensor, use, tiling, work)) continue;
      work.bytes += use.bytes * (use.is_broadcast ? cached_share : 1);
      for (auto [total, own] : llvm::zip(loads, use.loads)) total += own;
    }
    for (const double count : loads) work.add_stage(count);

    const double busy =
        std::max((work.instructions / instructions_per_cycle) + (work.bytes / bytes_per_cycle),
                 least_cycles_per_block);
    const double resident = std::clamp(std::floor(shared_bytes_ / (tiling.scratch_bytes + 1)), 1.0,
                                       max_resident_blocks);
    double turns = tiling.tiles / processors;
    if (batch_) {
      const unsigned axis = batch_->axis;
      turns *= static_cast<double>(batch_->nominal_size) /
               static_cast<double>(tile[axis] * tiling.regions.grid[axis]);
    }
    tiling.bytes = work.bytes * tiling.tiles;
    tiling.cycles = busy * tiling.tiles;
    // The last block to start has the machine to itself.
    const double alone =
        (work.instructions / instructions_per_cycle) + (work.bytes / lone_bytes_per_cycle);
    tiling.cost = (busy * turns) + (alone / 2) + (work.latency * std::max(turns / resident, 1.0));
    return tiling;
  }

  void add_stage(std::size_t index, Tiling& tiling, Work& work,
                 llvm::SmallMapVector<mlir::Value, Use, 8>& uses) const {
    const StageSummary& stage = *group_.stages[index];
    const Axes axes =
        axes_of(tiling.regions.boxes[index], stage.shape, stage.order, tiling.regions.grid);
    const double positions = count_of(axes);
    work.instructions += positions * (stage.work + index_instructions);

    Point middle;
    for (const unsigned variable : llvm::seq(stage.domain.variable_count())) {
      middle.push_back(stage.domain.range(ir::IndexExpr::variable(variable)).hi / 2);
    }
    for (const Axis& axis : axes)
      middle[axis.variable] = std::max<std::int64_t>(axis.first + (axis.size / 2), 0);
    for (const auto& [tensor, stream] : streams_[index]) {
      const std::int64_t bytes = ir::element_bytes(tensor.getType());
      const double accesses = positions * stream.accesses;
      const bool is_own = tensor.getDefiningOp() == stage.op;
      work.instructions += accesses * index_instructions;
      if (is_buffer(tensor)) {
        if (is_own) tiling.scratch_bytes += positions * static_cast<double>(bytes);
        continue;
      }
      double each = bytes_per_access(stream.offset, bytes, axes, middle);
      if (stream.fold_axes.empty()) {
        each *= run_penalty(axes, bytes);
      } else {
        each = std::min(each, bytes_per_access(stream.offset, bytes, stream.fold_axes, middle));
      }
      Use& use = uses[tensor];
      use.bytes += accesses * each;
      use.wanted += accesses * static_cast<double>(bytes);
      use.is_broadcast &= stream.is_broadcast;
      use.is_written = is_own || tensor.getDefiningOp<ir::DestinationOp>();
      use.loads.resize(group_.stages.size());
      if (!use.is_written && !stream.is_broadcast) use.loads[index] = accesses * each;
    }
  }

  /// Has the tile copy `tensor`, if that pays and fits.
  bool add_copy(mlir::Value tensor, const Use& use, Tiling& tiling, Work& work) const {
    const auto shape = ir::shape_of(tensor);
    if (use.is_written || tiling.copies.size() == max_copies || shape.empty()) return false;
    // The first cache serves repeated reads of a broadcast operand, unless they are scattered.
    if (use.is_broadcast && use.bytes < 4 * use.wanted) return false;

    const std::int64_t bytes = ir::element_bytes(tensor.getType());
    const auto& grid = tiling.regions.grid;
    Box box = needed_box(tensor, group_, tiling.regions.boxes, ir::Domain(grid));
    const Axes axes = axes_of(box, shape, memory_order(tensor), grid);
    const double elements = count_of(axes);
    const double size = elements * static_cast<double>(bytes);
    if (elements < warp_size || size * least_saving > use.bytes ||
        tiling.scratch_bytes + size > shared_bytes_) {
      return false;
    }
    const ir::IndexExpr offset = ir::memory_offset(tensor, ir::identity_coordinates(shape.size()));
    const double moved = elements * bytes_per_access(offset, bytes, axes, Point(shape.size())) *
                         run_penalty(axes, bytes);
    if (moved * least_saving > use.bytes) return false;

    work.instructions += elements * 2 * index_instructions;
    work.bytes += moved * (use.is_broadcast ? cached_share : 1);
    work.add_stage(moved);
    // Padding keeps a warp's threads in different banks only while they share a row.
    if (is_narrow(axes) ||
        is_narrow(axes_of(tiling.regions.boxes.front(), root_.shape, root_.order, grid))) {
      work.latency += memory_latency;
    }
    tiling.scratch_bytes += size;
    tiling.copies.emplace_back(tensor, std::move(box));
    return true;
  }

  const Group& group_;
  const StageSummary& root_;
  double shared_bytes_;
  std::optional<Batch> batch_;
  /// For each axis of the root.
  llvm::SmallVector<Sizes, 6> sizes_;
  /// For each stage of the group.
  llvm::SmallVector<Streams, 0> streams_;
};

}  // namespace

TilingPolicy block_tiling(std::int64_t shared_bytes) {
  const auto limit = static_cast<double>(shared_bytes);
  return {.choose_tile = [=](const Group& group) { return BlockSearch(group, limit).choose(); },
          .cost_as_kernel = [](const Tiling& tiling) { return tiling.cost + cycles_per_launch; },
          .max_scratch_bytes = limit};
}

}  // namespace braze::passes
