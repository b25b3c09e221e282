#include "codegen/cuda/schedule.h"

#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/product_plan.h"
#include "codegen/cuda/target.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using Point = llvm::SmallVector<std::int64_t, 16>;

// Costs are for one warp, and their unit is about the time that one sector of memory takes.

/// A multiprocessor issues four instructions in that time.
constexpr double instruction_cost = 0.25;
/// Finding an item's coordinates takes about a dozen instructions.
constexpr double item_cost = 3;
/// Each load or store computes an address, and passes through the memory pipeline.
constexpr double access_cost = 2;
/// A bank conflict replays the access, and stalls the warp meanwhile.
constexpr double conflict_cost = 6;
/// One level of a fold inside a warp, and the two barriers of a fold across warps.
constexpr double shuffle_cost = 1.5;
constexpr double exchange_cost = 16;

/// Only this many of a body's accesses are priced, which bounds the time to choose a schedule.
constexpr std::size_t max_sampled_accesses = 24;
/// The most instructions that the lanes and the items in flight may multiply a body to.
constexpr double max_unrolled_size = 800;
/// A thread loads up to this many bytes before it uses any, which takes 32 of its registers. It
/// does so for at most this many items: single elements, or vectors.
constexpr std::int64_t bytes_in_flight = 128;
constexpr std::int64_t most_scalars_in_flight = 8;
constexpr std::int64_t most_vectors_in_flight = 4;
/// A shorter run is not worth a second copy of the body for its last few positions.
constexpr std::int64_t least_run_with_tail = 256;

/// A small tile gets fewer threads, so that each has this many elements: one vector.
constexpr std::int64_t least_elements_per_thread = 4;
/// Few blocks with more shared memory than this fit a multiprocessor, so each needs more warps.
constexpr std::int64_t large_shared_bytes = 48 << 10;
constexpr std::int64_t large_block_threads = 512;

double size_of(mlir::Block& body) {
  double size = 0;
  body.walk([&](mlir::Operation* op) { size += ir::instruction_count(op); });
  return size;
}

/// The bytes of all the values that one lane of `fold` carries, rounded up to a power of two.
std::int64_t carried_bytes(ir::FoldOp fold) {
  std::uint64_t bytes = 0;
  for (const mlir::Type type : fold.getResultTypes()) bytes += ir::element_bytes(type);
  return static_cast<std::int64_t>(llvm::PowerOf2Ceil(bytes));
}

/// Whether `lanes` copies of `body` are few enough instructions.
bool can_unroll(mlir::Block& body, std::int64_t lanes) {
  return size_of(body) * static_cast<double>(lanes) <= max_unrolled_size;
}

Run run_of(ir::FoldOp fold, const ir::Accesses& accesses) {
  const auto sites = accesses.sites_in(*fold.getBody());
  const auto first = static_cast<unsigned>(fold.getFirst());
  const auto stride = [&](unsigned variable) {
    for (const ir::Accesses::Site* site : sites) {
      if (site->bytes > 0 && site->value->depends_on(variable)) {
        return ir::finest_stride(nominal(*site->value), variable);
      }
    }
    return std::numeric_limits<double>::infinity();
  };
  const ir::Size size = ir::element_count(fold.getShape());
  Run run{.variables = llvm::to_vector<4>(ir::variables_of(fold)),
          .size = size,
          .extent = size,
          .limit = size};
  if (!ir::ways_of(fold)) {
    llvm::sort(run.variables, [&](unsigned a, unsigned b) {
      return std::pair(-stride(a), a) < std::pair(-stride(b), b);
    });
  }
  for (const unsigned variable : run.variables)
    run.shape.push_back(fold.getShape()[variable - first]);
  return run;
}

std::int64_t nominal_items(llvm::ArrayRef<Run> runs, std::int64_t lanes) {
  std::int64_t count = nominal(runs.back().size) / lanes;
  for (const Run& run : runs.drop_back()) count *= nominal(run.size);
  return count;
}

/// Sets the variables of `runs` to the first position of `item`.
void move_to(Point& point, llvm::ArrayRef<Run> runs, std::int64_t lanes, std::int64_t item) {
  item = std::min(item, nominal_items(runs, lanes) - 1);
  for (const Run& run : llvm::reverse(runs)) {
    const std::int64_t unit = std::exchange(lanes, 1);
    const std::int64_t items = nominal(run.size) / unit;
    std::int64_t at = run.origin.has_symbols() ? 0 : run.origin.example_at(point);
    at = std::max<std::int64_t>(at + (item % items * unit), 0);
    item /= items;
    if (const auto extent = run.extent.as_constant()) at = std::min(at, *extent - 1);
    for (const auto [variable, extent] : llvm::reverse(llvm::zip_equal(run.variables, run.shape))) {
      point[variable] = at % nominal(extent);
      at /= nominal(extent);
    }
  }
}

