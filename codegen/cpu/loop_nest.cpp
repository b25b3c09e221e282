#include "codegen/cpu/loop_nest.h"

#include "codegen/cpu/borders.h"
#include "codegen/cpu/fold_plan.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// Each segment of a merged loop takes two more copies of the body.
constexpr std::size_t most_merged_segments = 12;
/// At most one row in this many may repeat or reflect others, and so need shuffles.
constexpr std::int64_t least_rows_per_stray_row = 4;

}  // namespace

LoopNest::LoopNest(const Target& target, const ir::Accesses& accesses, mlir::Block& body,
                   Iteration outside, llvm::ArrayRef<Loop> given, std::int64_t least_period)
    : target(target),
      accesses(accesses),
      body(body),
      iteration(std::move(outside)),
      least_period_(least_period) {
  for (const Site* site : accesses.sites_in(body)) {
    if (site->value) expressions.push_back(*site->value);
    llvm::append_range(expressions, site->tests);
  }
  body.walk([&](mlir::Operation* op) { size += ir::instruction_count(op); });
  if (auto fold = llvm::dyn_cast<ir::FoldOp>(body.getParentOp())) ways = ir::ways_of(fold);
  // A sum that takes its terms in order starts its blocks afresh in each loop.
  const bool keeps_loops = ways == 1;
  for (const Loop& loop : given) add(loop, keeps_loops ? 0 : ir::Interval::limit);
  if (keeps_loops) return;
  for (std::size_t inner = loops.size(); inner-- > 1;) try_to_merge(inner);
}

ir::Extents LoopNest::periods_of(unsigned variable) const {
  ir::Extents all;
  for (const IndexExpr& e : expressions) {
    llvm::append_range(all, ir::periods(iteration.in_loops(e), variable));
  }
  return all;
}

bool LoopNest::has_short_period() const {
  return llvm::any_of(loops, [&](const Loop& loop) {
    return llvm::any_of(periods_of(loop.variable),
                        [&](const ir::Size& n) { return nominal(n) < least_period_; });
  });
}

std::int64_t LoopNest::register_lanes() const {
  std::int64_t widest = 1;
  // Along a long row, an index that chooses the row takes no lanes.
  std::optional<llvm::DenseSet<mlir::Operation*>> moving;
  if (!body.getOps<ir::BindOp>().empty() && !loops.empty() &&
      loops.back().extent >= target.register_bytes) {
    moving = accesses.moving_with([&](const IndexExpr& e) {
      return iteration.in_loops(e).depends_on(loops.back().variable);
    });
  }
  // Beside a long fold, the rest of a body takes little of the time.
  const bool has_long_fold = llvm::any_of(body.getOps<ir::FoldOp>(), is_long);
  body.walk([&](mlir::Operation* op) {
    if (moving && !moving->contains(op)) return;
    if (has_long_fold && op->getBlock() == &body && !llvm::isa<ir::FoldOp, ir::BindOp>(op)) return;
    if (op->getNumResults() == 0) {
      if (const Site* store = accesses.find(op)) widest = std::max(widest, store->bytes);
      if (llvm::isa<ir::BindOp>(op)) widest = std::max<std::int64_t>(widest, 4);
    } else if (const mlir::Type type = op->getResult(0).getType(); !type.isInteger(64)) {
      widest = std::max(widest, ir::element_bytes(type));
    } else {
      widest = std::max<std::int64_t>(widest, 4);
    }
  });
  return std::min(target.register_bytes / widest, most_lanes);
}

Loop LoopNest::new_loop(const IndexExpr& begin, const IndexExpr& end, std::int64_t extent,
                        ir::Interval range) {
  ir::Domain& domain = iteration.domain();
  return {domain.add_variable(std::move(range)), domain.simplify(begin), domain.simplify(end),
          extent};
}

LoopNest LoopNest::restricted(std::size_t position, const ir::Interval& range) const {
  const Loop& loop = loops[position];
  const ir::Domain& domain = iteration.domain();
  LoopNest part = *this;
  part.iteration.domain().set_range(loop.variable, range);
  part.loops[position] = {loop.variable, domain.simplify(max(loop.begin, range.lo)),
                          domain.simplify(min(loop.end, range.hi + 1)),
                          std::min(range.size().fixed(), loop.extent)};
  return part;
}

