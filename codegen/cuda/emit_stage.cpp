#include "codegen/cuda/emit_stage.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Matchers.h>

#include <bit>

#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/target.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;

class StageEmitter final : BodyEmitter {
 public:
  StageEmitter(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
               const Schedule& schedule)
      : BodyEmitter(context.builder, context.arithmetic, context.frame, accesses),
        builder_(context.builder),
        block_(context.block),
        stage_(stage),
        schedule_(schedule) {}

  void emit(Iteration iteration, Runs runs) {
    const Team team = schedule_.team;
    const IndexExpr thread = iteration.add_symbol({0, block_.threads() - 1}, block_.thread_id());
    const ir::Domain& domain = iteration.domain();
    member_ = domain.simplify(mod(floor_div(thread, team.stride), team.size));
    const IndexExpr worker =
        domain.simplify(team.stride == 1 ? floor_div(thread, team.size) : mod(thread, team.stride));
    const auto emit_runs = [&](std::int64_t lanes) {
      Sweep sweep{.runs = runs,
                  .lanes = lanes,
                  .workers = block_.threads() / team.size,
                  .worker = worker,
                  .items = item_count(runs, lanes)};
      sweep.choose_depth(max_depth(*stage_.getBody(), lanes));
      repeats_ = sweep.rounds() != 1;
      emit_positions(sweep, iteration);
    };

    // A box that is wholly outside its tensor has no position to stand in for the missing ones.
    ir::Coordinates overlaps;
    for (const Run& run : runs) {
      overlaps.push_back(run.origin + (run.size - 1));
      if (!domain.range(run.origin).at_most(run.extent - 1))
        overlaps.push_back(run.limit - 1 - run.origin);
    }
    builder_.when(iteration.emit_condition(builder_, overlaps), [&] {
      Run& last = runs.back();
      const ir::Size tail = mod(last.grain(), schedule_.lanes);
      if (tail == 0) return emit_runs(schedule_.lanes);
      const IndexExpr start = floor_div(last.limit, schedule_.lanes) * schedule_.lanes;
      builder_.when(iteration.emit_condition(builder_, start - 1 - last.origin),
                    [&] { emit_runs(schedule_.lanes); });
      const Value is_here =
          iteration.emit_condition(builder_, last.origin + (last.size - 1) - start);
      last.origin = start;
      last.is_tail = last.limit.has_variables();
      last.size = last.is_tail ? ir::Size(schedule_.lanes - 1) : tail;
      builder_.when(is_here, [&] { emit_runs(1); });
      builder_.tag("tail");
    });
  }

 private:
  struct Store {
    Iteration iteration;
    Memory memory;
    IndexExpr offset;
    Value condition;
    Value value;
  };

  Values emit_rounds(const Sweep& sweep, const Iteration& outside, const Values& carried,
                     LaneBuilder::Step round) {
    const Value end = sweep.count_rounds(builder_, outside);
    const Value zero = builder_.zero(end.getType());
    return mlir::matchPattern(end, mlir::m_One()) ? round(zero, carried)
                                                  : builder_.loop(zero, end, carried, round);
  }

  /// Emits the items of one round, with their loads first.
  void emit_items(const Sweep& sweep, const Iteration& outside, Value round,
                  llvm::function_ref<void(const Iteration&)> body) {
    mlir::Operation* start = builder_.zero(builder_.getI1Type()).getDefiningOp();
    for (const std::int64_t step : llvm::seq(sweep.depth)) {
      body(sweep.enter(builder_, outside, round, step));
    }
    issue_loads_early(start);
    if (sweep.depth > 1) builder_.tag("loads_in_flight");
  }

  void emit_positions(const Sweep& sweep, const Iteration& outside) {
    emit_rounds(sweep, outside, {}, [&](Value round, const Values&) {
      if (sweep.depth > 1 || schedule_.team.size > 1) {
        emit_items(sweep, outside, round,
                   [&](const Iteration& inside) { emit_position(stage_, inside); });
        flush_stores();
        return Values();
      }
      // With nothing to overlap and nobody to meet, a thread without an item can skip the work.
      Iteration inside = sweep.enter(builder_, outside, round, 0);
      builder_.when(inside.run_time_mask(), [&] {
        inside.set_mask(nullptr);
        mlir::Operation* start = builder_.zero(builder_.getI1Type()).getDefiningOp();
        emit_position(stage_, inside);
        issue_loads_early(start);
        flush_stores();
      });
      return Values();
    });
  }

  // Memory.

