#include "codegen/cpu/prefetch.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Matchers.h>

#include <cmath>
#include <numeric>

#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fold_plan.h"
#include "ir/analysis/accesses.h"
#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// A tensor smaller than this is likely to be in a core's own cache.
constexpr std::int64_t least_tensor_bytes = 512 << 10;
/// A smaller one than this may be in its first cache.
constexpr std::int64_t least_bytes_past_first_cache = 64 << 10;
/// Prefetching more than this would push the current tile out of a core's own cache.
constexpr std::int64_t most_bytes_per_tile = 128 << 10;
/// The rows of a product come in order, so a larger tile of those is fetched this far ahead.
constexpr std::int64_t bytes_ahead_in_a_tile = 16 << 10;
/// Each tensor that is prefetched takes a cursor, which lives in a register or on the stack.
constexpr std::size_t most_streams = 6;
/// Memory keeps up by itself with a kernel that does this much with each byte.
constexpr double most_instructions_per_byte = 16;
/// A lone stage that does less than this keeps the memory busy by itself.
constexpr double least_instructions_per_position = 6;
constexpr double least_instructions_per_streamed_byte = 2;
/// A kernel that takes less time than this for each byte is bound by its loads and stores.
constexpr double most_light_cycles_per_byte = 0.22;
/// Where a tile writes several runs, each must be this long for stores to prefetch ahead in it.
constexpr std::int64_t least_run_bytes = 2048;
/// A contraction keeps the units busier than other stages do.
constexpr double instructions_per_product = 0.25;
/// More lines than this at once are prefetched by a loop.
constexpr std::int64_t most_unrolled_lines = 16;

/// Where a tile's part of a tensor ends, and how far the next tile's is from it, in elements.
struct Advance {
  IndexExpr end;
  ir::Size step;
  /// Whether each tile takes the run of memory after the last one's. Otherwise it has many runs.
  bool is_one_run;
  /// The elements in a tile's part.
  double touched;
  /// The distance between its runs, or 0 if it has one.
  std::int64_t pitch;
};

/// `finest_stride`, as a formula where it is one.
ir::Size stride_of(const IndexExpr& offset, unsigned variable) {
  const std::int64_t stride = std::llround(ir::finest_stride(offset, variable));
  for (const auto& [atom, coefficient] : offset.terms()) {
    if (!atom.depends_on(variable) || coefficient.example() == 0) continue;
    if (stride % coefficient.example() == 0) return coefficient * (stride / coefficient.example());
  }
  return stride;
}

/// How the tiles move through `tensor`, if they do. This is an estimate from the first tile, since
/// a wrong address is harmless.
std::optional<Advance> advance_of(Value tensor, ir::KernelOp kernel) {
  llvm::SmallVector<IndexExpr> offsets;
  ir::StageOp stage;
  for (auto candidate : kernel.getOps<ir::StageOp>()) {
    const ir::Accesses accesses(candidate);
    for (const ir::Accesses::Site* site : accesses.sites_in(*candidate.getBody())) {
      if (site->tensor == tensor) offsets.push_back(*site->value);
    }
    stage = candidate;
    if (!offsets.empty()) break;
  }
  if (offsets.empty()) return std::nullopt;

  const ir::Domain domain = ir::domain_of(stage);
  const IndexExpr offset = domain.simplify(offsets.front());
  ir::Extents near(domain.variable_count());
  ir::Extents far(domain.variable_count());
  IndexExpr shift;
  llvm::SmallVector<std::int64_t> strides;
  auto touched = static_cast<double>(offsets.size());
  for (const unsigned variable : llvm::seq(domain.variable_count())) {
    far[variable] = domain.range(IndexExpr::variable(variable)).hi;
    const ir::Size stride = stride_of(offset, variable);
    if (variable < stage.getShape().size()) {
      const IndexExpr origin = (*stage.getOrigin())[variable];
      far[variable] =
          std::min(origin.constant_term() + (*stage.getTile())[variable] - 1, far[variable]);
      shift = shift + (origin - origin.constant_term()) * stride;
    }
    if (offset.depends_on(variable)) touched *= far[variable].estimate() + 1;
    if (far[variable].example() > 0) strides.push_back(stride.example());
  }
  ir::Interval run{ir::Interval::limit, -ir::Interval::limit};
  for (const IndexExpr& e : offsets) {
    run = {std::min(run.lo, e.evaluate(near)), std::max(run.hi, e.evaluate(far))};
  }

  // An axis that has one tile now may still be in the grid.
  unsigned axis = kernel.getGrid().size() - 1;
  while (axis > 0 && kernel.getGrid()[axis] == 1) --axis;
  const ir::Size step = shift.coefficient(IndexExpr::variable(axis));
  if (step <= 0) return std::nullopt;
  const bool is_one_run =
      step <= 2 * run.size() && run.size() <= 3 * step && 2 * touched >= run.size().estimate();
  std::int64_t pitch = 0;
  for (const std::int64_t stride : strides) {
    if (stride > step.example()) pitch = std::gcd(pitch, stride);
  }
  return Advance{shift + run.hi + 1, step, is_one_run, touched, pitch};
}

