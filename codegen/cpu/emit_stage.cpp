#include "codegen/cpu/emit_stage.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "codegen/cpu/vector_loop.h"
#include "ir/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
using Kind = BodyTraits::Kind;

/// A sum that is not spread over lanes starts afresh this often, which bounds its rounding error.
constexpr std::int64_t sum_block = 64;

/// A line that is only partly streamed, as at the end of a row, costs as much as many whole ones.
constexpr std::int64_t least_streamed_row_bytes = 4096;

/// Whether the caller may give one of the stage's inputs as one of its outputs, without a copy.
bool may_work_in_place(ir::StageOp stage) {
  const ir::Coordinates here =
      ir::Domain(stage.getShape()).simplify(ir::identity_coordinates(stage.getShape().size()));
  bool reads_here = false;
  stage.walk([&](ir::LoadOp load) {
    reads_here |= load.getSource().getDefiningOp<ir::InputOp>() &&
                  ir::shape_of(load.getSource()) == stage.getShape() &&
                  llvm::equal(load.getAt(), here);
  });
  return reads_here && !stage.getResult();
}

class StageEmitter final : BodyEmitter {
 public:
  StageEmitter(VectorBuilder& builder, const StageContext& context, Prefetcher& prefetcher,
               StageIndices& indices)
      : BodyEmitter(builder, builder.target().arithmetic, context, indices),
        builder_(builder),
        prefetcher_(prefetcher),
        offsets_(indices) {}

  void emit_stage(ir::StageOp stage, const Iteration& iteration, llvm::ArrayRef<Loop> loops) {
    mlir::Block& body = *stage.getBody();
    const auto emit_body = [&](const Iteration& inside, Value, Value fresh) {
      fresh_ = fresh;
      prefetcher_.advance(body, inside.active());
      if (const Value element = emit_block(body, inside)) {
        store(inside, context_.memory_of(stage.getResult()),
              indices_.value_of(body.getTerminator()), nullptr, element);
      }
      return Value();
    };
    const Kind kind = may_work_in_place(stage) ? Kind::in_place : Kind::repeatable;
    for (const LoopPlan& plan :
         plan_stage(builder_.target(), indices_, stage, context_.variation, iteration, loops)) {
      row_length_ = plan.lanes ? plan.lanes->loop.extent * plan.lanes->inner_lanes() : 1;
      emit_nest({.plan = plan, .block = body, .kind = kind}, plan.outer, plan.iteration, nullptr,
                emit_body);
    }
  }

 private:
  struct Nest {
    const LoopPlan& plan;
    mlir::Block& block;
    Kind kind;
    /// Null for the loops of the stage itself.
    ir::FoldOp fold;
  };

  // Loops.

  Value emit_nest(Nest nest, llvm::ArrayRef<Loop> outer, Iteration iteration, Value carried,
                  LoopBody body) {
    std::optional<llvm::SaveAndRestore<StageIndices>> outside_row;
    if (outer.empty() && !nest.fold && builder_.takes_sizes()) {
      outside_row.emplace(offsets_);
      offsets_.rewrite_offsets(nest.block,
                               [&](const IndexExpr& e) { return from_row(e, nest, iteration); });
    }
    if (outer.empty() && !nest.plan.lanes) return body(iteration, carried, nullptr);
    Loop loop = outer.empty() ? nest.plan.lanes->loop : outer.front();
    const std::int64_t extent = loop.extent;
    if (nest.fold) {
      // A fold is planned with its true bounds, which decide its order.
      if (loop.varies && (!outer.empty() || nest.plan.lanes->inner.empty())) {
        loop.extent = generous_bound(extent);
        loop.end = iteration.add_symbol({0, loop.extent}, builder_.size(extent));
      } else if (!outer.empty() && !is_long(nest.fold)) {
        return emit_unrolled(nest, outer, iteration, carried, body);
      }
      for (const IndexExpr& margin : nest.fold.getSupport()) {
        narrow(loop, iteration, iteration.in_loops(margin));
      }
    }
    if (outer.empty()) {
      LanePlan lanes = *nest.plan.lanes;
      lanes.loop = loop;
      return emit_vector_loop(builder_, iteration, lanes,
                              {nest.kind, indices_.sites_in(nest.block), can_mask(nest.block)},
                              carried, body);
    }

    const auto step = [&](Value index, Value so_far) {
      iteration.bind(loop.variable, index);
      return emit_nest(nest, outer.drop_front(), iteration, so_far, body);
    };
    const Value begin = iteration.emit(builder_, loop.begin);
    const Value end = iteration.emit(builder_, loop.end);
    if (!nest.fold) return builder_.loop(begin, end, carried, step);
    if (!nest.plan.lanes && is_inexact(nest.fold)) {
      std::int64_t inside = 1;
      for (const Loop& each : outer.drop_front()) inside *= each.extent;
      const bool is_long = inside * extent > 2 * sum_block;
      // One block, added to zero, is the same as none.
      if (is_long || (loop.varies && outer.size() == nest.plan.outer.size())) {
        const std::int64_t block = is_long ? llvm::divideCeilSigned(sum_block, inside) : extent;
        return emit_blocked_sum(nest.fold, begin, end, builder_.size(block), carried, step);
      }
    }
    return builder_.guarded_loop(begin, end, carried, step);
  }

