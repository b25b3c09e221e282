#include "codegen/cpu/fold_emitter.h"

#include <bit>

#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/join_lanes.h"
#include "codegen/cpu/narrowing_cast.h"
#include "codegen/cpu/ring.h"
#include "codegen/cpu/transpose.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cpu {

using ir::IndexExpr;
using mlir::Value;
using Kind = BodyTraits::Kind;

namespace {

/// Cuts the last register of `vector` into powers of two, which are loaded as they were stored. A
/// load that spans two recent stores would wait until both have reached the cache.
llvm::SmallVector<Iteration, 1> in_whole_parts(const Iteration& vector, const LanePlan& lanes,
                                               Value fresh) {
  const std::int64_t odd = vector.active() % lanes.register_lanes;
  if (fresh || odd == 0 || std::has_single_bit<std::uint64_t>(vector.active())) return {vector};
  llvm::SmallVector<Iteration, 1> parts;
  for (std::int64_t first = 0, count = 0; first < vector.active(); first += count) {
    const std::int64_t left = vector.active() - first;
    count =
        left > odd ? left - odd : static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(left));
    parts.emplace_back(vector).keep_lanes(first, count);
  }
  return parts;
}

}  // namespace

FoldEmitter::FoldEmitter(const StageContext& context, const ir::Accesses& accesses)
    : BodyEmitter(context.builder, context.builder.target().arithmetic, context.frame, accesses),
      builder_(context.builder),
      prefetcher_(context.prefetcher),
      scratch_(context.scratch) {}

Value FoldEmitter::load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
                        Value condition) {
  return emit_load(builder_, iteration, memory, offset, condition);
}

Value FoldEmitter::emit_cast(ir::CastOp cast) {
  return cast_by_packing(builder_, cast, [&](Value scalar) { return code_of(scalar); });
}

/// Emits the loops `outer`, which are the last of the plan's, and inside them its vector loop.
Values FoldEmitter::emit_nest(Nest nest, llvm::ArrayRef<Loop> outer, Iteration iteration,
                              const Values& carried, LoopBody body) {
  if (outer.empty() && !nest.plan.lanes) {
    const Values next = body(iteration, carried, nullptr);
    return nest.kind == Kind::in_turn ? Values{turn_ring(builder_, next.front(), 1)} : next;
  }
  if (!outer.empty() && !is_long(nest.fold))
    return emit_unrolled(nest, outer, iteration, carried, body);

  Loop loop = outer.empty() ? nest.plan.lanes->loop : outer.front();
  const bool is_outermost = outer.size() == nest.plan.outer.size();
  // A ring would have to turn for each term that an inner loop skips.
  if (nest.kind != Kind::in_turn || is_outermost) {
    for (const IndexExpr& margin : nest.fold.getSupport())
      narrow(loop, iteration, iteration.in_loops(margin));
  }
  if (outer.empty()) {
    LanePlan lanes = *nest.plan.lanes;
    lanes.loop = loop;
    mlir::Block& block = *nest.fold.getBody();
    return emit_vector_loop(
        builder_, iteration, lanes,
        {nest.kind, &block, &accesses_, allows_masks(block), /*is_last=*/is_outermost}, carried,
        body);
  }

  const auto step = [&](Value index, const Values& so_far) {
    iteration.bind(loop.variable, index);
    return emit_nest(nest, outer.drop_front(), iteration, so_far, body);
  };
  const Value begin = iteration.emit(builder_, loop.begin);
  const Value end = iteration.emit(builder_, loop.end);
  if (nest.kind == Kind::fold && is_inexact(nest.fold)) {
    const ir::Sizes shape = nest.fold.getShape().drop_front(loop.variable - nest.fold.getFirst());
    // A sum of one block has the same bits as one without blocks, so any length may take this path.
    if ((loop.varies && is_outermost) || ir::element_count(shape) > sum_block) {
      const ir::Size block = ceil_div(ir::Size(sum_block), ir::element_count(shape.drop_front()));
      return emit_blocked_sum(*nest.totals, begin, end, builder_.size(block), carried, step);
    }
  }
  return builder_.guarded_loop(begin, end, carried, step);
}

Values FoldEmitter::emit_unrolled(Nest nest, llvm::ArrayRef<Loop> outer, const Iteration& iteration,
                                  Values carried, LoopBody body) {
  for (const std::int64_t step : llvm::seq(outer.front().extent)) {
    Iteration inside = iteration;
    inside.replace(outer.front().variable, step);
    carried = emit_nest(nest, outer.drop_front(), inside, carried, body);
  }
  return carried;
}

