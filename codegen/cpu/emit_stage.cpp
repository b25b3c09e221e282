#include "codegen/cpu/emit_stage.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Matchers.h>

#include <numeric>

#include "codegen/cpu/fold_emitter.h"
#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/periods.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
using Kind = BodyTraits::Kind;

/// Aligning a row takes another copy of the body. That pays for a row of this many registers, if
/// the body has so few instructions that its stores bound it.
constexpr std::int64_t least_aligned_registers = 16;
constexpr double max_aligned_size = 32;
/// Borders are then no longer at known lanes. A row this long repays that, if it can be streamed.
constexpr std::int64_t least_registers_with_borders = 64;
/// The hardware follows fewer runs of memory than this by itself.
constexpr std::int64_t many_runs = 16;

/// The operation that writes the only result of `stage`, at each position. Null if there is none.
mlir::Operation* write_of(ir::StageOp stage) {
  if (stage.getResult()) return stage.getBody()->getTerminator();
  const auto stores = stage.getOps<ir::StoreOp>();
  return llvm::hasSingleElement(stores) && (*stores.begin()).getCondition().empty()
             ? *stores.begin()
             : nullptr;
}

/// The most elements that every part of a vector is a multiple of, or 1 if it must not be streamed.
/// A line that takes both streamed and plain stores is as slow as thirty others.
std::int64_t streamed_unit(const Target& target, const LanePlan& lanes) {
  // With registers of half a line, streaming to three planes takes half as long again as storing.
  if (lanes.planes() > 2 && target.register_bytes < cache_line_bytes) return 1;
  const std::int64_t width = lanes.group * lanes.inner_lanes();
  return width > lanes.at_once ? std::gcd(width, lanes.at_once) : width;
}

class StageEmitter final : FoldEmitter {
 public:
  StageEmitter(const StageContext& context, ir::StageOp stage, ir::Accesses& accesses)
      : FoldEmitter(context, accesses),
        stage_(stage),
        body_(*stage.getBody()),
        offsets_(accesses),
        writer_(write_of(stage)),
        padding_(writer_ != nullptr ? ir::Padding::of(writer_->getOperand(0)) : std::nullopt) {}

  void emit(const Iteration& iteration, llvm::ArrayRef<Loop> loops) {
    const auto plans = plan_stage(builder_.target(), accesses_, stage_, iteration, loops);
    has_several_nests_ = plans.size() > 1;
    for (const LoopPlan& plan : plans) {
      inner_lanes_ = plan.lanes ? plan.lanes->inner_lanes() : 1;
      row_length_ = plan.lanes ? plan.lanes->loop.extent * inner_lanes_ : 1;
      has_rows_inside_ = plan.rows_inside.has_value();
      streamed_unit_ = plan.lanes ? streamed_unit(builder_.target(), *plan.lanes) : 1;
      by_rows_.clear();
      for (auto fold : stage_.getOps<ir::FoldOp>()) {
        if (plan.is_after_folds || goes_by_rows(fold, accesses_, plan)) by_rows_[fold] = {};
      }
      prefetch_rows(plan, /*is_on=*/true);
      emit_outer_loops(plan, plan.outer, plan.iteration);
      prefetch_rows(plan, /*is_on=*/false);
    }
  }

 private:
  using Emit = llvm::function_ref<void(const Iteration&)>;

  void prefetch_rows(const LoopPlan& plan, bool is_on) {
    for (const ir::Accesses::Site* site : accesses_.sites_in(body_)) {
      if (site->tensor && is_far(site->tensor))
        frame_.memory_of(site->tensor).later_row = is_on ? distance_to_prefetch(plan, *site) : 0;
    }
  }

