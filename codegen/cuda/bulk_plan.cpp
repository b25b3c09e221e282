#include "codegen/cuda/bulk_plan.h"

#include <numeric>

#include "codegen/cuda/target.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using abi::TensorTiling;
using ir::IndexExpr;

constexpr std::int64_t max_bytes = std::int64_t{1} << 40;

/// The greatest number that divides every value of `e`, less its constant; 0 if it has only that.
std::int64_t step_of(const IndexExpr& e) {
  std::int64_t step = 0;
  for (const auto& term : e.terms()) step = std::gcd(step, term.coefficient.fixed());
  return step;
}

/// Whether `at` is the stage's own position in `tensor`, whose layout is the stage's order.
bool is_dense_access(ir::StageOp stage, mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  const auto shape = stage.getShape();
  const ir::Domain domain(shape);
  const ir::Coordinates here = ir::identity_coordinates(shape.size());
  return !shape.empty() && ir::is_own_position(stage, tensor, at) &&
         domain.simplify(ir::memory_offset(tensor, here)) ==
             domain.simplify(ir::dense_offset(here, shape, *stage.getOrder()));
}

/// Adds an axis outside the others. One whose box is too long becomes two, if they divide evenly.
bool add_axis(BulkPlan& plan, const IndexExpr& origin, std::int64_t size, std::int64_t extent) {
  if (size > TensorTiling::max_box_extent) {
    const std::int64_t whole =
        std::gcd(std::gcd(size, extent), std::gcd(step_of(origin), origin.constant_term().fixed()));
    std::int64_t part = TensorTiling::max_box_extent;
    const std::int64_t unit =
        plan.tiling.rank == 0 ? abi::vector_bytes / plan.tiling.element_bytes : 1;
    while (part > 1 && whole % part != 0) part -= unit;
    return part > 1 && add_axis(plan, 0, part, part) &&
           add_axis(plan, floor_div(origin, part), size / part, extent / part);
  }
  TensorTiling& tiling = plan.tiling;
  if (tiling.rank == TensorTiling::max_rank || extent > max_narrow_extent) return false;
  const std::uint32_t axis = tiling.rank++;
  tiling.box[axis] = size;
  tiling.extents[axis] = extent;
  if (axis > 0) {
    tiling.strides[axis - 1] =
        tiling.extents[axis - 1] * (axis == 1 ? tiling.element_bytes : tiling.strides[axis - 2]);
  }
  plan.origin.push_back(origin);
  return true;
}

std::optional<BulkPlan> plan_copy(ir::StageOp stage, mlir::Value tensor,
                                  llvm::SmallVector<PaddedRead, 0> padded_reads = {}) {
  // A tensor map is made from numbers.
  if (!ir::are_constant(stage.getShape()) || !ir::are_constant(*stage.getTile()) ||
      llvm::any_of(*stage.getOrigin(), std::mem_fn(&IndexExpr::has_symbols))) {
    return std::nullopt;
  }
  const auto shape = ir::examples_of(stage.getShape());
  const std::int64_t bytes = ir::element_bytes(tensor.getType());
  const std::int64_t unit = abi::vector_bytes / bytes;
  if (ir::element_count(stage.getShape()) * bytes >= max_bytes) return std::nullopt;
  BulkPlan plan{.tensor = tensor,
                .box = {ir::Coordinates(*stage.getOrigin()), ir::examples_of(*stage.getTile())},
                .tiling = {.element_bytes = static_cast<std::uint32_t>(bytes)},
                .padded_reads = std::move(padded_reads)};
  for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
    if (shape[axis] == 1) continue;
    IndexExpr& origin = plan.box.origin[axis];
    std::int64_t& size = plan.box.sizes[axis];
    ir::Interval reach{0, size - 1};
    for (const PaddedRead& read : plan.padded_reads) {
      reach = {std::min(reach.lo, read.reach[axis].lo), std::max(reach.hi, read.reach[axis].hi)};
    }
    origin = origin + reach.lo.fixed();
    size = reach.size().fixed();
    if (plan.tiling.rank == 0) {
      if (shape[axis] % unit != 0 || step_of(origin) % unit != 0) return std::nullopt;
      const std::int64_t lead = mod(origin.constant_term(), unit).fixed();
      origin = origin - lead;
      size = llvm::alignTo(size + lead, unit);
    }
    if (!add_axis(plan, origin, size, shape[axis])) return std::nullopt;
  }
  if (plan.tiling.rank == 0) return std::nullopt;
  return plan;
}

}  // namespace

std::optional<BulkPlan> plan_bulk_load(ir::StageOp stage) {
  auto load = llvm::dyn_cast<ir::LoadOp>(stage.getBody()->front());
  if (!load || !llvm::hasNItems(*stage.getBody(), 2) || ir::has_row_pass(stage) ||
      !load.getSource().getDefiningOp<ir::InputOp>() ||
      !is_dense_access(stage, load.getSource(), load.getAt())) {
    return std::nullopt;
  }
  // A box that padding has made too long may still do without it.
  if (auto plan = plan_copy(stage, load.getSource(), find_padded_reads(stage))) return plan;
  return plan_copy(stage, load.getSource());
}

std::optional<BulkPlan> plan_bulk_store(ir::StoreOp store) {
  auto stage = store->getParentOfType<ir::StageOp>();
  const mlir::Value destination = store.getDestination();
  if (!destination.getDefiningOp<ir::DestinationOp>() || !destination.hasOneUse() ||
      !store.getCondition().empty() || !is_dense_access(stage, destination, store.getAt())) {
    return std::nullopt;
  }
  std::optional<BulkPlan> plan = plan_copy(stage, destination);
  // A wider box would overwrite its neighbours' elements.
  if (plan && plan->box.sizes != ir::examples_of(*stage.getTile())) return std::nullopt;
  return plan;
}

}  // namespace braze::codegen::cuda
