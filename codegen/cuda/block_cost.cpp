// Threads go in warps of 32, and memory serves a warp in sectors of 32 bytes. The model counts the
// sectors of a few sample warps. Where reading a tensor in place would touch many more than one
// pass in its own order does (a transpose, a window, a row that is read twice), the tile copies it
// into scratch first.

#include "codegen/cuda/block_cost.h"

#include <llvm/ADT/MapVector.h>

#include <cmath>

#include "codegen/cuda/product_plan.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cuda {
namespace {

using passes::Box;
using passes::StageSummary;
using passes::TensorUse;

constexpr std::int64_t warp_size = abi::warp_size;
constexpr std::int64_t sector_bytes = abi::sector_bytes;

// The model describes a nominal GPU, about an A100. Only the ratios of its numbers matter.

constexpr double processors = 100;
/// A multiprocessor holds 2,048 threads.
constexpr double max_resident_blocks = 2048.0 / usual_threads;
constexpr double instructions_per_cycle = 128;
/// What memory gives one multiprocessor when all are busy, and when it is alone.
constexpr double bytes_per_cycle = 10;
constexpr double lone_bytes_per_cycle = 64;
/// A multiprocessor cannot start blocks faster than this.
constexpr double least_cycles_per_block = 256;
/// The latencies are in cycles.
constexpr double shared_latency = 30;
constexpr double barrier_latency = 100;
constexpr double memory_latency = 600;
/// What the threads of a block load before any of them waits.
constexpr double bytes_in_flight = 16384;
/// The index arithmetic that finds a position, and that each access adds to its one instruction.
constexpr double index_instructions = 3;
/// Starting a new run of memory costs as much as this many more bytes.
constexpr double bytes_per_run = 32;
/// What an operand that is broadcast costs, since the second cache holds it.
constexpr double cached_share = 0.25;

/// Tensor cores do this many multiply-adds of 16 bits in the time of one ordinary instruction.
constexpr double tensor_core_gain = 16;

/// A copy must divide the traffic by this much.
constexpr double least_saving = 1.3;
/// A broadcast operand is copied only if reading it in place moves this many times the bytes
/// wanted.
constexpr double least_broadcast_waste = 4;
/// Each copy is a stage, and adds to the code.
constexpr std::size_t max_copies = 8;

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
    const auto move = [&](const Axis& axis, std::int64_t step) {
      point[axis.variable] = std::clamp<std::int64_t>(axis.first + step, 0, axis.extent - 1);
    };
    llvm::SmallVector<std::int64_t, 6> steps;
    for (std::int64_t rest = warp * warp_size; const Axis& axis : axes) {
      move(axis, steps.emplace_back(rest % axis.size));
      rest /= axis.size;
    }
    llvm::SmallVector<std::int64_t, warp_size> sectors;
    for ([[maybe_unused]] const std::int64_t thread : llvm::seq(threads)) {
      const auto sector = llvm::divideFloorSigned(offset.example_at(point) * bytes, sector_bytes);
      if (!llvm::is_contained(llvm::reverse(sectors), sector)) sectors.push_back(sector);
      for (auto [axis, step] : llvm::zip_equal(axes, steps)) {
        if (++step == axis.size) step = 0;
        move(axis, step);
        if (step != 0) break;
      }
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

/// How a stage's threads can be spread over one of its uses of a tensor.
struct Spread {
  const TensorUse* use;
  /// The axes of the fold around the use, which threads may take in place of the stage's own.
  Axes fold_axes;
  bool is_broadcast = false;
};

Spread spread_of(const StageSummary& stage, const TensorUse& use) {
  Spread spread{&use};
  const auto ignores = [&](unsigned variable, const ir::Size& extent) {
    return extent > 1 && !use.offset.depends_on(variable);
  };
  for (const auto [axis, extent] : llvm::enumerate(stage.shape)) {
    spread.is_broadcast |= ignores(axis, extent);
  }
  auto fold = use.first->getParentOfType<ir::FoldOp>();
  if (!fold) return spread;
  // A copy would suit a short fold of any length too, but its box would split the classes of sizes.
  const bool runs_in_one_thread = ir::ways_of(fold) == 1 && ir::are_constant(fold.getShape());
  for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
    const auto variable = static_cast<unsigned>(fold.getFirst() + axis);
    spread.is_broadcast |= ignores(variable, extent);
    if (!runs_in_one_thread)
      spread.fold_axes.push_back({variable, 0, extent.example(), extent.example()});
  }
  llvm::sort(spread.fold_axes, [&](const Axis& a, const Axis& b) {
    return std::pair(ir::finest_stride(use.offset, a.variable), a.variable) <
           std::pair(ir::finest_stride(use.offset, b.variable), b.variable);
  });
  return spread;
}

/// What one block does.
struct Work {
  double instructions = 0;
  double bytes = 0;
  double latency = 0;
  /// The shared memory that contractions use in turn.
  double staging_bytes = 0;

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

/// The cycles that a block waits in the row pass of `stage`, whose steps each need the last.
double row_pass_latency(const StageSummary& stage, double positions) {
  constexpr double threads = usual_threads;
  ir::StageOp op = stage.op;
  if (!ir::has_row_pass(op)) return 0;
  const double length = stage.shape.back().estimate();
  if (op.getScans()) return std::ceil(positions / length / threads) * length * shared_latency;
  const double passes = std::ceil(std::log2(length));
  return passes *
         (barrier_latency + (std::ceil(positions / 2 / threads) * passes / 2 * shared_latency));
}

class Model {
 public:
  Model(const Group& group, std::optional<Batch> batch, const Target& target)
      : group_(group),
        root_(*group.stages.front()),
        chip_(target.chip),
        shared_bytes_(static_cast<double>(target.scratch_bytes())),
        batch_(batch) {
    for (const StageSummary* stage : group.stages) {
      auto& spreads = spreads_.emplace_back();
      for (const TensorUse& use : stage->uses) {
        spreads.push_back(spread_of(*stage, use));
        if (llvm::isa<ir::FetchOp>(use.first)) continue;
        const mlir::Value tensor = use.tensor;
        if (group.is_scratch(tensor)) continue;
        const ir::Coordinates all = ir::identity_coordinates(ir::shape_of(tensor).size());
        layouts_[tensor] = {ir::memory_order(tensor), ir::memory_offset(tensor, all)};
      }
    }
  }