  /// The hardware does not fetch ahead in short rows with gaps between them. So a strip fetches the
  /// next one, and any other such row a later row, unless the tile before has fetched them all.
  ir::Size distance_to_prefetch(const LoopPlan& plan, const ir::Accesses::Site& site) {
    if (plan.rows_inside) return 0;
    const IndexExpr offset = plan.iteration.in_loops(*site.value);
    if (plan.strip) {
      const ir::Size step = (offset.substitute(*plan.strip, 1) - offset.substitute(*plan.strip, 0))
                                .as_size()
                                .value_or(0);
      return nominal(step) * site.bytes > cache_line_bytes ? step : 0;
    }
    if (!plan.lanes || plan.outer.empty() || plan.lanes->loop.varies ||
        !frame_.memory_of(site.tensor).next_tile.is(0) || !body_.getOps<ir::FoldOp>().empty() ||
        !offset.coefficient(IndexExpr::variable(plan.lanes->loop.variable)).is(1))
      return 0;
    const Loop& rows = plan.outer.back();
    const ir::Size step = offset.coefficient(IndexExpr::variable(rows.variable));
    const std::int64_t row_bytes = row_length_ * site.bytes;
    const std::int64_t ahead = llvm::divideCeilSigned(prefetch_distance, row_bytes);
    const bool is_short = row_bytes >= cache_line_bytes && row_bytes < prefetch_distance;
    const bool has_gaps = nominal(step) >= 4 * row_length_;
    return is_short && has_gaps && rows.extent >= std::max(2 * ahead, many_runs) ? step * ahead : 0;
  }

  void emit_outer_loops(const LoopPlan& plan, llvm::ArrayRef<Loop> outer,
                        const Iteration& iteration) {
    if (outer.empty()) return emit_row(plan, iteration);
    for_each_row(outer.front(), iteration, /*is_guarded=*/has_several_nests_,
                 [&](const Iteration& row) { emit_outer_loops(plan, outer.drop_front(), row); });
  }

  /// A tile may have no rows of some loop. Unless that is guarded, a load that was hoisted out of
  /// it would read outside the scratch.
  void for_each_row(const Loop& loop, Iteration iteration, bool is_guarded, Emit emit) {
    const auto step = [&](Value index, const Values& none) {
      iteration.bind(loop.variable, index);
      emit(iteration);
      return none;
    };
    const Value begin = iteration.emit(builder_, loop.begin);
    const Value end = iteration.emit(builder_, loop.end);
    is_guarded ? builder_.guarded_loop(begin, end, {}, step) : builder_.loop(begin, end, {}, step);
  }

  /// Emits the vector loop of `plan`, or one position if it has none.
  void emit_row(const LoopPlan& plan, Iteration iteration) {
    std::optional<llvm::SaveAndRestore<ir::Accesses>> outside_row;
    if (has_dynamic_offsets()) {
      outside_row.emplace(offsets_);
      offsets_.rewrite_offsets(body_,
                               [&](const IndexExpr& e) { return from_row(e, plan, iteration); });
    }
    const auto compute = [&](const Iteration& vector) {
      unless_padding(
          vector, [&](const IndexExpr& margin) { return vector.is_uniform(margin); },
          [&](const Iteration& inside) { emit_position(stage_, inside); },
          [&](const Iteration& outside) { store_padding(outside); });
    };
    const auto compute_row = [&](const Iteration& row) {
      if (plan.is_after_folds) {
        llvm::copy(fold_each_position(llvm::to_vector(by_rows_.keys()), plan, row),
                   by_rows_.values().begin());
      } else {
        for (auto& [fold, rows] : by_rows_) rows = fold_by_rows(fold, plan, row);
      }
      for_each_vector(plan, row, compute);
    };
    // A branch inside the vector loop would keep the body's invariants there.
    const auto is_same_in_the_row = [&](const IndexExpr& margin) {
      const auto moves = [&](const Loop& loop) { return margin.depends_on(loop.variable); };
      return plan.lanes && iteration.is_uniform(margin) && !moves(plan.lanes->loop) &&
             llvm::none_of(plan.lanes->inner, moves);
    };
    unless_padding(iteration, is_same_in_the_row, compute_row, [&](const Iteration& row) {
      for_each_vector(plan, row, [&](const Iteration& vector) { store_padding(vector); });
    });
  }

  static void for_each_part(const LanePlan& lanes, const Iteration& vector, Emit emit_part) {
    const std::int64_t most = lanes.at_once;
    if (most >= vector.width()) return emit_part(vector);
    for (std::int64_t first = 0, count = 0; first < vector.width(); first += count) {
      count = vector.width() - first;
      if (count > most + lanes.register_lanes) count = most;
      Iteration part = vector;
      part.keep_lanes(first, count);
      emit_part(part);
    }
  }

