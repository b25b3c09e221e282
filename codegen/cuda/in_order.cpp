#include "codegen/cuda/in_order.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include "codegen/cuda/memory_access.h"
#include "codegen/in_order.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using math::Lanes;
using mlir::Value;
namespace arith = mlir::arith;

/// Deals the positions of `loops` to the block's threads in turn.
void share_out(const StageContext& context, Iteration iteration, llvm::ArrayRef<Loop> loops,
               AtPosition body) {
  LaneBuilder& builder = context.builder;
  const auto wide = [&](const IndexExpr& e) {
    return builder.resize(iteration.emit(builder, e), 64);
  };
  Values lengths;
  Value count = builder.integer(1);
  for (const Loop& loop : loops) {
    lengths.push_back(wide(max(loop.end - loop.begin, 0)));
    count = builder.createOrFold<arith::MulIOp>(count, lengths.back());
  }
  const auto take = [&](Value number) {
    for (const auto [loop, length] : llvm::reverse(llvm::zip_equal(loops, lengths))) {
      const Value step = arith::RemUIOp::create(builder, number, length);
      iteration.bind(loop.variable, arith::AddIOp::create(builder, wide(loop.begin), step));
      number = arith::DivUIOp::create(builder, number, length);
    }
    body(iteration);
  };
  builder.for_each(builder.resize(context.block.thread_id(), 64), count, take,
                   builder.integer(context.block.threads()));
}

class UpdateEmitter final : BodyEmitter {
 public:
  UpdateEmitter(const StageContext& context, const ir::Accesses& accesses)
      : BodyEmitter(context.builder, context.arithmetic, context.frame, accesses),
        builder_(context.builder) {}

  using BodyEmitter::emit_position;

  /// Does the whole run that starts at the position of `iteration`, if one does.
  void emit_run(ir::StageOp stage, unsigned axis, Iteration iteration) {
    const Value start = builder_.resize(iteration.emit(builder_, IndexExpr::variable(axis)), 64);
    const Value end = builder_.size(stage.getShape()[axis]);
    auto loop = mlir::scf::WhileOp::create(builder_, start.getType(), start);
    builder_.tag("runs");
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    const auto enter = [&](mlir::Region& region) {
      return builder_.createBlock(&region, {}, start.getType(), builder_.getLoc())->getArgument(0);
    };
    const Value position = enter(loop.getBefore());
    iteration.bind(axis, position);
    is_first_ = arith::CmpIOp::create(builder_, arith::CmpIPredicate::eq, position, start);
    follows_ = ir::put_of(stage).getFollows();
    emit_position(stage, iteration);
    const Value next = arith::AddIOp::create(builder_, position, builder_.integer(1));
    const Value has_next = arith::CmpIOp::create(builder_, arith::CmpIPredicate::slt, next, end);
    mlir::scf::ConditionOp::create(builder_, builder_.both(is_in_run(), has_next), next);
    mlir::scf::YieldOp::create(builder_, enter(loop.getAfter()));
  }

 private:
  /// Whether the position belongs to the run that this thread started.
  Value is_in_run() { return arith::XOrIOp::create(builder_, is_first_, code_of(follows_)); }

  Value load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition) override {
    return emit_load(builder_, iteration, memory, offset, condition);
  }
  void store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition, Value value) override {
    if (follows_) condition = builder_.both(condition, is_in_run());
    emit_store(builder_, iteration, memory, offset, condition, value);
  }
  Values emit_fold(ir::FoldOp /*fold*/, const Iteration& /*iteration*/) override {
    llvm_unreachable("an update has no folds");
  }

  LaneBuilder& builder_;
  /// If the update has runs: its scalar `follows`, and whether the loop is at its first position.
  Value follows_;
  Value is_first_;
};

/// A key's place in a merged pair of runs is its place in its own run, plus the number of keys in
/// the other that go before it. A bisection counts those, so each key can have a thread.
void emit_merge_sorts(const StageContext& context, ir::StageOp stage, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops, const OwnElements& elements) {
  LaneBuilder& builder = context.builder;
  const unsigned last = stage.getShape().size() - 1;
  const MergePasses passes(builder, context.arithmetic, stage, elements, 32);
  const Lanes& length = passes.length();
  const auto index = [&](Value value) { return passes.index(value); };
  const auto place_key = [&](const Iteration& own, const Lanes& pass) {
    const Lanes from = passes.source(pass);
    const auto key_at = [&](const Lanes& position) { return passes.load(own, from, position); };
    const Lanes position = index(builder.resize(own.emit(builder, IndexExpr::variable(last)), 32));
    const Lanes key = key_at(position);
    const Lanes run = 1 << pass;
    const Lanes other = (position ^ run) & -run;
    const Lanes end = select(other + run < length, other + run, length);
    const auto narrow = [&](Value halvings, const Values& count) -> Values {
      const Lanes more = index(count[0]) + (run >> index(halvings));
      const Lanes exists = other + more <= end;
      const Lanes rival = key_at(select(exists, other + more - 1, position));
      // Of equal keys, those of the left run go first.
      const Lanes is_before = (rival < key) | ((rival == key) & (other < position));
      return {select(exists & is_before, more, index(count[0])).value()};
    };
    const Value zero = builder.integer(0, 32);
    const Lanes count = index(builder.loop(zero, (pass + 1).value(), {zero}, narrow).front());
    passes.store(own, from ^ 1, (position & ~run) + count, key);
  };
  builder.for_each(builder.integer(0, 32), passes.count().value(), [&](Value pass) {
    share_out(context, iteration, loops,
              [&](const Iteration& own) { place_key(own, index(pass)); });
    context.block.barrier();
  });
  builder.tag("merge_by_rank");
}

}  // namespace

void emit_update(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                 const Iteration& iteration, llvm::SmallVector<Loop> loops) {
  const llvm::SmallVector<Loop> ordered = take_whole_loops(stage, loops);
  UpdateEmitter emitter(context, accesses);
  share_out(context, iteration, loops, [&](const Iteration& own) {
    if (const auto axis = ir::run_axis(stage)) return emitter.emit_run(stage, *axis, own);
    for_each_in_order(context.builder, own, ordered,
                      [&](const Iteration& position) { emitter.emit_position(stage, position); });
  });
}

void emit_row_passes(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                     const Iteration& iteration, llvm::SmallVector<Loop> loops) {
  const Memory& memory = context.frame.memory_of(stage.getResult());
  const IndexExpr& offset = accesses.value_of(stage.getBody()->getTerminator());
  const auto load = [&](const Iteration& at) {
    return emit_load(context.builder, at, memory, offset, nullptr);
  };
  const auto store = [&](const Iteration& at, Value value) {
    emit_store(context.builder, at, memory, offset, nullptr, value);
  };
  context.block.barrier();
  const Loop along = take_whole_loops(stage, loops).back();
  if (stage.getSorts()) {
    loops.push_back(along);
    return emit_merge_sorts(context, stage, iteration, loops, {load, store});
  }
  share_out(context, iteration, loops, [&](const Iteration& row) {
    emit_scan(context.builder, context.arithmetic, stage, row, {load, store});
  });
}

}  // namespace braze::codegen::cuda