Values FoldEmitter::emit_fold(ir::FoldOp fold, const Iteration& iteration) {
  const auto [lanes, are_partial] = fold_to_lanes(fold, iteration);
  Values totals = lanes;
  if (are_partial) {
    totals = ir::finds_position(fold.getCombiner())
                 ? find_winning_lane(fold, lanes)
                 : Values{join_lanes(builder_, fold.getCombiner(), fold.getType(0), lanes.front())};
  }
  builder_.tag(are_partial ? "fold_across_lanes" : "fold_in_lanes");
  return totals;
}

FoldEmitter::Folded FoldEmitter::fold_to_lanes(ir::FoldOp fold, const Iteration& iteration) {
  mlir::Block& body = *fold.getBody();
  const LoopPlan plan = plan_fold(builder_.target(), accesses_, fold, iteration,
                                  /*may_take_lanes=*/!iteration.is_vectorized());
  if (ir::ways_of(fold) > 1) return {{emit_in_turn(fold, plan)}, true};
  std::int64_t width = iteration.width();
  TermOrder order = TermOrder::ascending;
  if (const auto& lanes = plan.lanes) {
    const std::int64_t steps =
        lanes->loop.varies ? lanes->group : std::min(lanes->group, lanes->loop.extent);
    width = llvm::PowerOf2Ceil(steps * lanes->inner_lanes());
    if (!plan.outer.empty() || !lanes->inner.empty()) order = TermOrder::unknown;
  }
  const Totals totals = in_registers(fold, width);
  const Values start = totals.start();
  // A term of a maximum or a minimum may count twice, and the first needs no comparison.
  const bool selects = llvm::is_contained(
      {ir::Combiner::max, ir::Combiner::loose_max, ir::Combiner::min}, fold.getCombiner());
  const auto add_term = [&](const Iteration& inside, const Values& so_far, Value fresh) {
    if (is_long(fold)) prefetcher_.advance(body, inside.active());
    const Values term = emit_block(body, inside);
    if (!plan.lanes) {
      return selects && so_far == start ? Values{builder_.spread(term.front(), width)}
                                        : combine(fold, so_far, term, order);
    }
    // A tail of a few registers leaves the other totals alone.
    const std::int64_t lanes =
        std::min<std::int64_t>(llvm::alignTo(inside.width(), plan.lanes->register_lanes), width);
    const Values terms = pad_with_identity(fold, inside, term, selects ? nullptr : fresh, lanes);
    if (lanes == width)
      return selects && so_far == start ? terms : combine(fold, so_far, terms, order);
    Values next = combine(
        fold, llvm::map_to_vector<2>(so_far, [&](Value v) { return builder_.slice(v, 0, lanes); }),
        terms, order);
    for (auto [first, all] : llvm::zip_equal(next, so_far)) first = builder_.overlay(all, first);
    return next;
  };
  return {emit_nest({fold, plan, Kind::fold, &totals}, plan.outer, plan.iteration, start, add_term),
          plan.lanes && width > 1};
}

/// Adds the terms to a ring of partial results, in turn, and returns the ring.
Value FoldEmitter::emit_in_turn(ir::FoldOp fold, const LoopPlan& plan) {
  mlir::Block& body = *fold.getBody();
  std::int64_t width = *ir::ways_of(fold);
  if (ir::are_constant(fold.getShape())) {
    // Partial results that no term reaches change nothing.
    const std::int64_t least = plan.lanes ? plan.lanes->register_lanes : 1;
    width = std::min<std::int64_t>(width, llvm::PowerOf2Ceil(std::max(nominal_terms(fold), least)));
  }
  const auto join = [&](Value a, Value b) { return combine(fold, {a}, {b}).front(); };
  const auto add_terms = [&](const Iteration& inside, const Values& ring, Value stale) {
    prefetcher_.advance(body, inside.active());
    const std::int64_t lanes = std::max<std::int64_t>(inside.width(), 2);
    Value terms = pad_with_identity(fold, inside, emit_block(body, inside), nullptr, lanes)[0];
    if (stale) terms = shift_lanes(builder_, terms, identity(fold, lanes).front(), stale);
    return Values{add_to_ring(builder_, ring.front(), terms, inside.active(), join)};
  };
  return emit_nest({fold, plan, Kind::in_turn}, plan.outer, plan.iteration, identity(fold, width),
                   add_terms)
      .front();
}