  void for_each_vector(const LoopPlan& plan, Iteration iteration, Emit emit_vector) {
    const auto emit_one = [&](const Iteration& inside) {
      prefetcher_.advance(body_, inside.active());
      if (!plan.lanes || fresh_ || inside.run_time_mask()) return emit_vector(inside);
      for_each_part(*plan.lanes, inside, emit_vector);
    };
    const auto emit_body = [&](const Iteration& inside, const Values& none, Value fresh) {
      fresh_ = fresh;
      if (plan.rows_inside) {
        for_each_row(*plan.rows_inside, inside, /*is_guarded=*/true, emit_one);
        builder_.tag("rows_inside");
      } else {
        emit_one(inside);
      }
      return none;
    };
    if (!plan.lanes) {
      emit_body(iteration, {}, nullptr);
      return;
    }
    const Kind kind = is_repeatable(stage_) ? Kind::repeatable : Kind::in_place;
    const BodyTraits traits{kind, &body_, &accesses_, allows_masks(body_) && !plan.is_after_folds};
    LanePlan lanes = *plan.lanes;
    if (const std::optional<IndexExpr> steps = steps_to_a_line(lanes, iteration)) {
      LanePlan head = lanes;
      const IndexExpr end = min(lanes.loop.begin + *steps, lanes.loop.end);
      head.loop.end = lanes.loop.begin =
          iteration.add_symbol(iteration.domain().range(end), iteration.emit(builder_, end));
      head.group = lanes.register_lanes;
      head.loop.extent = head.group - 1;
      emit_vector_loop(builder_, iteration, head, traits, {}, emit_body);
    }
    emit_vector_loop(builder_, iteration, lanes, traits, {}, emit_body);
  }

  /// Calls `fill` where the stage's result is padding, by the margins that pass `is_uniform`.
  /// Elsewhere it calls `compute`.
  void unless_padding(const Iteration& iteration,
                      llvm::function_ref<bool(const IndexExpr&)> is_uniform, Emit compute,
                      Emit fill) {
    if (!padding_) return compute(iteration);
    const auto margins = llvm::filter_to_vector(padding_->margins, [&](const IndexExpr& margin) {
      return is_uniform(iteration.in_loops(margin));
    });
    const Value is_inside = iteration.emit_condition(builder_, margins);
    if (!is_inside || mlir::matchPattern(is_inside, mlir::m_Constant())) return compute(iteration);

    Iteration inside = iteration;
    for (const IndexExpr& margin : margins) inside.assume(margin);
    builder_.branch_with(
        is_inside, [&] { return compute(inside), Values(); },
        [&] { return fill(iteration), Values(); });
    builder_.tag("padding");
  }

  void store_padding(const Iteration& iteration) {
    const ir::Accesses::Site* site = accesses_.find(writer_);
    store(iteration, frame_.memory_of(site->tensor), *site->value, nullptr,
          builder_.constant(padding_->fill));
  }

  /// Where a register is as wide as a cache line, each store of a row that starts inside a line
  /// straddles two. If a long row may, this gives the steps before its first whole line.
  std::optional<IndexExpr> steps_to_a_line(const LanePlan& lanes, const Iteration& iteration) {
    const Loop& loop = lanes.loop;
    const auto stores = body_.getOps<ir::StoreOp>();
    if (!llvm::hasSingleElement(stores) || !body_.getOps<ir::FoldOp>().empty() ||
        !lanes.inner.empty() || lanes.size > max_aligned_size || loop.varies ||
        loop.extent < least_aligned_registers * lanes.register_lanes)
      return std::nullopt;
    const ir::Accesses::Site* site = accesses_.find(*stores.begin());
    const IndexExpr start =
        iteration.in_loops(*site->value) - IndexExpr::variable(loop.variable) + loop.begin;
    const auto sites = accesses_.sites_in(body_);
    const bool may_have_borders =
        frame_.memory_of(site->tensor).streamed &&
        loop.extent >= least_registers_with_borders * lanes.register_lanes;
    if (site->bytes * lanes.register_lanes != cache_line_bytes || !iteration.is_uniform(start) ||
        is_periodic(iteration, loop.variable, sites) ||
        (!may_have_borders && segments_of(iteration, loop.variable, sites).size() > 1))
      return std::nullopt;
    const IndexExpr steps = iteration.domain().simplify(mod(-start, lanes.register_lanes));
    return steps == 0 ? std::nullopt : std::optional(steps);
  }