  /// Computes where the row starts, once for all copies of the body. LLVM does that itself only for
  /// strides that it knows.
  IndexExpr from_row(const IndexExpr& offset, Nest nest, Iteration& iteration) {
    const IndexExpr e = iteration.in_loops(offset);
    IndexExpr tile = e.constant_term();
    IndexExpr row;
    for (const auto& term : e.terms()) {
      if (!iteration.is_uniform(term.atom)) continue;
      const auto moves = [&](const Loop& loop) { return term.atom.depends_on(loop.variable); };
      IndexExpr& part = llvm::any_of(nest.plan.outer, moves) ? row : tile;
      part = part + term.atom * term.coefficient;
    }
    const Value first = iteration.emit(builder_, tile);
    const Value start = mlir::arith::AddIOp::create(builder_, first, iteration.emit(builder_, row));
    return e - tile - row + iteration.add_symbol({}, start);
  }

  Value emit_unrolled(Nest nest, llvm::ArrayRef<Loop> outer, const Iteration& iteration,
                      Value carried, LoopBody body) {
    for (const std::int64_t step : llvm::seq(outer.front().extent)) {
      Iteration inside = iteration;
      inside.replace(outer.front().variable, step);
      carried = emit_nest(nest, outer.drop_front(), inside, carried, body);
    }
    return carried;
  }

  /// Addresses that are data cannot be trusted in lanes that are switched off.
  static bool can_mask(mlir::Block& block) {
    return !block
                .walk([](mlir::Operation* op) {
                  return llvm::isa<ir::BindOp, ir::FetchOp>(op) ? mlir::WalkResult::interrupt()
                                                                : mlir::WalkResult::advance();
                })
                .wasInterrupted();
  }

  Value emit_blocked_sum(ir::FoldOp fold, Value begin, Value end, Value block, Value total,
                         VectorBuilder::Step step) {
    const auto add_block = [&](Value from, Value so_far) {
      const Value next = mlir::arith::AddIOp::create(builder_, from, block);
      const Value to = mlir::arith::MinSIOp::create(builder_, next, end);
      return combine(fold, so_far, builder_.loop(from, to, identity(fold, width_of(so_far)), step));
    };
    total = builder_.loop(begin, end, total, add_block, block);
    builder_.tag("blocked");
    return total;
  }

  // Folds. In scalar code a fold spreads itself over lanes, and joins them at the end. In vector
  // code each lane has a fold of its own.

  Value emit_fold(ir::FoldOp fold, const Iteration& iteration) override {
    mlir::Block& body = *fold.getBody();
    const LoopPlan plan =
        plan_fold(builder_.target(), indices_, fold, context_.variation, iteration);
    std::int64_t width = iteration.width();
    if (const auto& lanes = plan.lanes) {
      const std::int64_t steps =
          lanes->loop.varies ? lanes->group : std::min(lanes->group, lanes->loop.extent);
      width = llvm::PowerOf2Ceil(steps * lanes->inner_lanes());
    }
    const auto add_term = [&](const Iteration& inside, Value so_far, Value fresh) {
      if (is_long(fold)) prefetcher_.advance(body, inside.active());
      const Value term = emit_block(body, inside);
      return combine(fold, so_far,
                     plan.lanes ? pad_with_identity(fold, inside, term, fresh, width) : term);
    };
    Value total = emit_nest({plan, body, Kind::fold, fold}, plan.outer, plan.iteration,
                            identity(fold, width), add_term);
    if (!plan.lanes || width == 1) {
      builder_.tag("fold_in_lanes");
      return total;
    }
    for (std::int64_t half = width / 2; half > 1; half /= 2) {
      total = combine(fold, builder_.slice(total, 0, half), builder_.slice(total, half, half));
    }
    const Value first = mlir::vector::ExtractOp::create(builder_, total, 0);
    const Value second = mlir::vector::ExtractOp::create(builder_, total, 1);
    builder_.tag("fold_across_lanes");
    return combine(fold, first, second);
  }

  /// A lone `element` goes to the lane that is `fresh`, or else to the first.
  Value pad_with_identity(ir::FoldOp fold, const Iteration& iteration, Value element, Value fresh,
                          std::int64_t width) {
    if (width == 1) return element;
    const auto resized = [&](Value value) -> Value {
      if (!value) return nullptr;
      return is_vector(value) ? builder_.slice(value, 0, width) : builder_.spread(value, width);
    };
    Value mask = builder_.both(resized(iteration.run_time_mask()), resized(fresh));
    if (iteration.active() < width && (!fresh || iteration.active() > 1)) {
      mask = builder_.both(mask, builder_.first_lanes(iteration.active(), width));
    }
    return builder_.select(mask, resized(element), identity(fold, width));
  }

  // Memory.

  Value load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition) override {
    return emit_load(builder_, iteration, memory, offset, condition);
  }

  void store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition, Value value) override {
    Memory target = memory;
    target.streamed &= row_length_ * ir::element_bytes(memory.element) >= least_streamed_row_bytes;
    emit_store(builder_, iteration, target, offset, condition, value, fresh_);
  }

  VectorBuilder& builder_;
  Prefetcher& prefetcher_;
  StageIndices& offsets_;
  /// These two are of the stage's own vector loop.
  std::int64_t row_length_ = 1;
  Value fresh_;
};

}  // namespace

void emit_stage(VectorBuilder& builder, const StageContext& context, Prefetcher& prefetcher,
                ir::StageOp stage, StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops) {
  StageEmitter(builder, context, prefetcher, indices).emit_stage(stage, iteration, loops);
}

}  // namespace braze::codegen::cpu