/// Whether a tile's part of `tensor` is in several runs, each of which ends before the hardware
/// prefetcher is far ahead in it.
bool has_short_runs(const Advance& advance, Value tensor, const Caches& caches) {
  constexpr double least_runs = 1.5;
  constexpr double most_run_bytes = 16 << 10;
  // The last cache serves a smaller tensor soon enough.
  constexpr double least_bytes_in_all = 4 << 20;
  const auto element = static_cast<double>(ir::element_bytes(tensor.getType()));
  const double run = advance.step.estimate();
  // Runs that are a large power of two apart fall in few of the second cache's sets, and push each
  // other out sooner. The limit leaves room for crowding by a factor of four.
  constexpr double way_bytes = 64 << 10;
  const auto period = static_cast<double>(advance.pitch & -advance.pitch);
  const double crowding = std::min(period, way_bytes / element) / run;
  const double room = advance.touched * std::max(crowding / 4, 1.0);
  return advance.touched >= least_runs * run && run * element <= most_run_bytes &&
         room * element <= static_cast<double>(caches.most_bytes_of_short_runs) &&
         ir::element_count(tensor).estimate() * element >= least_bytes_in_all;
}

/// Whether a contraction reads `tensor` by a load that passes `test`.
bool is_operand(Value tensor, llvm::function_ref<bool(ir::Contraction, mlir::Operation*)> test) {
  return llvm::any_of(tensor.getUsers(), [&](mlir::Operation* load) {
    auto stage = load->getParentOfType<ir::StageOp>();
    const auto contraction = stage ? ir::Contraction::of(stage) : std::nullopt;
    return contraction && test(*contraction, load);
  });
}

bool is_prefetched_by_a_contraction(Value tensor) {
  return is_operand(tensor, [](ir::Contraction contraction, mlir::Operation* load) {
    return contraction.b == load || prefetches_its_rows(contraction);
  });
}

/// Whether `tensor` is an argument whose rows a contraction reads where they lie.
bool is_multiplied_in_place(Value tensor) {
  return tensor.getDefiningOp<ir::InputOp>() &&
         is_operand(tensor, [](ir::Contraction contraction, mlir::Operation* load) {
           return contraction.a == load;
         });
}

/// The instructions for one position of `body`. Long folds are left out, since they advance the
/// cursors themselves.
double instructions_in(mlir::Block& body) {
  double count = 0;
  for (mlir::Operation& op : body) {
    count += ir::instruction_count(&op);
    auto fold = llvm::dyn_cast<ir::FoldOp>(op);
    if (fold && is_long(fold)) continue;
    const std::int64_t runs = fold ? nominal_terms(fold) : 1;
    for (mlir::Region& region : op.getRegions()) {
      count += instructions_in(region.front()) * static_cast<double>(runs) / op.getNumRegions();
    }
  }
  return count;
}

/// Whether two stages of `kernel` read `tensor`. Memory is idle during the second of those passes.
bool is_read_twice(Value tensor, ir::KernelOp kernel) {
  return llvm::count_if(kernel.getOps<ir::StageOp>(), [&](ir::StageOp stage) {
           return llvm::any_of(tensor.getUsers(), [&](mlir::Operation* user) {
             return llvm::isa<ir::LoadOp>(user) && stage->isAncestor(user);
           });
         }) > 1;
}

std::int64_t bytes_of(Value tensor) {
  return ir::element_count(tensor).example() * ir::element_bytes(tensor.getType());
}

}  // namespace

bool is_far(Value tensor) {
  return !ir::is_scratch(tensor) && bytes_of(tensor) >= least_tensor_bytes;
}

