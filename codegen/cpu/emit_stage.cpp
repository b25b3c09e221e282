#include "codegen/cpu/emit_stage.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "codegen/cpu/vector_loop.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// A sum that is not spread over lanes starts afresh this often, which bounds its rounding error.
constexpr std::int64_t sum_block = 64;

class StageEmitter final : BodyEmitter {
 public:
  StageEmitter(VectorBuilder& builder, const StageContext& context, const StageIndices& indices)
      : BodyEmitter(builder, builder.target().arithmetic, context, indices), builder_(builder) {}

  void emit_stage(ir::StageOp stage, const Iteration& iteration, llvm::ArrayRef<Loop> loops) {
    mlir::Block& body = *stage.getBody();
    const LoopPlan plan = plan_loops(builder_.target(), indices_, body, iteration, loops);
    emit_nest({.plan = plan, .block = body}, plan.outer, plan.iteration, nullptr,
              [&](const Iteration& inside, Value) {
                if (const Value element = emit_block(body, inside)) {
                  emit_store(builder_, inside, context_.memory_of(stage.getResult()),
                             indices_.value_of(body.getTerminator()), nullptr, element);
                }
                return Value();
              });
  }

 private:
  struct Nest {
    const LoopPlan& plan;
    mlir::Block& block;
    /// Null for the loops of the stage itself.
    ir::FoldOp fold;
  };

  // Loops.

  Value emit_nest(Nest nest, llvm::ArrayRef<Loop> outer, Iteration iteration, Value carried,
                  LoopBody body) {
    if (outer.empty() && !nest.plan.lanes) return body(iteration, carried);
    Loop loop = outer.empty() ? nest.plan.lanes->loop : outer.front();
    if (nest.fold) {
      for (const IndexExpr& margin : nest.fold.getSupport()) {
        narrow(loop, iteration, iteration.in_loops(margin));
      }
    }
    if (outer.empty()) {
      LanePlan lanes = *nest.plan.lanes;
      lanes.loop = loop;
      return emit_vector_loop(builder_, iteration, lanes, indices_.sites_in(nest.block),
                              can_mask(nest.block), carried, body);
    }

    const auto step = [&](Value index, Value so_far) {
      iteration.bind(loop.variable, index);
      return emit_nest(nest, outer.drop_front(), iteration, so_far, body);
    };
    const Value begin = iteration.emit(builder_, loop.begin);
    const Value end = iteration.emit(builder_, loop.end);
    if (nest.fold && !nest.plan.lanes && is_inexact(nest.fold)) {
      std::int64_t inside = 1;
      for (const Loop& each : outer.drop_front()) inside *= each.extent;
      if (inside * loop.extent > 2 * sum_block) {
        return emit_blocked_sum(nest.fold, begin, end, llvm::divideCeilSigned(sum_block, inside),
                                carried, step);
      }
    }
    return nest.fold ? builder_.guarded_loop(begin, end, carried, step)
                     : builder_.loop(begin, end, carried, step);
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

  Value emit_blocked_sum(ir::FoldOp fold, Value begin, Value end, std::int64_t block, Value total,
                         VectorBuilder::Step step) {
    Iteration bounds{ir::Domain()};
    const IndexExpr first = bounds.add_symbol({}, begin);
    const IndexExpr last = bounds.add_symbol({}, end);
    const Value blocks = bounds.emit(builder_, ceil_div(max(last - first, 0), block));
    total = builder_.loop(builder_.integer(0), blocks, total, [&](Value index, Value so_far) {
      const IndexExpr start = first + bounds.add_symbol({}, index) * block;
      const Value from = bounds.emit(builder_, start);
      const Value to = bounds.emit(builder_, min(start + block, last));
      return combine(fold, so_far, builder_.loop(from, to, identity(fold, width_of(so_far)), step));
    });
    builder_.tag("blocked");
    return total;
  }

  // Folds. In scalar code a fold spreads itself over lanes, and joins them at the end. In vector
  // code each lane has a fold of its own.

  Value emit_fold(ir::FoldOp fold, const Iteration& iteration) override {
    mlir::Block& body = *fold.getBody();
    const LoopPlan plan = plan_loops(builder_.target(), indices_, body, iteration, loops_of(fold));
    const std::int64_t width =
        plan.lanes ? llvm::PowerOf2Ceil(std::min(plan.lanes->group, plan.lanes->loop.extent) *
                                        plan.lanes->inner_lanes())
                   : iteration.width();
    Value total = emit_nest({plan, body, fold}, plan.outer, plan.iteration, identity(fold, width),
                            [&](const Iteration& inside, Value so_far) {
                              Value element = emit_block(body, inside);
                              if (plan.lanes)
                                element = pad_with_identity(fold, inside, element, width);
                              return combine(fold, so_far, element);
                            });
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

  Value pad_with_identity(ir::FoldOp fold, const Iteration& iteration, Value element,
                          std::int64_t width) {
    if (width == 1) return element;
    const auto resized = [&](Value value) {
      return is_vector(value) ? builder_.slice(value, 0, width) : builder_.spread(value, width);
    };
    Value mask = iteration.run_time_mask() ? resized(iteration.run_time_mask()) : Value();
    if (iteration.active() < width) {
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
    emit_store(builder_, iteration, memory, offset, condition, value);
  }

  VectorBuilder& builder_;
};

}  // namespace

void emit_stage(VectorBuilder& builder, const StageContext& context, ir::StageOp stage,
                const StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops) {
  StageEmitter(builder, context, indices).emit_stage(stage, iteration, loops);
}

}  // namespace braze::codegen::cpu