llvm::SmallVector<std::int64_t, abi::warp_size> distinct_units(
    llvm::ArrayRef<std::int64_t> addresses, std::int64_t unit) {
  auto units = llvm::map_to_vector<abi::warp_size>(
      addresses, [&](std::int64_t address) { return llvm::divideFloorSigned(address, unit); });
  llvm::sort(units);
  units.erase(llvm::unique(units), units.end());
  return units;
}

/// Of one instruction in which each thread moves `bytes` from its address.
double warp_cost(llvm::ArrayRef<std::int64_t> addresses, std::int64_t bytes, bool is_shared) {
  if (!is_shared) {
    return access_cost + static_cast<double>(distinct_units(addresses, abi::sector_bytes).size());
  }
  // Wide accesses are served half or a quarter of a warp at a time.
  const std::int64_t unit = std::max<std::int64_t>(bytes, abi::bank_bytes);
  const std::int64_t banks = abi::bank_count * abi::bank_bytes / unit;
  double cost = 0;
  for (; !addresses.empty(); addresses = addresses.drop_front(banks)) {
    std::array<int, abi::bank_count> users{};
    for (const std::int64_t word : distinct_units(addresses.take_front(banks), unit))
      ++users[llvm::mod(word, banks)];
    cost += access_cost + (conflict_cost * (*llvm::max_element(users) - 1));
  }
  return cost;
}

class Scheduler {
 public:
  Scheduler(ir::StageOp stage, const ir::Accesses& accesses, const Iteration& iteration,
            llvm::ArrayRef<Run> runs, std::int64_t threads)
      : stage_(stage), accesses_(accesses), iteration_(iteration), runs_(runs), threads_(threads) {
    parts_.emplace_back();
    for (mlir::Operation& op : *stage.getBody()) {
      auto fold = llvm::dyn_cast<ir::FoldOp>(op);
      if (fold && !is_shared(fold)) fold = nullptr;
      if (fold) parts_.push_back({.fold = fold, .run = run_of(fold, accesses)});
      Part& part = fold ? parts_.back() : parts_.front();
      const double share = fold ? 1 / part.run.size.estimate() : 1;
      op.walk([&](mlir::Operation* inner) {
        const double times = ir::runs_per_position(inner) * share;
        if (inner != fold) part.instructions += ir::instruction_count(inner) * times;
        const ir::Accesses::Site* site = accesses.find(inner);
        if (site != nullptr && site->bytes > 0 && part.accesses.size() < max_sampled_accesses) {
          part.accesses.emplace_back(inner, times);
        }
      });
    }
    for (const unsigned symbol : llvm::seq(iteration.domain().variable_count())) {
      const ir::Interval range = iteration.domain().range(IndexExpr::variable(symbol));
      middle_.push_back(nominal(range.lo + range.hi) / 2);
    }
    // The next symbol is the outermost position in the grid, whose range must not matter.
    if (const unsigned next = ir::domain_of(stage).variable_count(); next < middle_.size())
      middle_[next] = 0;
  }

  Schedule choose() {
    std::int64_t longest = 1;
    std::int64_t widest = 1;
    for (Part& part : llvm::drop_begin(parts_)) {
      longest = std::max({longest, nominal(part.run.size),
                          std::min(ir::ways_of(part.fold).value_or(1), part.run.size.example())});
      widest = std::max(widest, carried_bytes(part.fold));
    }
    for (std::int64_t lanes = 1; lanes <= abi::vector_bytes; lanes *= 2) {
      if (lanes > 1 && least_cost_ < HUGE_VAL && !can_unroll(*stage_.getBody(), lanes)) break;
      // Along the positions, a team's threads are far apart: a column for each. Along the folds
      // they are side by side: a row.
      if (can_take(lanes)) {
        count_instructions({.lanes = lanes});
        const bool can_share = lanes * widest <= abi::vector_bytes;
        for (std::int64_t team = 1; team <= (can_share ? std::min(threads_, longest) : 1);
             team *= 2) {
          consider({.team = {team, threads_ / team}, .lanes = lanes});
        }
      }
      const auto divides = [&](const Part& part) {
        return lanes_in(part.run.size, lanes) == lanes;
      };
      if (longest == 1 || llvm::none_of(llvm::drop_begin(parts_), divides)) continue;
      count_instructions({.fold_lanes = lanes});
      for (std::int64_t team = 1; team <= threads_ && team * lanes < 2 * longest; team *= 2) {
        consider({.team = {team, 1}, .fold_lanes = lanes});
      }
    }
    stage_.walk([&](ir::FoldOp fold) { best_.fold_runs[fold] = run_of(fold, accesses_); });
    return best_;
  }