  Value load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition) override {
    return emit_load(builder_, iteration, memory, offset, condition);
  }

  /// Stores wait for the end of the round. A team's first member makes them.
  void store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition, Value value) override {
    const Value is_mine =
        builder_.both(iteration.run_time_mask(), iteration.emit_condition(builder_, -member_));
    stores_.push_back({iteration, memory, offset, builder_.both(condition, is_mine), value});
  }

  void flush_stores() {
    for (const auto& [iteration, memory, offset, condition, value] : std::exchange(stores_, {})) {
      emit_store(builder_, iteration, memory, offset, condition, value);
    }
  }

  // Folds. The team shares those at the top of the body. A thread runs the others by itself.

  Values emit_fold(ir::FoldOp fold, const Iteration& outside) override {
    const bool is_shared = cuda::is_shared(fold);
    const Team team = is_shared ? schedule_.team : Team();
    const std::int64_t lanes = is_shared ? schedule_.lanes_of(fold) : 1;
    Iteration iteration = outside;
    const Sweep sweep = plan_sweep(
        fold, iteration, {.lanes = lanes, .workers = team.size, .worker = is_shared ? member_ : 0});
    Values total = accumulate(fold, sweep, iteration);

    const auto join = [&](const Values& a, const Values& b) { return combine(fold, a, b); };
    if (lanes > 1) {
      total = in_pairs(lanes, join, [&](std::int64_t lane) {
        return llvm::map_to_vector<2>(total,
                                      [&](Value all) { return lane_of(builder_, all, lane); });
      });
    }
    total = block_.combine_team(total, team, repeats_, join);
    if (team.size == 1) {
      builder_.tag("fold_in_thread");
    } else if (team.stride > 1) {
      builder_.tag("fold_down_columns");
    } else {
      builder_.tag(team.size > abi::warp_size ? "fold_in_block" : "fold_in_warp");
    }
    return total;
  }

  Sweep plan_sweep(ir::FoldOp fold, Iteration& iteration, Sweep sweep) const {
    sweep.runs = {schedule_.fold_runs.at(fold)};
    sweep.items = item_count(sweep.runs, sweep.lanes);
    sweep.choose_depth(max_depth(*fold.getBody(), sweep.lanes * iteration.width()));
    if (sweep.lanes == 1) skip_padding(fold, sweep, iteration);
    if (is_blocked(fold, sweep, iteration))
      sweep.depth = std::bit_floor<std::uint64_t>(sweep.depth);
    return sweep;
  }

  static void skip_padding(ir::FoldOp fold, Sweep& sweep, Iteration& iteration) {
    Run& run = sweep.runs.front();
    // Skipping terms would move the others to other threads, or to other blocks of a sum.
    const std::optional<std::int64_t> ways = ir::ways_of(fold);
    if (fold.getSupport().empty() || run.variables.size() != 1 || ways > 1 ||
        (ways && run.size > 2 * sum_block))
      return;
    Loop loop = Loop::whole(run.variables.front(), run.size);
    for (const IndexExpr& margin : fold.getSupport()) {
      narrow(loop, iteration, iteration.in_loops(margin));
    }
    run.origin = loop.begin;
    sweep.items = iteration.domain().simplify(ir::clamp(loop.end - loop.begin, 0, run.size));
  }

  static bool is_blocked(ir::FoldOp fold, const Sweep& sweep, const Iteration& outside) {
    return is_inexact(fold) && sweep.most_steps(outside) > 2 * sum_block;
  }

  /// This thread's share of the fold.
  Values accumulate(ir::FoldOp fold, const Sweep& sweep, const Iteration& outside) {
    const std::int64_t width = sweep.lanes * outside.width();
    const Totals totals = in_registers(fold, width);
    const TermOrder order = llvm::is_sorted(schedule_.fold_runs.at(fold).variables)
                                ? TermOrder::ascending
                                : TermOrder::unknown;
    Values nothing = totals.start();
    if (sweep.most_steps(outside) <= 0) return nothing;
    const auto round = [&](Value index, Values total) {
      emit_items(sweep, outside, index, [&](const Iteration& inside) {
        const Values term = emit_block(*fold.getBody(), inside);
        total = combine(fold, total, or_identity(fold, inside.run_time_mask(), term, width), order);
      });
      return total;
    };
    if (!is_blocked(fold, sweep, outside)) return emit_rounds(sweep, outside, nothing, round);
    const Value end = builder_.resize(sweep.count_rounds(builder_, outside), 32);
    return emit_blocked_sum(totals, builder_.integer(0, 32), end,
                            builder_.integer(sum_block / sweep.depth, 32), nothing, round);
  }

  LaneBuilder& builder_;
  Block& block_;
  ir::StageOp stage_;
  const Schedule& schedule_;
  /// Which of its team's threads this is.
  IndexExpr member_;
  /// Whether a team takes several positions in turn.
  bool repeats_ = false;
  std::vector<Store> stores_;
};

}  // namespace

void emit_stage(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                const Schedule& schedule, const Iteration& iteration, const Runs& runs) {
  StageEmitter(context, stage, accesses, schedule).emit(iteration, runs);
}

}  // namespace braze::codegen::cuda
