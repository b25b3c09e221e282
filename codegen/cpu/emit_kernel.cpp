#include "codegen/cpu/emit_kernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/arena.h"
#include "codegen/cpu/emit_stage.h"
#include "codegen/cpu/open_extents.h"
#include "codegen/scalar/large_angles.h"
#include "ir/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// Moves what does not change out of a stage's loops. That includes loads, which LLVM could not
/// move: no stage reads what it writes elsewhere, and every load is safe to run early.
void hoist_invariants(mlir::Operation* nest) {
  nest->walk([](mlir::scf::ForOp loop) {
    for (mlir::Operation& op : llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
      const bool movable = llvm::isa<LLVM::LoadOp, LLVM::MaskedLoadOp>(op)
                               ? !op.getOperand(0).getDefiningOp<LLVM::AllocaOp>()
                               : mlir::isPure(&op) || llvm::isa<LLVM::CallIntrinsicOp>(op);
      if (movable && op.getNumRegions() == 0 && llvm::all_of(op.getOperands(), [&](Value operand) {
            return loop.isDefinedOutsideOfLoop(operand);
          })) {
        op.moveBefore(loop);
      }
    }
  });
}

/// The tensors that `kernel` may write past the caches, since it moves more than they hold.
llvm::SmallVector<Value> streamed_tensors(ir::KernelOp kernel, const Target& target) {
  // A core gathers only a few lines at a time.
  constexpr std::size_t most_streams = 3;
  llvm::SmallVector<Value> tensors;
  if (target.streams_beyond > 0 && std::cmp_greater(kernel.getBytes(), target.streams_beyond)) {
    kernel.walk([&](ir::StoreOp store) {
      // Only a lone stage is likely to merge short rows into long ones.
      auto stage = store->getParentOfType<ir::StageOp>();
      if (llvm::hasSingleElement(kernel.getOps<ir::StageOp>()) ||
          llvm::any_of(*stage.getTile(), [](std::int64_t size) { return size >= 1024; })) {
        tensors.push_back(store.getDestination());
      }
    });
  }
  if (tensors.size() > most_streams) tensors.clear();
  return tensors;
}

class KernelEmitter {
 public:
  KernelEmitter(ir::KernelOp kernel, const Target& target, Variation variation,
                mlir::MLIRContext& context)
      : kernel_(kernel),
        variation_(std::move(variation)),
        builder_(&context, target),
        pointer_(LLVM::LLVMPointerType::get(&context)) {}

