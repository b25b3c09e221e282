#include "codegen/cpu/prefetch.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Matchers.h>

#include <cmath>

#include "codegen/cpu/fold_plan.h"
#include "ir/analysis/accesses.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// A tensor smaller than this is likely to be in a core's own cache.
constexpr std::int64_t least_tensor_bytes = 512 << 10;
/// More would push the present tile out of that cache.
constexpr std::int64_t most_bytes_per_tile = 128 << 10;
/// Each tensor that is prefetched takes a cursor, which lives in a register or on the stack.
constexpr std::size_t most_streams = 6;
/// Memory keeps up by itself with a kernel that does this much with each byte.
constexpr double most_instructions_per_byte = 16;

/// Where a tile's part of a tensor ends, and how far the next tile's is from it, in elements.
struct Advance {
  IndexExpr end;
  std::int64_t step = 0;
};

/// How the tiles move through `tensor`, if each takes the run of it after the last one's. This is
/// an estimate from the first tile, since a wrong address is harmless.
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
  Offsets near(domain.variable_count());
  Offsets far(domain.variable_count());
  IndexExpr shift;
  auto touched = static_cast<double>(offsets.size());
  for (const unsigned variable : llvm::seq(domain.variable_count())) {
    far[variable] = domain.range(IndexExpr::variable(variable)).hi;
    const std::int64_t stride = std::llround(ir::finest_stride(offset, variable));
    if (variable < stage.getShape().size()) {
      const IndexExpr origin = (*stage.getOrigin())[variable];
      far[variable] =
          std::min(far[variable], origin.constant_term() + (*stage.getTile())[variable] - 1);
      shift = shift + (origin - origin.constant_term()) * stride;
    }
    if (offset.depends_on(variable)) touched *= static_cast<double>(far[variable] + 1);
  }
  ir::Interval run{ir::Interval::limit, -ir::Interval::limit};
  for (const IndexExpr& e : offsets) {
    run = {std::min(run.lo, e.evaluate(near)), std::max(run.hi, e.evaluate(far))};
  }

  const std::int64_t step = shift.coefficient(IndexExpr::variable(kernel.getGrid().size() - 1));
  const bool follows_on = step > 0 && step <= 2 * run.size() && run.size() <= 3 * step;
  if (!follows_on || 2 * touched < static_cast<double>(run.size())) return std::nullopt;
  return Advance{shift + run.hi + 1, step};
}

/// For one position of `body`, leaving out the long folds, which are counted as they run.
double instructions_in(mlir::Block& body) {
  double count = 0;
  for (mlir::Operation& op : body) {
    count += ir::instruction_count(&op);
    auto fold = llvm::dyn_cast<ir::FoldOp>(op);
    if (fold && is_long(fold)) continue;
    const std::int64_t runs = fold ? ir::element_count(fold.getShape()) : 1;
    for (mlir::Region& region : op.getRegions()) {
      count += instructions_in(region.front()) * static_cast<double>(runs) / op.getNumRegions();
    }
  }
  return count;
}

}  // namespace

Prefetcher::Prefetcher(VectorBuilder& builder, KernelFrame& frame, ir::KernelOp kernel,
                       llvm::ArrayRef<Value> tensors)
    : builder_(builder) {
  // One stage that streams keeps the memory busy by itself.
  const bool streams =
      llvm::any_of(tensors, [&](Value tensor) { return frame.memory_of(tensor).streamed; });
  if (kernel.getGrid().empty() || (streams && llvm::hasSingleElement(kernel.getOps<ir::StageOp>())))
    return;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    const auto positions = static_cast<double>(ir::element_count(*stage.getTile()));
    stage.getBody()->walk([&](mlir::Operation* op) {
      instructions_per_tile_ += positions * ir::runs_per_position(op) * ir::instruction_count(op);
    });
  }

  const mlir::Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  for (const Value tensor : tensors) {
    const Memory& memory = frame.memory_of(tensor);
    const std::int64_t element = ir::element_bytes(tensor.getType());
    if (memory.streamed || ir::element_count(ir::shape_of(tensor)) * element < least_tensor_bytes) {
      continue;
    }
    const std::optional<Advance> advance = advance_of(tensor, kernel);
    if (!advance || ranges_.size() == most_streams) continue;
    const std::int64_t bytes = advance->step * element;
    if (bytes > most_bytes_per_tile ||
        instructions_per_tile_ > most_instructions_per_byte * static_cast<double>(bytes)) {
      continue;
    }
    const bool writes = ir::is_written_by(kernel, tensor);
    ranges_.push_back({memory.address, advance->end * element, bytes, writes,
                       LLVM::AllocaOp::create(builder, pointer, pointer, builder.integer(1))});
  }
}

void Prefetcher::start(const Tile& tile) {
  started_ = true;
  for (const Range& range : ranges_) {
    const Value next = LLVM::GEPOp::create(builder_, range.address.getType(), builder_.getI8Type(),
                                           range.address, tile.evaluate(range.end));
    LLVM::StoreOp::create(builder_, next, range.cursor);
  }
}

void Prefetcher::advance(mlir::Block& body, std::int64_t positions) {
  if (!started_ || positions == 1 || ranges_.empty()) return;
  const double share =
      instructions_in(body) * static_cast<double>(positions) / instructions_per_tile_;
  for (const Range& range : ranges_) {
    const std::int64_t bytes = std::llround(share * static_cast<double>(range.bytes_per_tile));
    const mlir::Type pointer = range.address.getType();
    const Value cursor = LLVM::LoadOp::create(builder_, pointer, range.cursor);
    const auto past_cursor = [&](Value distance) -> Value {
      if (mlir::matchPattern(distance, mlir::m_Zero())) return cursor;
      return LLVM::GEPOp::create(builder_, pointer, builder_.getI8Type(), cursor, distance);
    };
    for (std::int64_t line = 0; line < std::max<std::int64_t>(bytes - 8, 1);
         line += cache_line_bytes) {
      LLVM::Prefetch::create(builder_, past_cursor(builder_.integer(line)), range.writes ? 1 : 0,
                             /*hint=*/2, /*cache=*/1);
    }
    builder_.tag("prefetch");
    LLVM::StoreOp::create(builder_, past_cursor(builder_.size(bytes)), range.cursor);
  }
}

}  // namespace braze::codegen::cpu