  Tiling operator()(ir::Sizes tile) const {
    Tiling tiling{.tile = ir::Extents(tile), .regions = infer_regions(group_, tile)};
    tiling.tiles = ir::element_count(tiling.regions.grid).estimate();
    Work work;
    llvm::SmallMapVector<mlir::Value, Use, 8> uses;
    for (const std::size_t i : llvm::seq(group_.stages.size())) add_stage(i, tiling, work, uses);
    tiling.scratch_bytes += work.staging_bytes;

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
               (tile[axis].estimate() * tiling.regions.grid[axis].estimate());
    }
    tiling.bytes = work.bytes * tiling.tiles;
    tiling.cycles = busy * tiling.tiles;
    // The last block to start has the machine to itself.
    const double alone =
        (work.instructions / instructions_per_cycle) + (work.bytes / lone_bytes_per_cycle);
    tiling.cost = (busy * turns) + (alone / 2) + (work.latency * std::max(turns / resident, 1.0));
    return tiling;
  }

 private:
  /// In a tile that is neither at a border nor better aligned than the others.
  Axes axes_of(const Box& box, ir::Sizes shape, llvm::ArrayRef<std::int64_t> order,
               ir::Sizes grid) const {
    auto typical = llvm::map_to_vector(ir::examples_of(grid), [](std::int64_t count) {
      return count > 2 ? ((count - 2) / 2) | 1 : 0;
    });
    if (batch_) typical[batch_->axis] = 0;
    return llvm::map_to_vector<6>(llvm::reverse(order), [&](std::int64_t axis) {
      return Axis{static_cast<unsigned>(axis), box[axis].origin.example_at(typical),
                  box[axis].size.example(), shape[axis].example()};
    });
  }

