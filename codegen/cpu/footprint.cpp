#include "codegen/cpu/footprint.h"

#include <cmath>
#include <numeric>

namespace braze::codegen::cpu {
namespace {

using passes::Box;
using passes::StageSummary;

constexpr double line_bytes = cache_line_bytes;
constexpr double second_cache_bytes = 512 * 1024;
/// Starting a new run of memory costs as much as reading this much more of the last.
constexpr double bytes_per_run = 256;
/// The same where a reduction or a scan goes down tall columns, and so waits for each row.
constexpr double bytes_per_row_of_columns = 1024;
/// A copy transposes only a box with sides of this many.
constexpr double least_side = 32;

double extent_in(const StageSummary& stage, const Box& box, unsigned variable) {
  if (variable < box.size()) return box[variable].size.estimate();
  return stage.domain.range(ir::IndexExpr::variable(variable)).size().estimate();
}

/// Whether the stage takes many rows of `access` in turn along `variable`, with lanes along each.
bool goes_down_tall_columns(const StageSummary& stage, const passes::TensorUse& access,
                            unsigned variable) {
  constexpr double least_folded_rows = 128;
  constexpr double least_scanned_rows = 16;
  const double rows = stage.domain.range(ir::IndexExpr::variable(variable)).size().estimate();
  const bool is_tall =
      variable >= stage.shape.size()
          ? rows >= least_folded_rows && !stage.contraction
          : rows >= least_scanned_rows && llvm::is_contained(stage.whole_axes, variable);
  return is_tall && !stage.order.empty() &&
         access.offset.coefficient(ir::IndexExpr::variable(stage.order.back())).is(1);
}

/// The axis of the tensor that `variable` steps along, one element at a time.
std::optional<std::int64_t> axis_along(const passes::TensorUse& access, unsigned variable) {
  for (const auto [axis, at] : llvm::enumerate(llvm::cast<ir::LoadOp>(access.first).getAt())) {
    if (at.coefficient(ir::IndexExpr::variable(variable)).is(1)) return axis;
  }
  return std::nullopt;
}

}  // namespace

Footprint footprint(const StageSummary& stage, const Box& box, const passes::TensorUse& access) {
  const auto element = static_cast<double>(ir::element_bytes(access.tensor.getType()));
  double run = 1;
  double used = 1;
  double runs = 1;
  double start = bytes_per_run;
  for (const auto& [stride, variable] : access.strides) {
    const double extent = extent_in(stage, box, variable);
    if (stride <= std::max(2 * run, line_bytes / element)) {
      run += stride * (extent - 1);
      used *= extent;
    } else {
      runs *= extent;
      if (goes_down_tall_columns(stage, access, variable)) start = bytes_per_row_of_columns;
    }
  }
  return {.bytes = std::min(runs * run * element, access.bytes),
          .slowdown = std::max(run / used, 1.0) * (1 + (start / (run * element)))};
}

double rereadings(const StageSummary& stage, const Box& box, const passes::TensorUse& access) {
  if (access.first->getParentOp() != stage.op ||
      !all_variables(access.offset, [&](unsigned variable) { return variable < box.size(); }))
    return 0;
  // The bytes of the axes so far, in one tile and in all. They start as those of one position.
  double in_tile = 0;
  for (const passes::TensorUse& use : stage.uses)
    in_tile += static_cast<double>(ir::element_bytes(use.tensor.getType()));
  double in_all = in_tile;
  double times = 1;
  for (const std::int64_t axis : llvm::reverse(stage.order)) {
    const double extent = stage.shape[axis].estimate();
    const double size = box[axis].size.estimate();
    if (!access.offset.depends_on(axis) && in_all > second_cache_bytes)
      times *= in_tile > second_cache_bytes ? extent : extent / size;
    in_tile *= size;
    in_all *= extent;
  }
  return times - 1;
}

bool thrashes(const StageSummary& stage, const Box& box, const passes::TensorUse& access) {
  constexpr std::int64_t most_sets = 4;
  if (access.is_written || access.strides.size() < 2 || stage.order.empty() ||
      !llvm::isa<ir::LoadOp>(access.first) || access.first->getParentOfType<ir::FoldOp>()) {
    return false;
  }
  const std::int64_t element = ir::element_bytes(access.tensor.getType());
  double run = 1;
  for (const auto& [step, variable] : access.strides) {
    if (step == run) run *= extent_in(stage, box, variable);
  }
  if (run * static_cast<double>(element) < line_bytes / 2) return false;
  // The innermost loops touch a line at each step, for as long as their strides are crowded.
  std::int64_t period = bytes_in_a_way;
  std::int64_t lines = 1;
  for (const std::int64_t axis : llvm::reverse(stage.order)) {
    const std::int64_t extent = box[axis].size.example();
    const std::int64_t stride = std::llround(ir::finest_stride(access.offset, axis)) * element;
    const bool is_in_one_line = lines == 1 && stride > 0 && extent * stride < cache_line_bytes / 2;
    if (extent == 1 || is_in_one_line) continue;
    period = std::gcd(period, stride);
    const std::int64_t sets = bytes_in_a_way / period;
    if (stride == 0 || sets > most_sets) break;
    lines *= extent;
    if (lines > cache_ways * sets) return true;
  }
  return false;
}

passes::TileCopy copy_for(const Target& target, const StageSummary& stage, const Box& box,
                          const passes::TensorUse& access) {
  const std::int64_t element = ir::element_bytes(access.tensor.getType());
  const unsigned innermost = stage.order.back();
  const double side = std::min(extent_in(stage, box, innermost),
                               extent_in(stage, box, access.strides.front().second));
  const std::int64_t pitch = stage.shape[innermost].example() * element;
  const bool is_streamed = pitch % cache_line_bytes == 0 && target.caches.streams_beyond > 0 &&
                           2 * access.bytes > static_cast<double>(target.caches.streams_beyond);
  const bool gains = is_streamed || 2 * pitch % bytes_in_a_way == 0;
  if (!gains || side < least_side || target.register_bytes / element > cache_ways)
    return {access.tensor};
  return {access.tensor, axis_along(access, innermost)};
}

std::optional<passes::TileCopy> copy_of_columns(const StageSummary& stage, const Box& box,
                                                const passes::TensorUse& access) {
  constexpr double longest_row = 8;
  constexpr double least_readings = 16;
  if (!llvm::isa<ir::LoadOp>(access.first) || stage.order.empty()) return std::nullopt;
  const unsigned innermost = stage.order.back();
  const double row = ir::finest_stride(access.offset, innermost);
  if (row <= 1 || row > longest_row || extent_in(stage, box, innermost) < least_side)
    return std::nullopt;
  // Tiles that all need the same part share one copy.
  const bool is_shared = llvm::all_of(stage.order, [&](std::int64_t axis) {
    return !access.offset.depends_on(axis) ||
           box[axis].size.example() == stage.shape[axis].example();
  });
  double readings = 1;
  for (const std::int64_t axis : stage.order) {
    if (!access.offset.depends_on(axis))
      readings *= (is_shared ? stage.shape[axis] : box[axis].size).estimate();
  }
  const std::optional<std::int64_t> across = axis_along(access, innermost);
  if (!across || readings < least_readings) return std::nullopt;
  return passes::TileCopy{access.tensor, across};
}

}  // namespace braze::codegen::cpu