/// Finds the best term, and then the least position among the lanes that have it. That takes half
/// the instructions of joining pairs of both.
Values FoldEmitter::find_winning_lane(ir::FoldOp fold, const Values& lanes) {
  const bool is_max = fold.getCombiner() == ir::Combiner::argmax;
  const Value best = join_lanes(builder_, is_max ? ir::Combiner::max : ir::Combiner::min,
                                fold.getType(0), lanes[0]);
  const Value nowhere = builder_.constant(ir::identity_of(ir::Combiner::min, fold.getType(1)));
  const Value positions = combine(fold, lanes, {best, nowhere}, TermOrder::ascending)[1];
  return {best, join_lanes(builder_, ir::Combiner::min, fold.getType(1), positions)};
}

Memory FoldEmitter::row_of(ir::FoldOp fold, unsigned result, Value address) {
  return {address, register_type(fold.getType(result), builder_.getContext()), /*padded=*/true};
}

Values FoldEmitter::load_totals(ir::FoldOp fold, const Rows& rows, const Iteration& iteration) {
  if (rows.are_parts)
    return {join_together(builder_, fold, rows.addresses.front(), rows.column, iteration)};
  Values totals;
  for (const auto [result, address] : llvm::enumerate(rows.addresses))
    totals.push_back(load(iteration, row_of(fold, result, address), rows.column, nullptr));
  return totals;
}

llvm::SmallVector<FoldEmitter::Rows, 2> FoldEmitter::fold_each_position(
    llvm::ArrayRef<ir::FoldOp> folds, const LoopPlan& stage, const Iteration& outside) {
  const Loop& loop = stage.lanes->loop;
  const IndexExpr column = IndexExpr::variable(loop.variable) - loop.begin;
  const auto fold_into = [&](const Values& rows, llvm::ArrayRef<Iteration> positions) {
    for (const auto [fold, row] : llvm::zip_equal(folds, rows)) {
      const auto parts = llvm::map_to_vector(
          positions, [&](const Iteration& position) { return fold_to_parts(fold, position); });
      store_parts(builder_, fold, parts, row, positions.front().emit(builder_, column));
    }
    return rows;
  };
  Values rows;
  std::int64_t at_once = INT64_MAX;
  for (const ir::FoldOp fold : folds) {
    rows.push_back(
        scratch_.take(row_length(fold->getParentOfType<ir::StageOp>(), stage) * unpack_bytes));
    at_once = std::min(at_once, folds_at_once(builder_.target(), fold, accesses_));
  }

  IndexExpr rest = loop.begin;
  if (at_once > 1) {
    const IndexExpr count =
        outside.domain().simplify(floor_div(max(loop.end - loop.begin, 0), at_once));
    const auto take_several = [&](Value index, const Values& same_rows) {
      Iteration inside = outside;
      const IndexExpr step = inside.add_symbol({0, outside.domain().range(count).hi}, index);
      llvm::SmallVector<Iteration, 4> positions(at_once, inside);
      for (IndexExpr place = loop.begin + (step * at_once); Iteration& position : positions) {
        // As a sum, the distance between positions becomes a constant in each address.
        position.bind(loop.variable, inside.emit(builder_, place));
        position.replace(loop.variable, place);
        place = place + 1;
      }
      return fold_into(same_rows, positions);
    };
    rows = builder_.guarded_loop(builder_.integer(0), outside.emit(builder_, count), rows,
                                 take_several);
    rest = outside.domain().simplify(rest + (count * at_once));
  }
  const auto take_one = [&](Value index, const Values& same_rows) {
    Iteration position = outside;
    position.bind(loop.variable, index);
    return fold_into(same_rows, position);
  };
  if (const Value first = outside.emit(builder_, rest); rest != loop.end)
    rows = builder_.guarded_loop(first, outside.emit(builder_, loop.end), rows, take_one);
  return llvm::map_to_vector<2>(rows, [&](Value address) { return Rows{{address}, column, true}; });
}

/// The lanes of `fold`, filled out to at least `parts_of` it.
Value FoldEmitter::fold_to_parts(ir::FoldOp fold, const Iteration& iteration) {
  const Value lanes = fold_to_lanes(fold, iteration).lanes.front();
  const std::int64_t parts = parts_of(fold);
  const std::int64_t width = width_of(lanes);
  if (width >= parts) return lanes;
  return or_identity(fold, builder_.first_lanes(width, parts),
                     {builder_.slice(builder_.spread(lanes, parts), 0, parts)}, parts)[0];
}