 private:
  struct Access {
    Access(mlir::Operation* op, double times) : op(op), times(times) {}

    mlir::Operation* op;
    /// For each position of its part.
    double times;
    /// With the lanes that are being considered.
    std::int64_t instructions = 1;
    std::int64_t bytes = 0;
  };

  /// A shared fold or, first, all that is in none.
  struct Part {
    ir::FoldOp fold;
    Run run;
    double instructions = 0;
    llvm::SmallVector<Access> accesses;

    std::int64_t lanes(const Schedule& schedule) const {
      return lanes_in(run.size, schedule.fold_lanes);
    }
  };

  bool can_take(std::int64_t lanes) const {
    const Run& run = runs_.back();
    if (iteration_.domain().simplify(mod(run.origin, lanes)) != 0) return false;
    const bool divides = lanes_in(run.size, lanes) == lanes;
    if (divides && lanes_in(run.grain(), lanes) == lanes) return true;
    return run.size.is_constant() && run.grain().is_constant() && parts_.size() == 1 &&
           run.size >= least_run_with_tail &&
           (divides || (same(run.size, run.extent) && run.origin == 0));
  }

  void count_instructions(const Schedule& schedule) {
    // Any value will do, since only whether a symbol has one matters.
    const auto has_results = [](mlir::Operation& op) { return op.getNumResults() > 0; };
    const mlir::Value placeholder = llvm::find_if(*stage_.getBody(), has_results)->getResult(0);
    Iteration at_item = iteration_;
    stage_.walk([&](ir::FoldOp fold) {
      if (is_shared(fold)) return;
      for (const unsigned variable : ir::variables_of(fold)) at_item.bind(variable, placeholder);
    });
    stage_.walk([&](ir::BindOp bind) { at_item.bind(bind.getVariable(), placeholder); });
    enter_item(at_item, runs_, schedule.lanes,
               llvm::SmallVector<mlir::Value>(runs_.size(), placeholder));
    for (Part& part : parts_) {
      Iteration inside = at_item;
      if (part.fold) enter_item(inside, part.run, part.lanes(schedule), placeholder);
      for (Access& access : part.accesses) {
        const ir::Accesses::Site& site = *accesses_.find(access.op);
        const auto pattern = inside.pattern(inside.in_lanes(*site.value));
        // An address that is data may have any alignment.
        const bool is_aligned = pattern && !llvm::isa<ir::FetchOp>(access.op);
        const std::int64_t step =
            is_aligned ? lanes_per_access(*pattern, site.bytes, abi::vector_bytes) : 1;
        access.instructions =
            pattern && llvm::all_equal(pattern->offsets) ? 1 : inside.width() / step;
        access.bytes = step * site.bytes;
      }
    }
  }

  /// Of one step of `part`, for the first warp.
  double step_cost(const Part& part, const Schedule& schedule) const {
    const Team& team = schedule.team;
    llvm::SmallVector<Point, abi::warp_size> points(abi::warp_size, middle_);
    for (const std::int64_t thread : llvm::seq(abi::warp_size)) {
      const std::int64_t worker = team.stride == 1 ? thread / team.size : thread % team.stride;
      move_to(points[thread], runs_, schedule.lanes, worker);
      if (!part.fold) continue;
      const std::int64_t lanes = part.lanes(schedule);
      // Halfway, since a window's first terms may all be padding.
      const std::int64_t first = nominal(part.run.size) / lanes / team.size / 2 * team.size;
      move_to(points[thread], part.run, lanes, first + (thread / team.stride % team.size));
    }
    const auto lanes = static_cast<double>(schedule.lanes * part.lanes(schedule));
    double cost = item_cost + (part.instructions * lanes * instruction_cost);
    for (const Access& access : part.accesses) {
      const ir::Accesses::Site& site = *accesses_.find(access.op);
      const IndexExpr offset = nominal(*site.value);
      const auto addresses = llvm::map_to_vector<32>(
          points, [&](const Point& point) { return offset.example_at(point) * site.bytes; });
      cost += access.times * static_cast<double>(access.instructions) *
              warp_cost(addresses, access.bytes, site.tensor && ir::is_scratch(site.tensor));
    }
    return cost;
  }