Prefetcher::Prefetcher(VectorBuilder& builder, KernelFrame& frame, ir::KernelOp kernel,
                       llvm::ArrayRef<Value> tensors)
    : builder_(builder) {
  const ir::Unrecorded unrecorded;
  if (kernel.getGrid().empty()) return;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    const auto positions = ir::element_count(*stage.getTile()).estimate();
    if (auto contraction = ir::Contraction::of(stage)) {
      instructions_per_tile_ += positions * instructions_per_product *
                                ir::element_count(contraction->fold.getShape()).estimate();
      continue;
    }
    stage.getBody()->walk([&](mlir::Operation* op) {
      instructions_per_tile_ += positions * ir::runs_per_position(op) * ir::instruction_count(op);
    });
  }

  const auto stages = kernel.getOps<ir::StageOp>();
  const bool contracts = ir::has_contraction(kernel);
  const double positions = ir::element_count(*(*stages.begin()).getTile()).estimate();
  const bool only_streams =
      llvm::any_of(tensors, [&](Value tensor) { return frame.memory_of(tensor).streamed; }) &&
      instructions_per_tile_ * ir::element_count(kernel.getGrid()).estimate() <
          least_instructions_per_streamed_byte * static_cast<double>(kernel.getBytes());
  const bool keeps_memory_busy =
      llvm::hasSingleElement(stages) &&
      (instructions_per_tile_ < least_instructions_per_position * positions || only_streams);

  const Caches& caches = builder.target().caches;
  const auto moved = static_cast<double>(kernel.getBytes());
  const bool cache_keeps_up =
      !contracts && moved <= static_cast<double>(caches.keeps_up_within) &&
      static_cast<double>(kernel.getCycles()) < most_light_cycles_per_byte * moved;
  const mlir::Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  for (const Value tensor : tensors) {
    Memory& memory = frame.memory_of(tensor);
    const std::int64_t element = ir::element_bytes(tensor.getType());
    if (memory.streamed || bytes_of(tensor) < least_bytes_past_first_cache ||
        is_prefetched_by_a_contraction(tensor))
      continue;
    if (is_far(tensor) && !contracts) memory.masked_ahead = caches.masked_ahead_bytes / element;
    const std::optional<Advance> advance = advance_of(tensor, kernel);
    if (!advance) continue;
    const std::int64_t bytes = advance->step.example() * element;
    if (!contracts && (advance->is_one_run ? keeps_memory_busy : bytes >= least_run_bytes))
      memory.write_ahead = caches.write_ahead_bytes / element;
    if (!is_far(tensor) || (cache_keeps_up && !is_read_twice(tensor, kernel))) continue;
    if (!advance->is_one_run) {
      const bool hardware_follows =
          llvm::hasSingleElement(stages) &&
          advance->touched <= static_cast<double>(caches.followed_runs) * advance->step.estimate();
      if (!hardware_follows && has_short_runs(*advance, tensor, caches))
        memory.next_tile = advance->step;
      continue;
    }
    if (keeps_memory_busy || ranges_.size() == most_streams) continue;
    const bool is_large = bytes > most_bytes_per_tile;
    if ((is_large && !is_multiplied_in_place(tensor)) ||
        instructions_per_tile_ > most_instructions_per_byte * static_cast<double>(bytes)) {
      continue;
    }
    const bool writes = ir::is_written_by(kernel, tensor);
    if (writes && !caches.prefetches_results) continue;
    const ir::Size back = is_large ? (advance->step * element) - bytes_ahead_in_a_tile : 0;
    ranges_.push_back({memory.address, (advance->end * element) - back, bytes,
                       !advance->step.is_constant(), writes,
                       LLVM::AllocaOp::create(builder, pointer, pointer, builder.integer(1))});
  }
}

void Prefetcher::start(const Tile& tile) {
  started_ = true;
  for (const Range& range : ranges_) {
    const Value next = builder_.bytes_past(range.address, tile.evaluate(range.first));
    LLVM::StoreOp::create(builder_, next, range.cursor);
  }
}

void Prefetcher::advance(mlir::Block& body, std::int64_t positions) {
  if (positions > 1 && !ranges_.empty())
    advance_by(instructions_in(body) * static_cast<double>(positions));
}

void Prefetcher::advance_by_products(double count) { advance_by(count * instructions_per_product); }

void Prefetcher::advance_by(double instructions) {
  if (!started_) return;
  const double share = instructions / instructions_per_tile_;
  for (const Range& range : ranges_) {
    const std::int64_t bytes = std::llround(share * static_cast<double>(range.bytes_per_tile));
    const Value cursor = LLVM::LoadOp::create(builder_, range.address.getType(), range.cursor);
    const auto past_cursor = [&](Value distance) {
      return mlir::matchPattern(distance, mlir::m_Zero()) ? cursor
                                                          : builder_.bytes_past(cursor, distance);
    };
    const auto fetch = [&](Value line) {
      builder_.prefetch(past_cursor(line), range.writes ? Use::writing : Use::later);
    };
    const std::int64_t end = std::max<std::int64_t>(bytes - 8, 1);
    if (end > most_unrolled_lines * cache_line_bytes) {
      builder_.for_each(builder_.integer(0), builder_.integer(end), fetch,
                        builder_.integer(cache_line_bytes));
    } else {
      for (std::int64_t line = 0; line < end; line += cache_line_bytes)
        fetch(builder_.integer(line));
    }
    builder_.tag("prefetch");
    LLVM::StoreOp::create(builder_,
                          past_cursor(range.varies ? builder_.argument(bytes, builder_.getI64Type())
                                                   : builder_.integer(bytes)),
                          range.cursor);
  }
}

}  // namespace braze::codegen::cpu
