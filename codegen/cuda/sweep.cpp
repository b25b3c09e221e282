#include "codegen/cuda/sweep.h"

#include <bit>

#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;

/// How many of a run's positions make one step of an item's coordinate.
std::int64_t unit_of(const Run& run, llvm::ArrayRef<Run> runs, std::int64_t lanes) {
  return &run == &runs.back() ? lanes : 1;
}

}  // namespace

Runs runs_of(ir::StageOp stage, llvm::ArrayRef<IndexExpr> grid, const ir::Domain& domain) {
  Runs runs(1);
  for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
    // Lanes could not be told to stay within a row whose length is a formula.
    if (!runs.front().size.is_constant() || !same(runs.front().size, runs.front().extent) ||
        runs.front().origin != 0) {
      runs.insert(runs.begin(), Run());
    }
    Run& run = runs.front();
    run.variables.insert(run.variables.begin(), axis);
    run.shape.insert(run.shape.begin(), stage.getShape()[axis]);
    run.origin = domain.simplify((*stage.getOrigin())[axis].substitute(grid)) * run.extent;
    run.size *= (*stage.getTile())[axis];
    run.limit = run.extent *= stage.getShape()[axis];
  }
  return runs;
}

ir::Size item_count(llvm::ArrayRef<Run> runs, std::int64_t lanes) {
  ir::Size count = 1;
  for (const Run& run : runs) count *= floor_div(run.size, unit_of(run, runs, lanes));
  return count;
}

void enter_item(Iteration& iteration, llvm::ArrayRef<Run> runs, std::int64_t lanes,
                llvm::ArrayRef<mlir::Value> coordinates) {
  for (const auto [run, coordinate] : llvm::zip_equal(runs, coordinates)) {
    unsigned whole = 0;
    if (run.variables.size() == 1) {
      whole = run.variables.front();
    } else {
      whole = iteration.domain().add_variable({0, run.extent - 1});
      const ir::Coordinates parts = ir::delinearize(IndexExpr::variable(whole), run.shape);
      for (const auto [variable, part] : llvm::zip_equal(run.variables, parts)) {
        iteration.replace(variable, part);
      }
    }
    if (unit_of(run, runs, lanes) == 1) {
      iteration.bind(whole, coordinate);
    } else {
      const IndexExpr item =
          iteration.add_counter({0, floor_div(run.extent, lanes) - 1}, coordinate);
      iteration.vectorize(whole, item * lanes, lanes, {}, lanes);
    }
  }
}

void Sweep::choose_depth(std::int64_t most) {
  if (const auto steps = ceil_div(item_count(runs, lanes), workers).as_constant()) {
    depth = llvm::divideCeilSigned(*steps, llvm::divideCeilSigned(*steps, most));
  } else {
    // The last round may be nearly empty, so few items are in flight.
    depth = std::bit_floor<std::uint64_t>(std::min<std::int64_t>(most, lanes > 1 ? 2 : 4));
  }
}

ir::Size Sweep::most_steps(const Iteration& outside) const {
  return outside.domain().range(ceil_div(items, workers)).hi;
}

mlir::Value Sweep::count_rounds(LaneBuilder& builder, const Iteration& outside) const {
  const IndexExpr count = outside.domain().simplify(rounds());
  const std::optional<std::int64_t> known = count.as_constant();
  return known ? builder.integer(*known, 32) : outside.emit(builder, count);
}

Iteration Sweep::enter(LaneBuilder& builder, Iteration outside, mlir::Value round,
                       std::int64_t step) const {
  const ir::Domain& domain = outside.domain();
  // With one to spare, the code cannot come to rely on what a formula happens to be.
  const auto up_to = [](const ir::Size& count) {
    return ir::Interval{0, count.is_constant() ? count - 1 : count};
  };
  const IndexExpr turn = outside.add_symbol(up_to(domain.range(rounds()).hi), round);
  const IndexExpr wanted = domain.simplify(((turn * depth) + step) * workers + worker);
  ir::Coordinates margins = {items - 1 - wanted};

  const auto sizes = llvm::map_to_vector(
      runs, [&](const Run& run) { return floor_div(run.size, unit_of(run, runs, lanes)); });
  IndexExpr item = domain.simplify(min(wanted, items - 1));
  if (const ir::Size count = item_count(runs, lanes); !count.is_constant() && runs.size() > 1)
    item = outside.add_symbol(up_to(count), outside.emit(builder, item));
  const ir::Coordinates in_box = ir::delinearize(item, sizes);
  llvm::SmallVector<mlir::Value, 4> coordinates;
  for (const auto [run, offset] : llvm::zip_equal(runs, in_box)) {
    const std::int64_t unit = unit_of(run, runs, lanes);
    IndexExpr at = domain.simplify(floor_div(run.origin, unit) + offset);
    const ir::Interval range = domain.range(at);
    const IndexExpr last = floor_div(run.limit, unit) - 1;
    if (run.is_tail ||
        (!same(run.size, run.grain()) && (!run.size.is_constant() || run.size > run.grain())) ||
        !range.at_most(floor_div(run.extent, unit) - 1)) {
      margins.push_back(last - at);
      at = min(at, last);
    }
    if (!range.at_least(0)) {
      margins.push_back(at);
      at = max(at, 0);
    }
    coordinates.push_back(outside.emit(builder, at));
  }
  outside.set_mask(builder.both(outside.run_time_mask(), outside.emit_condition(builder, margins)));
  enter_item(outside, runs, lanes, coordinates);
  return outside;
}

}  // namespace braze::codegen::cuda