/// Adds `loop`, as two if it is read through a reshape of two axes.
void LoopNest::add(const Loop& loop, std::int64_t longest_period) {
  if (loop.end - loop.begin == 1) return iteration.replace(loop.variable, loop.begin);
  const ir::Interval range = iteration.domain().range(IndexExpr::variable(loop.variable));
  for (const ir::Size& period : periods_of(loop.variable)) {
    if (!iteration.is_aligned(loop, period) || nominal(period) < least_period_ ||
        period.example() > std::min(loop.extent, longest_period)) {
      continue;
    }
    Loop outer = new_loop(floor_div(loop.begin, period), floor_div(loop.end, period),
                          loop.extent / period.as_constant().value_or(1),
                          {floor_div(range.lo, period), floor_div(range.hi, period)});
    outer.varies = loop.varies && !outer.is_constant();
    if (outer.is_constant()) outer.extent = *(outer.end - outer.begin).as_constant();
    const Loop inner = Loop::whole(iteration.domain().add_variable({0, period - 1}), period);
    iteration.replace(loop.variable, IndexExpr::variable(outer.variable) * period +
                                         IndexExpr::variable(inner.variable));
    add(outer);
    add(inner, period.example() - 1);
    return;
  }
  loops.push_back(loop);
}

std::optional<ir::Coordinates> LoopNest::runs_on(std::size_t position,
                                                 const Iteration& where) const {
  const Loop& outer = loops[position - 1];
  const Loop& inner = loops[position];
  const std::optional<ir::Size> length = inner.end.as_size();
  if (!length || inner.begin != 0) return std::nullopt;
  const IndexExpr back =
      IndexExpr::variable(inner.variable) - (IndexExpr::variable(outer.variable) * *length);
  const auto is_flat = [&](const IndexExpr& index) {
    return !where.in_loops(index).substitute(inner.variable, back).depends_on(outer.variable);
  };
  ir::Coordinates known;
  const auto is_harmless = [&](const IndexExpr& test) {
    for (const IndexExpr& margin : {test, -test - 1}) {
      if (!where.domain().range(where.in_loops(margin)).at_least(0)) continue;
      known.push_back(margin);
      return true;
    }
    return is_flat(test);
  };
  for (const Site* site : live_sites(accesses, body, where)) {
    if ((site->value && !is_flat(*site->value)) || !llvm::all_of(site->tests, is_harmless))
      return std::nullopt;
  }
  return known;
}

void LoopNest::try_to_merge(std::size_t position) {
  const std::optional<ir::Coordinates> known = runs_on(position, iteration);
  if (!known) return;
  merge(position);
  // The merged loop's range no longer shows the outcome of these tests.
  for (const IndexExpr& margin : *known) iteration.assume(margin);
}

bool LoopNest::try_to_merge_across_borders() {
  if (loops.size() < 2 || !loops.back().is_constant() || loops.back().begin != 0 ||
      !loops.end()[-2].is_constant())
    return false;
  const std::size_t position = loops.size() - 1;
  const Loop& rows = loops[position - 1];
  // A merged loop could not find where a diagonal border ends.
  const auto is_diagonal = [&](const IndexExpr& test) {
    const IndexExpr e = iteration.in_loops(test);
    return e.depends_on(rows.variable) && e.depends_on(loops.back().variable);
  };
  const auto sites = accesses.sites_in(body);
  if (llvm::any_of(sites, [&](const Site* site) { return llvm::any_of(site->tests, is_diagonal); }))
    return false;
  const auto segments = segments_of(iteration, rows.variable, sites);
  if (segments.size() > most_merged_segments) return false;
  std::int64_t stray_rows = 0;
  for (const ir::Interval& segment : segments) {
    if (!segment.is_constant()) return false;
    Iteration inside = iteration;
    inside.domain().set_range(rows.variable, segment);
    if (!segment.is_point() && !runs_on(position, inside)) stray_rows += segment.size().fixed();
  }
  if (stray_rows * least_rows_per_stray_row > rows.extent) return false;
  merge(position);
  return true;
}

void LoopNest::merge(std::size_t position) {
  const Loop outer = loops[position - 1];
  const Loop inner = loops[position];
  const ir::Size length = inner.end.constant_term();
  const IndexExpr row = IndexExpr::variable(outer.variable);
  const ir::Interval rows = iteration.domain().range(row);
  const ir::Interval range{rows.lo * length, ((rows.hi + 1) * length) - 1};
  const bool varies = outer.varies || inner.varies;
  Loop merged =
      new_loop(outer.begin * length, outer.end * length,
               varies ? generous_bound(range.size()) : outer.extent * inner.extent, range);
  merged.varies = varies;
  const IndexExpr both = IndexExpr::variable(merged.variable);
  iteration.replace(outer.variable, floor_div(both, length));
  iteration.replace(inner.variable, mod(both, length));
  loops[position - 1] = merged;
  loops.erase(loops.begin() + position);
}

}  // namespace braze::codegen::cpu