  void add_stage(std::size_t index, Tiling& tiling, Work& work,
                 llvm::SmallMapVector<mlir::Value, Use, 8>& uses) const {
    const StageSummary& stage = *group_.stages[index];
    const Axes axes =
        axes_of(tiling.regions.boxes[index], stage.shape, stage.order, tiling.regions.grid);
    const double positions = count_of(axes);
    work.instructions += positions * ((stage.contraction ? 0 : stage.work) + index_instructions);
    work.latency += row_pass_latency(stage, positions);
    if (stage.contraction) add_product(*stage.contraction, tiling.regions.boxes[index], work);

    Point middle;
    for (const unsigned variable : llvm::seq(stage.domain.variable_count())) {
      middle.push_back(stage.domain.range(ir::IndexExpr::variable(variable)).hi.example() / 2);
    }
    for (const Axis& axis : axes)
      middle[axis.variable] = std::max<std::int64_t>(axis.first + (axis.size / 2), 0);
    for (const Spread& spread : spreads_[index]) {
      if (stage.contraction && !spread.use->is_written) continue;
      const mlir::Value tensor = spread.use->tensor;
      auto fetch = llvm::dyn_cast<ir::FetchOp>(spread.use->first);
      const std::int64_t bytes = ir::element_bytes(fetch ? fetch.getType() : tensor.getType());
      const double accesses = positions * spread.use->count;
      work.instructions += accesses * index_instructions;
      if (!fetch && group_.is_scratch(tensor)) {
        if (!spread.use->is_written) continue;
        tiling.scratch_bytes += positions * static_cast<double>(bytes);
        if (!llvm::is_contained(group_.kept, tensor)) continue;
      }
      double each = bytes_per_access(spread.use->offset, bytes, axes, middle);
      if (spread.fold_axes.empty()) {
        each *= run_penalty(axes, bytes);
      } else {
        each =
            std::min(each, bytes_per_access(spread.use->offset, bytes, spread.fold_axes, middle));
      }
      if (fetch) {
        if (spread.use->offset.has_variables()) work.bytes += accesses * each;
        continue;
      }
      Use& use = uses[tensor];
      use.bytes += accesses * each;
      use.wanted += accesses * static_cast<double>(bytes);
      use.is_broadcast &= spread.is_broadcast;
      use.is_written |= spread.use->is_written;
      use.loads.resize(group_.stages.size());
      if (!spread.use->is_written && !spread.is_broadcast) use.loads[index] = accesses * each;
    }
  }

  /// Parts are computed whole, however little of them the box fills.
  void add_product(ir::Contraction contraction, const Box& box, Work& work) const {
    const ProductPlan plan(
        contraction, llvm::map_to_vector(box, [](const passes::Span& span) { return span.size; }),
        chip_);
    const double steps =
        plan.parts().estimate() * ceil_div(plan.chunks, chunks_in_a_step).estimate();
    const auto height = static_cast<double>(plan.height);
    const auto width = static_cast<double>(plan.width);
    const auto step_bytes = static_cast<double>(chunks_in_a_step * abi::vector_bytes);
    // A thread or a warp reads a word of shared memory for each of its rows and columns.
    const double words = step_bytes / 4 * (height + width) * (plan.uses_tensor_cores ? 3 : 16);
    const double products =
        height * width * step_bytes / (plan.uses_tensor_cores ? 2 * tensor_core_gain : 4);
    work.instructions += steps * (products + words);
    for (auto [load, lines] : {std::pair(contraction.a, height), std::pair(contraction.b, width)}) {
      if (!group_.is_scratch(load.getSource()))
        work.bytes += steps * lines * step_bytes * cached_share;
    }
    work.latency += (plan.parts().estimate() * memory_latency) +
                    (steps * memory_latency / static_cast<double>(plan.slots));
    work.staging_bytes = std::max(work.staging_bytes, static_cast<double>(plan.staging_bytes()));
  }

  /// Has the tile copy `tensor`, if that pays and fits.
  bool add_copy(mlir::Value tensor, const Use& use, Tiling& tiling, Work& work) const {
    const auto shape = ir::shape_of(tensor);
    if (use.is_written || tiling.copies.size() == max_copies || shape.empty()) return false;
    // The first cache serves repeated reads of a broadcast operand, unless they are scattered.
    if (use.is_broadcast && use.bytes < least_broadcast_waste * use.wanted) return false;

    const std::int64_t bytes = ir::element_bytes(tensor.getType());
    const auto& grid = tiling.regions.grid;
    const Box box = needed_box(tensor, group_, tiling.regions.boxes, ir::Domain(grid));
    const auto& [order, offset] = layouts_.at(tensor);
    const Axes axes = axes_of(box, shape, order, grid);
    const double elements = count_of(axes);
    const double size = elements * static_cast<double>(bytes);
    if (elements < warp_size || size * least_saving > use.bytes ||
        tiling.scratch_bytes + size > shared_bytes_) {
      return false;
    }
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
    tiling.copies.push_back({tensor});
    return true;
  }

  const Group& group_;
  const StageSummary& root_;
  Chip chip_;
  double shared_bytes_;
  std::optional<Batch> batch_;
  /// For each stage of the group.
  llvm::SmallVector<llvm::SmallVector<Spread, 4>, 0> spreads_;
  /// Of each tensor in memory: the order of its axes, and the offset of an element.
  llvm::DenseMap<mlir::Value, std::pair<llvm::SmallVector<std::int64_t>, ir::IndexExpr>> layouts_;
};

}  // namespace

BlockCost block_cost(const Group& group, std::optional<Batch> batch, const Target& target) {
  return Model(group, batch, target);
}

}  // namespace braze::codegen::cuda