  KernelLoops emit() {
    mlir::OwningOpRef module = mlir::ModuleOp::create(builder_.getLoc());
    builder_.setInsertionPointToEnd(module->getBody());
    const mlir::Type i64 = builder_.getI64Type();
    auto function = LLVM::LLVMFuncOp::create(
        builder_, entry_name,
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder_.getContext()),
                                    {i64, i64, pointer_, pointer_, pointer_}));
    function.setNoUnwind(true);
    mlir::Block* entry = function.addEntryBlock(builder_);
    builder_.setInsertionPointToEnd(entry);
    status_ = entry->getArgument(3);
    arguments_ = entry->getArgument(4);
    const auto streamed = streamed_tensors(kernel_, builder_.target());
    Prefetcher prefetcher(builder_, kernel_, locate_arguments(streamed));
    builder_.take_arguments(
        [this](std::int64_t bits, mlir::Type type) {
          interface_.parameters.push_back(bits);
          return argument(interface_.buffers.size() + interface_.parameters.size() - 1, type);
        },
        /*for_sizes=*/!variation_.empty());

    llvm::SmallVector<ir::StageOp> once;
    llvm::SmallVector<ir::StageOp> in_each_tile;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      (is_same_for_all_tiles(stage, in_each_tile) ? once : in_each_tile).push_back(stage);
    }
    locate_buffers(/*scratch=*/entry->getArgument(2), once, in_each_tile);
    for (const ir::StageOp stage : once) {
      Tile first(builder_, kernel_, variation_, builder_.integer(0));
      emit_tile_of(stage, first, prefetcher);
    }
    builder_.loop(entry->getArgument(0), entry->getArgument(1), nullptr, [&](Value number, Value) {
      Tile tile(builder_, kernel_, variation_, number);
      prefetcher.start(tile);
      for (const ir::StageOp stage : in_each_tile) emit_tile_of(stage, tile, prefetcher);
      return Value();
    });
    // Without it, streamed stores may be seen after whatever says that the kernel is done.
    if (!streamed.empty()) {
      LLVM::CallIntrinsicOp::create(builder_, builder_.getStringAttr("llvm.x86.sse.sfence"),
                                    mlir::ValueRange());
    }
    LLVM::ReturnOp::create(builder_, mlir::ValueRange());
    scalar::define_angle_reductions(*module, builder_.target().arithmetic);
    return {std::move(module), std::move(interface_)};
  }

 private:
  Value argument(std::size_t position, mlir::Type type) {
    const Value address = LLVM::GEPOp::create(builder_, pointer_, builder_.getI64Type(), arguments_,
                                              LLVM::GEPArg(static_cast<std::int32_t>(position)));
    return LLVM::LoadOp::create(builder_, type, address);
  }

  bool is_buffer(Value tensor) {
    return tensor.getDefiningOp()->getParentOp() == kernel_ &&
           !llvm::is_contained(kernel_.getBody()->getTerminator()->getOperands(), tensor);
  }

  Memory& locate(Value tensor, Value address) {
    const mlir::Type element = mlir::getElementTypeOrSelf(tensor);
    return memories_[tensor] = {address, register_type(element, builder_.getContext())};
  }

  llvm::SmallVector<std::pair<Value, Memory>> locate_arguments(llvm::ArrayRef<Value> streamed) {
    llvm::SmallVector<std::pair<Value, Memory>> all;
    const auto add = [&](Value tensor, Value outside) {
      Memory& memory = locate(tensor, argument(interface_.buffers.size(), pointer_));
      memory.streamed = llvm::is_contained(streamed, tensor);
      all.emplace_back(tensor, memory);
      interface_.buffers.push_back(outside);
    };
    for (const auto [inside, outside] :
         llvm::zip_equal(kernel_.getBody()->getTerminator()->getOperands(), kernel_.getResults())) {
      add(inside, outside);
    }
    kernel_.walk([&](mlir::Operation* op) {
      for (const Value operand : op->getOperands()) {
        if (llvm::isa<mlir::TensorType>(operand.getType()) && !is_buffer(operand) &&
            !memories_.contains(operand)) {
          add(operand, operand);
        }
      }
    });
    return all;
  }

  /// A buffer takes the place of those that are dead, so that the cache holds few of them.
  void locate_buffers(Value scratch, llvm::ArrayRef<ir::StageOp> once,
                      llvm::ArrayRef<ir::StageOp> in_each_tile) {
    Arena arena;
    const auto place = [&](ir::StageOp stage) {
      const Value tensor = stage.getResult();
      if (!tensor || !is_buffer(tensor)) return;
      const std::size_t bytes =
          ir::element_count(*stage.getTile()) * ir::element_bytes(tensor.getType());
      const Value offset = builder_.size(static_cast<std::int64_t>(arena.place(tensor, bytes)));
      locate(tensor, LLVM::GEPOp::create(builder_, pointer_, builder_.getI8Type(), scratch, offset))
          .padded = true;
    };
    llvm::for_each(once, place);
    for (ir::StageOp stage : in_each_tile) {
      place(stage);
      arena.release_if([&](Value tensor) {
        return llvm::is_contained(in_each_tile, tensor.getDefiningOp<ir::StageOp>()) &&
               llvm::none_of(tensor.getUsers(), [&](mlir::Operation* user) {
                 return stage->isBeforeInBlock(user->getParentOfType<ir::StageOp>());
               });
      });
    }
    if (arena.size() > 0)
      interface_.scratch_bytes = arena.size() + builder_.target().register_bytes;
  }

  /// Such a buffer is filled once, before the loop over tiles.
  bool is_same_for_all_tiles(ir::StageOp stage, llvm::ArrayRef<ir::StageOp> in_each_tile) {
    const auto feeds_it = [&](ir::StageOp producer) {
      return llvm::any_of(producer->getUsers(), [&](auto* op) { return stage->isAncestor(op); });
    };
    return !kernel_.getGrid().empty() && stage.getResult() && is_buffer(stage.getResult()) &&
           llvm::all_of(*stage.getOrigin(), std::mem_fn(&IndexExpr::as_constant)) &&
           llvm::none_of(in_each_tile, feeds_it);
  }

  void emit_tile_of(ir::StageOp stage, Tile& tile, Prefetcher& prefetcher) {
    Iteration iteration = tile.enter(stage);
    StageIndices indices(stage, [&](Value tensor, llvm::ArrayRef<IndexExpr> at) {
      if (!is_buffer(tensor)) return ir::memory_offset(tensor, at);
      auto producer = tensor.getDefiningOp<ir::StageOp>();
      ir::Coordinates local = tile.origin_of(producer, iteration);
      for (auto [origin, coordinate] : llvm::zip_equal(local, at)) origin = coordinate - origin;
      return ir::dense_offset(local, *producer.getTile(), *producer.getOrder());
    });
    const llvm::SmallVector<Loop> loops = tile.loops_of(stage, iteration);

    const auto memory_of = [&](Value tensor) { return memories_.at(tensor); };
    const auto report_fault = [&](llvm::StringRef message) {
      const std::int64_t number = interface_.fault_number(message);
      // Threads may report at once.
      LLVM::StoreOp::create(builder_, builder_.integer(number, 32), status_, /*alignment=*/4)
          .setOrdering(LLVM::AtomicOrdering::monotonic);
    };
    mlir::Block* block = builder_.getInsertionBlock();
    mlir::Operation* before = builder_.integer(0).getDefiningOp();
    emit_stage(builder_, {memory_of, report_fault, variation_}, prefetcher, stage, indices,
               iteration, loops);
    for (mlir::Operation& op : llvm::make_range(before->getIterator(), block->end())) {
      hoist_invariants(&op);
    }
  }

  ir::KernelOp kernel_;
  /// Empty unless the kernel is open.
  Variation variation_;
  VectorBuilder builder_;
  mlir::Type pointer_;
  Value status_;
  Value arguments_;
  KernelInterface interface_;
  llvm::DenseMap<Value, Memory> memories_;
};

}  // namespace

void register_loop_dialects(mlir::DialectRegistry& registry) {
  registry.insert<mlir::arith::ArithDialect, LLVM::LLVMDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
}

KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, const Variation& variation,
                        mlir::MLIRContext& context) {
  mlir::DialectRegistry dialects;
  register_loop_dialects(dialects);
  context.appendDialectRegistry(dialects);
  context.loadAllAvailableDialects();
  return KernelEmitter(kernel, target, should_open(kernel, variation) ? variation : Variation(),
                       context)
      .emit();
}

}  // namespace braze::codegen::cpu
