#include "codegen/cpu/in_flight.h"

#include "codegen/cpu/byte_table.h"
#include "codegen/cpu/fold_plan.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"
#include "passes/cost_model.h"

namespace braze::codegen::cpu {
namespace {

// The largest bodies, in instructions, that run on several registers at once without spilling: any
// body on two, that of a fold on four, and one with a fold down columns on four or eight.
constexpr double max_size_for_two = 200;
constexpr double max_fold_size_for_four = 16;
constexpr double max_column_size_for_four = 40;
/// A body with a chain of this many instructions needs four registers to keep the units busy.
constexpr double least_deep_chain = 14;
constexpr double max_deep_size_for_four = 120;
/// The largest body that takes many further registers just to fill cache lines. Any other takes up
/// to half as many again.
constexpr double max_size_for_lines = 24;
/// A row of columns whose totals fit this many registers is taken all at once.
constexpr std::int64_t max_row_registers = 10;
/// Columns go eight registers at a time if a row holds this many.
constexpr std::int64_t wide_row_registers = 16;

/// The most instructions in `block` that each wait for the one before.
double longest_chain(mlir::Block& block) {
  llvm::DenseMap<mlir::Operation*, double> chains;
  double longest = 0;
  for (mlir::Operation& op : block) {
    double before = 0;
    for (const mlir::Value operand : op.getOperands())
      before = std::max(before, chains.lookup(operand.getDefiningOp()));
    longest = std::max(longest, chains[&op] = before + ir::instruction_count(&op));
  }
  return longest;
}

/// A search keeps a position beside each total and each term, and so has room for few of them.
bool is_wide_search(ir::FoldOp fold) {
  return ir::finds_position(fold.getCombiner()) && ir::element_bytes(fold.getType(0)) >= 4;
}

/// Whether `nest` may gather from a table that fits registers.
bool looks_up_bytes(const LoopNest& nest) {
  return llvm::any_of(nest.body.getOps<ir::BindOp>(), [&](ir::BindOp bind) {
    return fits_registers(nest.target, bind.getExtent()) &&
           llvm::any_of(nest.accesses.sites_in(nest.body), [&](const ir::Accesses::Site* site) {
             return site->bytes == 1 && site->value->depends_on(bind.getVariable());
           });
  });
}

/// The longest of the short rows that `nest` takes one of at each step of `loop`, or else 1.
std::int64_t widest_short_row(const LoopNest& nest, const Loop& loop) {
  std::int64_t widest = 1;
  for (const ir::IndexExpr& e : nest.expressions) {
    const ir::Size stride =
        nest.iteration.in_loops(e).coefficient(ir::IndexExpr::variable(loop.variable));
    if (nominal(stride) <= max_inner_lanes) widest = std::max(widest, nominal(stride));
  }
  return widest;
}

}  // namespace

bool is_deep(mlir::Block& body) { return longest_chain(body) >= least_deep_chain; }

void put_in_flight(const LoopNest& nest, LanePlan& lanes) {
  const Target& target = nest.target;
  mlir::Block& body = nest.body;
  const ir::Extents periods = nest.periods_of(lanes.loop.variable);
  bool goes_down_columns = false;
  // Beside its total, any fold but a sum needs two registers for each step.
  std::int64_t most_totals = max_row_registers;
  body.walk([&](ir::FoldOp fold) {
    goes_down_columns |= is_long(fold);
    if (fold.getCombiner() != ir::Combiner::sum)
      most_totals = std::min(most_totals, target.registers / 3);
    if (is_wide_search(fold) && !is_deep(*fold.getBody())) most_totals = target.registers / 8;
  });
  // Rows of odd length fill more registers than a long chain of arithmetic has room for.
  if (!lanes.inner.empty() && lanes.planar == 0 && !goes_down_columns)
    lanes.at_once = passes::registers_in_flight * lanes.register_lanes;
  const auto fits = [&](std::int64_t group, std::int64_t registers) {
    return group * lanes.inner_lanes() <= registers * lanes.register_lanes;
  };

  auto fold = llvm::dyn_cast<ir::FoldOp>(body.getParentOp());
  std::int64_t registers = lanes.size <= max_size_for_two ? 2 : 1;
  if ((fold && lanes.size <= max_fold_size_for_four) ||
      (is_deep(body) && lanes.size <= max_deep_size_for_four)) {
    registers = passes::registers_in_flight;
  }
  if (fold && is_wide_search(fold)) registers = std::min(registers, target.registers / 8);
  if (looks_up_bytes(nest)) registers = std::max(registers, looked_up_lanes / lanes.register_lanes);
  // The columns of short rows share their loads, and so are all in registers at once.
  if (registers > 2 &&
      registers * widest_short_row(nest, lanes.loop) > target.registers * lanes.inner_lanes())
    registers = 2;
  // Each plane of an outer loop is a run of memory of its own, best written in whole cache lines.
  const std::int64_t for_lines = lanes.planes() * cache_line_bytes / target.register_bytes;
  const std::int64_t most_for_lines =
      lanes.size <= max_size_for_lines ? target.registers / 2 : registers * 3 / 2;
  if (lanes.loop.variable == nest.loops.back().variable && for_lines <= most_for_lines)
    registers = std::max(registers, for_lines);
  if (!fold && goes_down_columns && lanes.size <= max_column_size_for_four) {
    const std::int64_t whole = llvm::alignTo(lanes.loop.extent, lanes.group);
    if (lanes.loop.is_constant() && fits(whole, most_totals)) {
      lanes.group = whole;
      return;
    }
    // Each row is a run of memory of its own, so the longer the better.
    const bool is_wide = lanes.loop.extent >= wide_row_registers * lanes.register_lanes;
    registers = std::min<std::int64_t>(is_wide ? 8 : 4, most_totals);
  }

  // Each register of a fold's totals has to be joined, so the loop must be long enough to fill them
  // all.
  const bool must_be_filled = fold && !ir::ways_of(fold);
  const auto allows = [&](std::int64_t group) {
    return fits(group, registers) &&
           (lanes.loop.varies || (must_be_filled ? group - 1 : lanes.group) < lanes.loop.extent) &&
           llvm::all_of(periods, [&](const ir::Size& size) {
             const std::int64_t period = nominal(size);
             return period % lanes.group != 0 || period % group == 0 || group % period == 0;
           });
  };
  while (allows(2 * lanes.group)) lanes.group *= 2;

  // One or two registers after a whole vector would go through a long chain by themselves.
  const std::int64_t row = llvm::divideCeilSigned(lanes.loop.extent, lanes.register_lanes);
  if (lanes.group == passes::registers_in_flight * lanes.register_lanes && is_deep(body) && !fold &&
      !goes_down_columns && lanes.inner.empty() && periods.empty() && lanes.loop.is_constant() &&
      (row == 5 || row == 6))
    lanes.group = (row == 5 ? 5 : 3) * lanes.register_lanes;
}

}  // namespace braze::codegen::cpu