  bool has_dynamic_offsets() const {
    return llvm::any_of(accesses_.sites_in(body_), [](const ir::Accesses::Site* site) {
      return site->bytes > 0 && site->value->has_symbols();
    });
  }

  /// Computes where the row starts, once for all copies of the body. LLVM does that itself only for
  /// strides that it knows.
  IndexExpr from_row(const IndexExpr& offset, const LoopPlan& plan, Iteration& iteration) {
    IndexExpr e = iteration.in_loops(offset);
    // A constant stays in the offset, where it becomes part of an instruction.
    IndexExpr tile = e.constant_term().is_constant() ? 0 : e.constant_term();
    IndexExpr row;
    for (const auto& term : e.terms()) {
      if (!iteration.is_uniform(term.atom)) continue;
      const auto moves = [&](const Loop& loop) { return term.atom.depends_on(loop.variable); };
      IndexExpr& part = llvm::any_of(plan.outer, moves) ? row : tile;
      part = part + term.atom * term.coefficient;
    }
    if (tile == 0 && row == 0) return e;
    const Value first = iteration.emit(builder_, tile);
    const Value start =
        builder_.createOrFold<mlir::arith::AddIOp>(iteration.emit(builder_, row), first);
    return e - tile - row + iteration.add_symbol({}, start);
  }

  Values emit_fold(ir::FoldOp fold, const Iteration& iteration) override {
    const auto* rows = by_rows_.find(fold);
    return rows != by_rows_.end() ? load_totals(fold, rows->second, iteration)
                                  : FoldEmitter::emit_fold(fold, iteration);
  }

  void store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition, Value value) override {
    Memory target = memory;
    if (memory.streamed) decide_streaming(iteration, target);
    emit_store(builder_, iteration, target, offset, condition, value, fresh_);
  }

  void decide_streaming(const Iteration& iteration, Memory& target) const {
    const std::int64_t bytes = ir::element_bytes(target.element);
    target.streamed = streamed_unit_ * bytes % cache_line_bytes == 0;
    if (!target.streamed) return;
    // A period that has a loop of its own ends as a row does.
    const std::int64_t row_bytes =
        bytes * (iteration.is_refined()
                     ? std::min<std::int64_t>(row_length_,
                                              std::llround(iteration.loop_length()) * inner_lanes_)
                     : row_length_);
    target.streams_only_lines = has_rows_inside_ || row_bytes < least_ragged_stream_bytes;
    target.streamed = !target.streams_only_lines || row_bytes % cache_line_bytes == 0;
  }

  ir::StageOp stage_;
  mlir::Block& body_;
  /// The same object as `accesses_`. Inside a row, its offsets count from the row's start.
  ir::Accesses& offsets_;
  mlir::Operation* writer_;
  std::optional<ir::Padding> padding_;
  /// The folds that run ahead of the vector loop, and where they have left their totals.
  llvm::SmallMapVector<ir::FoldOp, Rows, 2> by_rows_;
  bool has_several_nests_ = false;
  bool has_rows_inside_ = false;
  std::int64_t streamed_unit_ = 1;
  /// The most positions of the vector loop.
  std::int64_t row_length_ = 1;
  std::int64_t inner_lanes_ = 1;
  /// The lanes of the current vector that no earlier one has stored, or null for all.
  Value fresh_;
};

}  // namespace

void emit_stage(const StageContext& context, ir::StageOp stage, ir::Accesses& accesses,
                const Iteration& iteration, llvm::ArrayRef<Loop> loops) {
  StageEmitter(context, stage, accesses).emit(iteration, loops);
}

}  // namespace braze::codegen::cpu
