#include "codegen/cpu/emit_kernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/cpu/emit_stage.h"
#include "codegen/scalar/large_angles.h"
#include "ir/stages.h"
#include "runtime/kernel_abi.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// Moves what does not change out of a stage's loops. That includes loads, which LLVM could not
/// move: no stage reads what it writes, and every load is safe to run early.
void hoist_invariants(mlir::Operation* nest) {
  nest->walk([](mlir::scf::ForOp loop) {
    for (mlir::Operation& op : llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
      const bool movable = llvm::isa<LLVM::LoadOp, LLVM::MaskedLoadOp>(op) || mlir::isPure(&op);
      if (movable && op.getNumRegions() == 0 && llvm::all_of(op.getOperands(), [&](Value operand) {
            return loop.isDefinedOutsideOfLoop(operand);
          })) {
        op.moveBefore(loop);
      }
    }
  });
}

class KernelEmitter {
 public:
  KernelEmitter(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context)
      : kernel_(kernel),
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
    locate_tensors(/*scratch=*/entry->getArgument(2));

    llvm::SmallVector<ir::StageOp> in_each_tile;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      if (is_same_for_all_tiles(stage, in_each_tile)) {
        emit_tile_of(stage, {});
      } else {
        in_each_tile.push_back(stage);
      }
    }
    builder_.loop(entry->getArgument(0), entry->getArgument(1), nullptr, [&](Value tile, Value) {
      Iteration grid{ir::Domain()};
      const auto position = llvm::map_to_vector(
          ir::delinearize(grid.add_symbol({0, ir::Interval::limit}, tile), kernel_.getGrid()),
          [&](const IndexExpr& e) { return grid.emit(builder_, e); });
      for (const ir::StageOp stage : in_each_tile) emit_tile_of(stage, position);
      return Value();
    });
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

  void locate_tensors(Value scratch) {
    const auto add = [&](Value tensor, Value address, bool padded) {
      memories_[tensor] = {address,
                           register_type(mlir::getElementTypeOrSelf(tensor), builder_.getContext()),
                           padded};
    };
    const auto add_argument = [&](Value tensor, Value outside) {
      add(tensor, argument(interface_.buffers.size(), pointer_), /*padded=*/false);
      interface_.buffers.push_back(outside);
    };
    for (const auto [inside, outside] :
         llvm::zip_equal(kernel_.getBody()->getTerminator()->getOperands(), kernel_.getResults())) {
      add_argument(inside, outside);
    }
    std::size_t& used = interface_.scratch_bytes;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      if (!stage.getResult() || !is_buffer(stage.getResult())) continue;
      const Value offset = builder_.integer(static_cast<std::int64_t>(used));
      add(stage.getResult(),
          LLVM::GEPOp::create(builder_, pointer_, builder_.getI8Type(), scratch, offset),
          /*padded=*/true);
      used += ir::element_count(*stage.getTile()) * ir::element_bytes(stage.getResult().getType());
      used = llvm::alignTo(used, runtime::buffer_alignment);
    }
    if (used > 0) used += builder_.target().register_bytes;

    kernel_.walk([&](mlir::Operation* op) {
      for (const Value operand : op->getOperands()) {
        if (llvm::isa<mlir::TensorType>(operand.getType()) && !memories_.contains(operand)) {
          add_argument(operand, operand);
        }
      }
    });
  }

  /// Such a buffer is filled once, before the loop over tiles.
  bool is_same_for_all_tiles(ir::StageOp stage, llvm::ArrayRef<ir::StageOp> in_each_tile) {
    const auto feeds_it = [&](ir::StageOp producer) {
      return llvm::any_of(producer->getUsers(), [&](auto* op) { return stage->isAncestor(op); });
    };
    return stage.getResult() && is_buffer(stage.getResult()) &&
           llvm::all_of(*stage.getOrigin(), std::mem_fn(&IndexExpr::as_constant)) &&
           llvm::none_of(in_each_tile, feeds_it);
  }

  void emit_tile_of(ir::StageOp stage, llvm::ArrayRef<Value> position) {
    Iteration iteration(ir::domain_of(stage));
    ir::Coordinates grid;
    for (const auto [count, value] : llvm::zip(kernel_.getGrid(), position)) {
      grid.push_back(iteration.add_symbol({0, count - 1}, value));
    }
    const StageIndices indices(stage, [&](Value tensor, llvm::ArrayRef<IndexExpr> at) {
      if (!is_buffer(tensor)) return ir::memory_offset(tensor, at);
      auto producer = tensor.getDefiningOp<ir::StageOp>();
      ir::Coordinates local = ir::compose(*producer.getOrigin(), grid);
      for (auto [origin, coordinate] : llvm::zip_equal(local, at)) origin = coordinate - origin;
      return ir::dense_offset(local, *producer.getTile(), *producer.getOrder());
    });

    llvm::SmallVector<Loop> loops;
    for (const std::int64_t axis : stage.getOrderAttr().asArrayRef()) {
      loops.push_back(loop_over(stage, axis, grid, iteration));
    }

    const auto memory_of = [&](Value tensor) { return memories_.at(tensor); };
    const auto report_fault = [&](llvm::StringRef message) {
      const std::int64_t number = interface_.fault_number(message);
      // Threads may report at once.
      LLVM::StoreOp::create(builder_, builder_.integer(number, 32), status_, /*alignment=*/4)
          .setOrdering(LLVM::AtomicOrdering::monotonic);
    };
    mlir::Block* block = builder_.getInsertionBlock();
    mlir::Operation* before = builder_.integer(0).getDefiningOp();
    emit_stage(builder_, {memory_of, report_fault}, stage, indices, iteration, loops);
    for (mlir::Operation& op : llvm::make_range(before->getIterator(), block->end())) {
      hoist_invariants(&op);
    }
  }

  /// The part of the stage's box that is inside its tensor.
  Loop loop_over(ir::StageOp stage, std::int64_t axis, llvm::ArrayRef<IndexExpr> grid,
                 Iteration& iteration) {
    const std::int64_t extent = stage.getShape()[axis];
    const std::int64_t size = (*stage.getTile())[axis];
    const IndexExpr in_grid = (*stage.getOrigin())[axis];
    const IndexExpr origin = in_grid.substitute(grid);
    const ir::Domain& domain = iteration.domain();
    Loop loop{static_cast<unsigned>(axis), domain.simplify(max(origin, 0)), origin + size, size};
    if (domain.range(loop.end).hi > extent) {
      const IndexExpr limit = in_grid.depends_on(0) ? parameter(extent, iteration) : extent;
      loop.end = domain.simplify(min(loop.end, limit));
    }
    if (loop.is_constant()) {
      loop.extent = std::max<std::int64_t>((loop.end - loop.begin).constant_term(), 1);
    }
    return loop;
  }

  IndexExpr parameter(std::int64_t value, Iteration& iteration) {
    const std::size_t position = interface_.buffers.size() + interface_.parameters.size();
    interface_.parameters.push_back(value);
    return iteration.add_symbol({1, std::int64_t{1} << 47},
                                argument(position, builder_.getI64Type()));
  }

  ir::KernelOp kernel_;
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

KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context) {
  mlir::DialectRegistry dialects;
  register_loop_dialects(dialects);
  context.appendDialectRegistry(dialects);
  context.loadAllAvailableDialects();
  return KernelEmitter(kernel, target, context).emit();
}

}  // namespace braze::codegen::cpu