/// The loops carry the addresses of the rows, so that no load of a total is hoisted out of them.
FoldEmitter::Rows FoldEmitter::fold_by_rows(ir::FoldOp fold, const LoopPlan& stage,
                                            const Iteration& outside) {
  mlir::Block& body = *fold.getBody();
  const LanePlan& lanes = *stage.lanes;
  const IndexExpr column = IndexExpr::variable(lanes.loop.variable) - lanes.loop.begin;
  using Compute = llvm::function_ref<Values(const Iteration&)>;
  const auto update = [&](const Values& rows, const Iteration& iteration, Kind kind,
                          mlir::Block* block, Compute elements) {
    const auto store_all = [&](const Iteration& inside, const Values&, Value fresh) {
      for (const Iteration& part : in_whole_parts(inside, lanes, fresh)) {
        for (const auto [result, value] : llvm::enumerate(elements(part)))
          emit_store(builder_, part, row_of(fold, result, rows[result]), column, nullptr, value,
                     fresh);
      }
      return Values();
    };
    emit_vector_loop(builder_, iteration, lanes, {kind, block, &accesses_, /*can_mask=*/false}, {},
                     store_all);
    return rows;
  };
  const auto add_to = [&](const Values& rows, const Iteration& iteration, mlir::Block* block,
                          Compute terms) {
    return update(rows, iteration, Kind::in_place, block, [&](const Iteration& inside) {
      Values so_far = load_totals(fold, {rows, column}, inside);
      for (Value& total : so_far) total = builder_.spread(total, inside.width());
      return combine(fold, so_far, terms(inside), TermOrder::ascending);
    });
  };

  const ir::Size length = row_length(fold->getParentOfType<ir::StageOp>(), stage);
  const auto start = [&] {
    const Values rows = llvm::map_to_vector<2>(fold.getResultTypes(), [&](mlir::Type type) {
      return scratch_.take(length * ir::element_bytes(type));
    });
    return update(rows, outside, Kind::repeatable, nullptr,
                  [&](const Iteration&) { return identity(fold, 1); });
  };
  const auto join = [&](const Values& a, const Values& b) {
    return add_to(a, outside, nullptr,
                  [&](const Iteration& inside) { return load_totals(fold, {b, column}, inside); });
  };
  const Totals totals{start, join};
  const auto add_row = [&](const Iteration& iteration, const Values& rows, Value) {
    return add_to(rows, iteration, &body, [&](const Iteration& inside) {
      prefetcher_.advance(body, inside.active());
      prefetch_later_rows(fold, inside, length);
      return emit_block(body, inside);
    });
  };
  const LoopPlan plan = plan_fold(builder_.target(), accesses_, fold, outside,
                                  /*may_take_lanes=*/false);
  const Values rows = emit_nest({fold, plan, Kind::fold, &totals}, plan.outer, plan.iteration,
                                totals.start(), add_row);
  builder_.tag("fold_by_rows");
  return {rows, column};
}

/// The hardware does not follow rows of `length` that have gaps between them, nor does it look far
/// enough ahead in a loop that also stores its totals.
void FoldEmitter::prefetch_later_rows(ir::FoldOp fold, const Iteration& iteration,
                                      const ir::Size& length) {
  const IndexExpr row = IndexExpr::variable(fold.getFirst() + fold.getShape().size() - 1);
  fold.walk([&](ir::LoadOp read) {
    if (read->getParentOfType<ir::FoldOp>() != fold || ir::is_scratch(read.getSource())) return;
    const IndexExpr& offset = accesses_.value_of(read);
    const ir::Size stride = iteration.in_loops(offset).coefficient(row);
    if (stride.is(0) || 2 * std::abs(stride.example()) < length.example()) return;
    const ir::Size rows =
        ceil_div(ir::Size(prefetch_distance), length * ir::element_bytes(read.getType()));
    emit_prefetch(builder_, iteration, frame_.memory_of(read.getSource()),
                  offset + (rows * stride));
  });
}

/// `term` in `width` lanes, with the identity in those that are spare, masked off or not `fresh`.
/// In scalar code the term goes to the first lane.
Values FoldEmitter::pad_with_identity(ir::FoldOp fold, const Iteration& iteration,
                                      const Values& term, Value fresh, std::int64_t width) {
  if (width == 1) return term;
  const auto resized = [&](Value value) -> Value {
    if (!value) return nullptr;
    return is_vector(value) ? builder_.slice(value, 0, width) : builder_.spread(value, width);
  };
  Value mask = builder_.both(resized(iteration.run_time_mask()), resized(fresh));
  if (iteration.active() < width) {
    mask = builder_.both(mask, builder_.first_lanes(iteration.active(), width));
  }
  return or_identity(fold, mask, llvm::map_to_vector<2>(term, resized), width);
}

}  // namespace braze::codegen::cpu
