#include "codegen/cuda/in_order.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "codegen/cuda/memory_access.h"
#include "codegen/in_order.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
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
  const auto take = [&](Value number, const Values& none) {
    for (const auto [loop, length] : llvm::reverse(llvm::zip_equal(loops, lengths))) {
      const Value step = arith::RemUIOp::create(builder, number, length);
      iteration.bind(loop.variable, arith::AddIOp::create(builder, wide(loop.begin), step));
      number = arith::DivUIOp::create(builder, number, length);
    }
    body(iteration);
    return none;
  };
  builder.loop(builder.resize(context.block.thread_id(), 64), count, {}, take,
               builder.integer(context.block.threads()));
}

class UpdateEmitter final : BodyEmitter {
 public:
  UpdateEmitter(const StageContext& context, const ir::Accesses& accesses)
      : BodyEmitter(context.builder, context.arithmetic, context.frame, accesses),
        builder_(context.builder) {}

  using BodyEmitter::emit_position;

 private:
  Value load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition) override {
    return emit_load(builder_, iteration, memory, offset, condition);
  }
  void store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
             Value condition, Value value) override {
    emit_store(builder_, iteration, memory, offset, condition, value);
  }
  Values emit_fold(ir::FoldOp /*fold*/, const Iteration& /*iteration*/) override {
    llvm_unreachable("an update has no folds");
  }

  LaneBuilder& builder_;
};

}  // namespace

void emit_update(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                 const Iteration& iteration, llvm::SmallVector<Loop> loops) {
  const llvm::SmallVector<Loop> ordered = take_whole_loops(stage, loops);
  UpdateEmitter emitter(context, accesses);
  share_out(context, iteration, loops, [&](const Iteration& own) {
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
  take_whole_loops(stage, loops);
  share_out(context, iteration, loops, [&](const Iteration& row) {
    emit_row_pass(context.builder, context.arithmetic, stage, row, {load, store});
  });
}

}  // namespace braze::codegen::cuda
