#include "codegen/cuda/emit_stage.h"

#include <numeric>

#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// One thread's sum starts afresh this often, which bounds its rounding error.
constexpr std::int64_t sum_block = 64;

class StageEmitter final : BodyEmitter {
 public:
  StageEmitter(LaneBuilder& builder, const Arithmetic& arithmetic, Block& block,
               const StageContext& context, ir::StageOp stage, const StageIndices& indices,
               const Schedule& schedule)
      : BodyEmitter(builder, arithmetic, context, indices),
        builder_(builder),
        block_(block),
        stage_(stage),
        schedule_(schedule) {}

  void emit(Iteration iteration, Runs runs) {
    const Team team = schedule_.team;
    const IndexExpr thread = iteration.add_symbol({0, block_.threads() - 1}, block_.thread_id());
    const ir::Domain& domain = iteration.domain();
    member_ = domain.simplify(mod(floor_div(thread, team.stride), team.size));
    worker_ =
        domain.simplify(team.stride == 1 ? floor_div(thread, team.size) : mod(thread, team.stride));

    // A box that is wholly outside its tensor has no position to stand in for the missing ones.
    ir::Coordinates overlaps;
    for (const Run& run : runs) {
      overlaps.push_back(run.origin + (run.size - 1));
      if (domain.range(run.origin).hi >= run.extent) overlaps.push_back(run.limit - 1 - run.origin);
    }
    builder_.when(iteration.emit_condition(builder_, overlaps), [&] {
      Run& last = runs.back();
      const std::int64_t tail = last.grain() % schedule_.lanes;
      if (tail == 0) return emit_positions(iteration, runs, schedule_.lanes);
      const IndexExpr start = floor_div(last.limit, schedule_.lanes) * schedule_.lanes;
      builder_.when(iteration.emit_condition(builder_, start - 1 - last.origin),
                    [&] { emit_positions(iteration, runs, schedule_.lanes); });
      const Value is_here =
          iteration.emit_condition(builder_, last.origin + (last.size - 1) - start);
      last.origin = start;
      last.is_tail = !last.limit.as_constant();
      last.size = last.is_tail ? schedule_.lanes - 1 : tail;
      builder_.when(is_here, [&] { emit_positions(iteration, runs, 1); });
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

  Value emit_rounds(const Sweep& sweep, const Iteration& outside, Value carried,
                    LaneBuilder::Step round) {
    const IndexExpr rounds = outside.domain().simplify(sweep.rounds());
    const Value end = outside.emit(builder_, rounds);
    const Value zero = builder_.zero(end.getType());
    return rounds == 1 ? round(zero, carried) : builder_.loop(zero, end, carried, round);
  }

  /// Emits the items of one round, with their loads first.
  void emit_items(const Sweep& sweep, const Iteration& outside, Value round,
                  llvm::function_ref<void(const Iteration&)> body) {
    mlir::Operation* start = builder_.integer(0).getDefiningOp();
    for (const std::int64_t step : llvm::seq(sweep.depth)) {
      body(sweep.enter(builder_, outside, round, step));
    }
    issue_loads_early(start);
    if (sweep.depth > 1) builder_.tag("loads_in_flight");
  }

  // Positions.

  void emit_positions(const Iteration& outside, const Runs& runs, std::int64_t lanes) {
    Sweep sweep{.runs = runs,
                .lanes = lanes,
                .workers = block_.threads() / schedule_.team.size,
                .worker = worker_,
                .items = item_count(runs, lanes)};
    sweep.choose_depth(max_depth(*stage_.getBody(), lanes));
    repeats_ = sweep.rounds() != 1;
    emit_rounds(sweep, outside, nullptr, [&](Value round, Value) {
      if (sweep.depth > 1 || schedule_.team.size > 1) {
        emit_items(sweep, outside, round, [&](const Iteration& inside) { emit_position(inside); });
        flush_stores();
        return Value();
      }
      // With nothing to overlap and nobody to meet, a thread without an item can skip the work.
      Iteration inside = sweep.enter(builder_, outside, round, 0);
      builder_.when(inside.run_time_mask(), [&] {
        inside.set_mask(nullptr);
        mlir::Operation* start = builder_.integer(0).getDefiningOp();
        emit_position(inside);
        issue_loads_early(start);
        flush_stores();
      });
      return Value();
    });
  }

  void emit_position(const Iteration& iteration) {
    mlir::Block& body = *stage_.getBody();
    if (const Value element = emit_block(body, iteration)) {
      store(iteration, context_.memory_of(stage_.getResult()),
            indices_.value_of(body.getTerminator()), nullptr, element);
    }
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

  Value emit_fold(ir::FoldOp fold, const Iteration& outside) override {
    const bool is_shared = fold->getParentOp() == stage_;
    const Team team = is_shared ? schedule_.team : Team();
    Sweep sweep{.runs = {schedule_.fold_runs.at(fold)},
                .workers = team.size,
                .worker = is_shared ? member_ : 0};
    if (is_shared) sweep.lanes = std::gcd(sweep.runs.front().size, schedule_.fold_lanes);
    sweep.items = item_count(sweep.runs, sweep.lanes);
    sweep.choose_depth(max_depth(*fold.getBody(), sweep.lanes * outside.width()));
    Iteration iteration = outside;
    if (sweep.lanes == 1) skip_padding(fold, sweep, iteration);

    Value total = accumulate(fold, sweep, iteration);
    const auto join = [&](Value a, Value b) { return combine(fold, a, b); };
    if (sweep.lanes > 1) {
      auto terms = llvm::map_to_vector(llvm::seq(sweep.lanes), [&](std::int64_t lane) {
        return lane_of(builder_, total, lane);
      });
      for (std::int64_t half = sweep.lanes / 2; half > 0; half /= 2) {
        for (const std::int64_t i : llvm::seq(half)) terms[i] = join(terms[i], terms[i + half]);
      }
      total = terms.front();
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

  static void skip_padding(ir::FoldOp fold, Sweep& sweep, Iteration& iteration) {
    Run& run = sweep.runs.front();
    if (run.variables.size() != 1) return;
    Loop loop{run.variables.front(), 0, run.size, run.size};
    for (const IndexExpr& margin : fold.getSupport()) {
      narrow(loop, iteration, iteration.in_loops(margin));
    }
    run.origin = loop.begin;
    sweep.items = iteration.domain().simplify(ir::clamp(loop.end - loop.begin, 0, run.size));
  }

  /// This thread's share of the fold.
  Value accumulate(ir::FoldOp fold, const Sweep& sweep, const Iteration& outside) {
    const Value nothing = identity(fold, sweep.lanes * outside.width());
    const std::int64_t most = outside.domain().range(sweep.rounds()).hi;
    if (most <= 0) return nothing;
    const auto round = [&](Value index, Value total) {
      emit_items(sweep, outside, index, [&](const Iteration& inside) {
        const Value term = emit_block(*fold.getBody(), inside);
        total = combine(fold, total, builder_.select(inside.run_time_mask(), term, nothing));
      });
      return total;
    };
    if (!is_inexact(fold) || most * sweep.depth <= 2 * sum_block) {
      return emit_rounds(sweep, outside, nothing, round);
    }

    const std::int64_t block = sum_block / sweep.depth;
    const Value blocks = outside.emit(builder_, ceil_div(sweep.rounds(), block));
    const Value total = builder_.loop(
        builder_.zero(blocks.getType()), blocks, nothing, [&](Value index, Value so_far) {
          Iteration inside = outside;
          const IndexExpr first = inside.add_symbol({0, (most - 1) / block}, index) * block;
          const Value end = inside.emit(builder_, min(sweep.rounds() - first, block));
          const Value part =
              builder_.loop(builder_.zero(end.getType()), end, nothing, [&](Value step, Value sum) {
                const IndexExpr number = first + inside.add_symbol({0, block - 1}, step);
                return round(inside.emit(builder_, number), sum);
              });
          return combine(fold, so_far, part);
        });
    builder_.tag("blocked");
    return total;
  }

  LaneBuilder& builder_;
  Block& block_;
  ir::StageOp stage_;
  const Schedule& schedule_;
  /// Which team this thread is in, and which of its threads it is.
  IndexExpr worker_;
  IndexExpr member_;
  /// Whether a team takes several positions in turn.
  bool repeats_ = false;
  std::vector<Store> stores_;
};

}  // namespace

void emit_stage(LaneBuilder& builder, const Arithmetic& arithmetic, Block& block,
                const StageContext& context, ir::StageOp stage, const StageIndices& indices,
                const Schedule& schedule, const Iteration& iteration, const Runs& runs) {
  StageEmitter(builder, arithmetic, block, context, stage, indices, schedule).emit(iteration, runs);
}

}  // namespace braze::codegen::cuda