  void consider(const Schedule& schedule) {
    const Team& team = schedule.team;
    for (const Part& part : llvm::drop_begin(parts_)) {
      const std::optional<std::int64_t> ways = ir::ways_of(part.fold);
      if (ways && *ways != team.size * part.lanes(schedule)) return;
    }
    const std::int64_t in_warp =
        std::clamp<std::int64_t>(abi::warp_size / team.stride, 1, team.size);
    const double meeting =
        (shuffle_cost * llvm::Log2_64(in_warp) * static_cast<double>(schedule.lanes)) +
        (in_warp < team.size ? exchange_cost : 0);
    double cost = step_cost(parts_.front(), schedule);
    for (const Part& part : llvm::drop_begin(parts_)) {
      const auto steps =
          llvm::divideCeilSigned(nominal(part.run.size), part.lanes(schedule) * team.size);
      cost += meeting + (static_cast<double>(steps) * step_cost(part, schedule));
    }
    // Without a fold, idle warps leave at once. With one, the longest thread sets the time.
    const std::int64_t workers = parts_.size() == 1 ? abi::warp_size : threads_ / team.size;
    // A tile of folds may well have just one row, so the schedule must suit that.
    const bool has_one_row =
        parts_.size() > 1 && runs_.size() > 1 && !runs_.front().size.is_constant();
    const auto runs = runs_.drop_front(has_one_row ? 1 : 0);
    cost *=
        static_cast<double>(llvm::divideCeilSigned(nominal_items(runs, schedule.lanes), workers));
    if (cost < least_cost_) {
      least_cost_ = cost;
      best_ = schedule;
    }
  }

  ir::StageOp stage_;
  const ir::Accesses& accesses_;
  const Iteration& iteration_;
  llvm::ArrayRef<Run> runs_;
  std::int64_t threads_;
  llvm::SmallVector<Part, 2> parts_;
  /// Of every symbol's range.
  Point middle_;
  Schedule best_;
  double least_cost_ = std::numeric_limits<double>::infinity();
};

}  // namespace

bool is_shared(ir::FoldOp fold) {
  return llvm::isa<ir::StageOp>(fold->getParentOp()) && ir::ways_of(fold) != 1;
}

std::int64_t choose_thread_count(ir::KernelOp kernel, const ir::Size& shared_bytes) {
  if (ir::has_contraction(kernel)) return product_threads;
  if (shared_bytes.example() > large_shared_bytes) return large_block_threads;
  constexpr std::int64_t enough = usual_threads * least_elements_per_thread;
  std::int64_t most = 1;
  std::int64_t least = abi::warp_size;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    std::int64_t terms = 1;
    for (auto fold : stage.getOps<ir::FoldOp>()) {
      terms = std::max(terms, generous_bound(ir::element_count(fold.getShape())));
      least = std::clamp(ir::ways_of(fold).value_or(1), least, usual_threads);
    }
    const std::int64_t positions = generous_bound(ir::element_count(*stage.getTile()));
    most = std::max(most, std::min(positions, enough) * std::min(terms, enough));
  }
  return std::clamp<std::int64_t>(llvm::PowerOf2Ceil(most) / least_elements_per_thread, least,
                                  usual_threads);
}

Schedule choose_schedule(ir::StageOp stage, const ir::Accesses& accesses,
                         const Iteration& iteration, llvm::ArrayRef<Run> runs,
                         std::int64_t threads) {
  return Scheduler(stage, accesses, iteration, runs, threads).choose();
}

std::int64_t max_depth(mlir::Block& body, std::int64_t lanes) {
  std::int64_t bytes = 0;
  bool has_loop = false;
  body.walk([&](mlir::Operation* op) {
    has_loop |= llvm::isa<ir::FoldOp>(op);
    auto load = llvm::dyn_cast<ir::LoadOp>(op);
    if (load && !ir::is_scratch(load.getSource()) && op->getBlock() == &body) {
      // Narrower elements still take a register each.
      bytes += std::max<std::int64_t>(ir::element_bytes(load.getType()), 4) * lanes;
    }
  });
  if (has_loop || bytes == 0) return 1;
  const auto by_size =
      static_cast<std::int64_t>(max_unrolled_size / (size_of(body) * static_cast<double>(lanes)));
  return std::clamp<std::int64_t>(std::min(bytes_in_flight / bytes, by_size), 1,
                                  lanes == 1 ? most_scalars_in_flight : most_vectors_in_flight);
}

}  // namespace braze::codegen::cuda
