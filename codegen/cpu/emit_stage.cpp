#include "codegen/cpu/emit_stage.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/cpu/vector_loop.h"
#include "ir/combiners.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;

/// A sum that is not spread over lanes starts afresh this often, which bounds its rounding error.
constexpr std::int64_t sum_block = 64;

class StageEmitter {
 public:
  StageEmitter(VectorBuilder& builder, const StageContext& context, const StageIndices& indices)
      : builder_(builder), context_(context), indices_(indices) {}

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

  static bool is_inexact(ir::FoldOp fold) {
    return fold.getCombiner() == ir::Combiner::sum && fold.getType().isFloat();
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

  Value identity(ir::FoldOp fold, std::int64_t width) {
    return builder_.spread(builder_.constant(ir::identity_of(fold.getCombiner(), fold.getType())),
                           width);
  }

  Value combine(ir::FoldOp fold, Value a, Value b) {
    return emit_combine(builder_, fold.getCombiner(), fold.getType(), a,
                        builder_.spread(b, width_of(a)));
  }

  Value emit_fold(ir::FoldOp fold, const Iteration& iteration) {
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

  // Bodies.

  /// Returns what the block yields, if anything.
  Value emit_block(mlir::Block& block, Iteration iteration) {
    for (mlir::Operation& op : block.without_terminator()) {
      const Value result = emit_op(&op, iteration);
      if (op.getNumResults() == 1) values_[op.getResult(0)] = result;
    }
    const mlir::ValueRange yielded = block.getTerminator()->getOperands();
    return yielded.empty() ? Value() : values_.at(yielded.front());
  }

  Value emit_op(mlir::Operation* op, Iteration& iteration) {
    return llvm::TypeSwitch<mlir::Operation*, Value>(op)
        .Case([&](ir::ConstantOp constant) { return builder_.constant(constant.getValue()); })
        .Case([&](ir::LoadOp load) {
          return emit_load(builder_, iteration, context_.memory_of(load.getSource()),
                           indices_.value_of(op), nullptr);
        })
        .Case([&](ir::StoreOp store) {
          const Value condition = iteration.emit_condition(builder_, store.getCondition());
          emit_store(builder_, iteration, context_.memory_of(store.getDestination()),
                     indices_.value_of(op), condition, values_.at(store.getValue()));
          return Value();
        })
        .Case([&](ir::HoldsOp holds) {
          const Value condition = iteration.emit_condition(builder_, holds.getCondition());
          return condition ? condition : builder_.integer(1, 1);
        })
        .Case([&](ir::WhereOp where) {
          return builder_.select(values_.at(where.getCondition()), values_.at(where.getA()),
                                 values_.at(where.getB()));
        })
        .Case([&](ir::IotaOp) { return emit_iota(op, iteration); })
        .Case([&](ir::FetchOp fetch) { return emit_fetch(fetch, iteration); })
        .Case([&](ir::BindOp bind) { return emit_bind(bind, iteration); })
        .Case([&](ir::FoldOp fold) { return emit_fold(fold, iteration); })
        .Case([&](ir::SwitchOp choice) { return emit_switch(choice, iteration); })
        .Case([&](ir::Elementwise elementwise) {
          auto operands =
              llvm::map_to_vector(op->getOperands(), [&](Value v) { return values_.at(v); });
          builder_.unify(operands);
          return emit_elementwise(builder_, builder_.target().arithmetic, elementwise, operands);
        });
  }

  static mlir::Type shaped_like(Value value, mlir::Type element) {
    return is_vector(value) ? mlir::VectorType::get(width_of(value), element) : element;
  }

  Value emit_iota(mlir::Operation* op, const Iteration& iteration) {
    const Value index = iteration.emit(builder_, iteration.in_lanes(indices_.value_of(op)));
    if (mlir::getElementTypeOrSelf(index).isInteger(64)) return index;
    return builder_.createOrFold<arith::ExtSIOp>(shaped_like(index, builder_.getI64Type()), index);
  }

  Value emit_fetch(ir::FetchOp fetch, const Iteration& iteration) {
    const Value address = values_.at(fetch.getAddress());
    const auto pointer = mlir::LLVM::LLVMPointerType::get(builder_.getContext());
    const Memory memory{
        .address = mlir::LLVM::IntToPtrOp::create(builder_, shaped_like(address, pointer), address),
        .element = register_type(fetch.getType(), builder_.getContext())};
    Value valid = values_.at(fetch.getValid());
    // A spare lane's address is arbitrary, so it must be masked off.
    if (is_vector(address)) valid = builder_.spread(valid, width_of(address));
    return emit_load(builder_, iteration, memory, indices_.value_of(fetch), valid);
  }

  Value emit_bind(ir::BindOp bind, Iteration& iteration) {
    const Value index = values_.at(bind.getValue());
    const auto constant = [&](std::int64_t value) {
      return builder_.spread(builder_.integer(value), width_of(index));
    };
    const Value last = constant(static_cast<std::int64_t>(bind.getExtent()) - 1);
    const Value clamped = arith::MinSIOp::create(
        builder_, arith::MaxSIOp::create(builder_, index, constant(0)), last);
    iteration.bind(bind.getVariable(), clamped);
    if (const auto fault = bind.getFault()) {
      Value outside = arith::CmpIOp::create(builder_, arith::CmpIPredicate::ne, index, clamped);
      if (is_vector(index)) outside = builder_.both(outside, iteration.mask(builder_));
      builder_.branch(
          builder_.any_lane(outside),
          [&] {
            context_.report_fault(*fault);
            return Value();
          },
          [] { return Value(); });
    }
    return {};
  }

  Value emit_switch(ir::SwitchOp choice, const Iteration& iteration) {
    const ir::Interval range =
        iteration.domain().range(iteration.in_loops(choice.getSelector().front()));
    const auto arm_of = [&](std::int64_t value) -> std::size_t {
      const auto later = choice.getStarts().drop_front();
      return llvm::upper_bound(later, value) - later.begin();
    };
    return emit_arms(choice, arm_of(range.lo), arm_of(range.hi), iteration);
  }

  /// Chooses among the arms from `first` to `last` by bisection: with branches if all lanes agree.
  Value emit_arms(ir::SwitchOp choice, std::size_t first, std::size_t last,
                  const Iteration& iteration) {
    if (first == last) return emit_block(choice.getArms()[first].front(), iteration);
    const std::size_t middle = (first + last + 1) / 2;
    const IndexExpr margin = choice.getSelector().front() - choice.getStarts()[middle];
    const Value is_later = iteration.emit_condition(builder_, margin);
    if (is_vector(is_later)) {
      const Value earlier = emit_arms(choice, first, middle - 1, iteration);
      return builder_.select(is_later, emit_arms(choice, middle, last, iteration), earlier);
    }
    const auto side = [&](std::size_t from, std::size_t to, const IndexExpr& fact) {
      Iteration inside = iteration;
      inside.domain().assume_non_negative(iteration.in_loops(fact));
      return builder_.spread(emit_arms(choice, from, to, inside), iteration.width());
    };
    const Value value = builder_.branch(
        is_later, [&] { return side(middle, last, margin); },
        [&] { return side(first, middle - 1, -margin - 1); });
    builder_.tag("switch");
    return value;
  }

  VectorBuilder& builder_;
  const StageContext& context_;
  const StageIndices& indices_;
  /// The latest code for each of the stage's scalars.
  llvm::DenseMap<Value, Value> values_;
};

}  // namespace

void emit_stage(VectorBuilder& builder, const StageContext& context, ir::StageOp stage,
                const StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops) {
  StageEmitter(builder, context, indices).emit_stage(stage, iteration, loops);
}

}  // namespace braze::codegen::cpu
