#include "codegen/cuda/emit_kernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/cuda/bulk_copy.h"
#include "codegen/cuda/emit_stage.h"
#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/schedule.h"
#include "codegen/cuda/shared_layout.h"
#include "codegen/scalar/large_angles.h"
#include "ir/stages.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

class KernelEmitter {
 public:
  KernelEmitter(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context)
      : kernel_(kernel),
        target_(target),
        builder_(&context),
        pointer_(LLVM::LLVMPointerType::get(&context, global_space)),
        plain_(lay_out_buffers(kernel, target.buffer_bytes(), /*bulk=*/false)),
        shared_(lay_out_buffers(kernel, target.buffer_bytes(),
                                target.bulk_copies && target.assumptions.aligned)) {}

  KernelLoops emit() && {
    result_.module = mlir::ModuleOp::create(builder_.getLoc());
    builder_.setInsertionPointToEnd(result_.module->getBody());
    const auto type_taking = [&](mlir::TypeRange parameters) {
      return LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder_.getContext()),
                                         llvm::to_vector(parameters));
    };
    auto function = LLVM::LLVMFuncOp::create(builder_, abi::entry_name, type_taking({}));
    function.setNoUnwind(true);
    entry_ = function.addEntryBlock(builder_);
    builder_.setInsertionPointToEnd(entry_);
    Block block(builder_, function, choose_thread_count(kernel_, plain_.bytes), shared_.bytes);
    for (const auto& [tensor, buffer] : shared_.buffers) {
      if (buffer.bulk)
        maps_[tensor] = add_parameter(LLVM::LLVMPointerType::get(builder_.getContext()));
    }
    locate_tensors(block);
    status_ = add_parameter(pointer_);

    Iteration blocks(ir::Domain(), /*narrow_scalars=*/true);
    const IndexExpr tile =
        blocks.add_symbol({0, ir::element_count(kernel_.getGrid()) - 1}, block.block_id());
    const auto position =
        llvm::map_to_vector(ir::delinearize(tile, kernel_.getGrid()),
                            [&](const IndexExpr& e) { return blocks.emit(builder_, e); });

    // No buffer is written twice, so a barrier is needed only between a write and its first read.
    llvm::SmallVector<ir::StageOp> unpublished;
    llvm::SmallVector<Value> in_flight;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      if (llvm::any_of(unpublished, [&](ir::StageOp other) { return feeds(other, stage); })) {
        for (const Value tensor : std::exchange(in_flight, {})) {
          await_bulk_load(builder_, block, bulk_copy_of(tensor, position));
        }
        block.barrier();
        builder_.tag("shared_buffer");
        unpublished.clear();
      }
      if (stage.getResult() && maps_.contains(stage.getResult())) {
        in_flight.push_back(stage.getResult());
        start_bulk_load(builder_, block, bulk_copy_of(stage.getResult(), position));
      } else {
        emit_tile_of(stage, block, position);
      }
      unpublished.push_back(stage);
    }
    emit_bulk_stores(block, position);
    LLVM::ReturnOp::create(builder_, mlir::ValueRange());
    scalar::define_angle_reductions(*result_.module, target_.arithmetic);

    function.setFunctionType(type_taking(entry_->getArgumentTypes()));
    for (const unsigned map : llvm::seq(maps_.size())) declare_tensor_map(function, map);
    result_.interface.block.threads = static_cast<int>(block.threads());
    result_.interface.scratch_bytes = block.shared_bytes();
    return std::move(result_);
  }

 private:
  static bool feeds(ir::StageOp producer, ir::StageOp user) {
    return llvm::any_of(producer->getUsers(), [&](auto* op) { return user->isAncestor(op); });
  }

  Value add_parameter(mlir::Type type) { return entry_->addArgument(type, builder_.getLoc()); }

  void locate_tensors(Block& block) {
    const auto add = [&](Value tensor, Value address) -> Memory& {
      return memories_[tensor] = {.address = address,
                                  .element = register_type(mlir::getElementTypeOrSelf(tensor),
                                                           builder_.getContext()),
                                  .alignment = abi::vector_bytes};
    };
    auto& numbers = result_.interface.block.numbers;
    auto& buffers = result_.interface.buffers;
    for (const auto [inside, outside] :
         llvm::zip_equal(kernel_.getBody()->getTerminator()->getOperands(), kernel_.getResults())) {
      add(inside, add_parameter(pointer_));
      buffers.push_back(outside);
    }
    for (const auto& [tensor, buffer] : shared_.buffers) {
      add(tensor, block.shared_address(buffer.start));
      if (!buffer.bulk) continue;
      // The kernel reaches this memory only through its map, which the runtime makes of the
      // address.
      result_.interface.block.tilings.push_back(buffer.bulk->tiling);
      result_.interface.block.tilings.back().buffer = buffers.size();
      buffers.push_back(buffer.bulk->tensor);
      add_parameter(pointer_);
    }

    kernel_.walk([&](mlir::Operation* op) {
      for (const Value tensor : op->getOperands()) {
        if (!llvm::isa<mlir::TensorType>(tensor.getType()) || memories_.contains(tensor)) continue;
        const bool is_input = tensor.getDefiningOp<ir::InputOp>();
        const bool is_output = tensor.getDefiningOp<ir::DestinationOp>();
        Memory& memory = add(tensor, add_parameter(pointer_));
        if ((is_input || is_output) && !target_.assumptions.aligned) memory.alignment = 1;
        memory.read_only = is_input ? target_.assumptions.disjoint : !is_output;
        if (is_input && ir::shape_of(tensor).empty()) numbers.push_back(buffers.size());
        buffers.push_back(tensor);
      }
    });
    for (const std::size_t position : numbers) read_number(memories_[buffers[position]]);
  }

  /// A C++ number travels in the launch, and a tensor of rank 0 stays on the device.
  void read_number(Memory& memory) {
    const Value bits = add_parameter(builder_.getI64Type());
    const Value is_null = LLVM::ICmpOp::create(builder_, LLVM::ICmpPredicate::eq, memory.address,
                                               LLVM::ZeroOp::create(builder_, pointer_));
    const auto from_bits = [&] {
      const mlir::Type integer = builder_.getIntegerType(memory.element.getIntOrFloatBitWidth());
      const Value low =
          integer.isInteger(64) ? bits : arith::TruncIOp::create(builder_, integer, bits);
      return builder_.createOrFold<arith::BitcastOp>(memory.element, low);
    };
    memory.address = builder_.branch(is_null, from_bits, [&] {
      return emit_load(builder_, Iteration(ir::Domain()), memory, 0, nullptr);
    });
  }

  static StageIndices indices_in(const SharedLayout& layout, ir::StageOp stage,
                                 llvm::ArrayRef<IndexExpr> grid) {
    const auto offset_of = [&](Value tensor, llvm::ArrayRef<IndexExpr> at) {
      const auto* buffer = layout.buffers.find(tensor);
      if (buffer == layout.buffers.end()) return ir::memory_offset(tensor, at);
      const auto origin = ir::compose(buffer->second.origin, grid);
      IndexExpr offset;
      for (const auto [axis, stride] : llvm::enumerate(buffer->second.strides)) {
        offset = offset + (at[axis] - origin[axis]) * stride;
      }
      return offset;
    };
    StageIndices indices(stage, offset_of);
    for (const auto& [tensor, buffer] : layout.buffers) {
      if (!buffer.bulk) continue;
      for (const PaddedRead& read : buffer.bulk->padded_reads) {
        if (stage->isAncestor(read.load))
          indices.absorb(read.where, read.load, offset_of(tensor, read.at));
      }
    }
    return indices;
  }

  void emit_tile_of(ir::StageOp stage, Block& block, llvm::ArrayRef<Value> position) {
    Iteration iteration(ir::domain_of(stage), /*narrow_scalars=*/true);
    ir::Coordinates grid;
    for (const auto [count, value] : llvm::zip_equal(kernel_.getGrid(), position)) {
      grid.push_back(iteration.add_symbol({0, count - 1}, value));
    }
    Runs runs = runs_of(stage, grid, iteration.domain());
    for (Run& run : runs) {
      if (!grid.empty() && run.origin.depends_on(grid.front().id())) {
        run.limit = parameter(run.extent, iteration);
      }
    }

    const Schedule schedule =
        choose_schedule(stage, indices_in(plain_, stage, grid), iteration, runs, block.threads());
    const auto memory_of = [&](Value tensor) { return memories_.at(tensor); };
    const auto report_fault = [&](llvm::StringRef message) {
      const Value number = builder_.integer(result_.interface.fault_number(message), 32);
      LLVM::StoreOp::create(builder_, number, status_, /*alignment=*/4);
    };
    emit_stage(builder_, target_.arithmetic, block, {memory_of, report_fault}, stage,
               indices_in(shared_, stage, grid), schedule, iteration, runs);
  }

  BulkCopy bulk_copy_of(Value tensor, llvm::ArrayRef<Value> position) {
    Iteration iteration(ir::Domain(), /*narrow_scalars=*/true);
    for (const auto [count, value] : llvm::zip_equal(kernel_.getGrid(), position)) {
      iteration.add_symbol({0, count - 1}, value);
    }
    const SharedBuffer& buffer = shared_.buffers[tensor];
    BulkCopy copy{.buffer = buffer, .map = maps_.at(tensor)};
    for (const IndexExpr& at : buffer.bulk->origin)
      copy.origin.push_back(iteration.emit(builder_, at));
    return copy;
  }

  void emit_bulk_stores(Block& block, llvm::ArrayRef<Value> position) {
    llvm::SmallVector<BulkCopy> copies;
    for (const Value tensor : shared_.buffers.keys()) {
      if (tensor.getDefiningOp<ir::DestinationOp>())
        copies.push_back(bulk_copy_of(tensor, position));
    }
    if (!copies.empty()) finish_with_bulk_stores(builder_, block, copies);
  }

  /// Every size that the code takes at run time comes through here.
  IndexExpr parameter(std::int64_t value, Iteration& iteration) {
    result_.interface.parameters.push_back(value);
    return iteration.add_symbol({1, value}, add_parameter(builder_.getI64Type()));
  }

  ir::KernelOp kernel_;
  const Target& target_;
  LaneBuilder builder_;
  mlir::Type pointer_;
  /// Schedules decide the order of sums, so they follow a layout that addresses cannot change.
  SharedLayout plain_;
  SharedLayout shared_;
  mlir::Block* entry_ = nullptr;
  Value status_;
  llvm::DenseMap<Value, Memory> memories_;
  /// Of the shared buffers that bulk copies move.
  llvm::DenseMap<Value, Value> maps_;
  KernelLoops result_;
};

}  // namespace

KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context) {
  mlir::DialectRegistry dialects;
  dialects.insert<arith::ArithDialect, LLVM::LLVMDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
  register_nvvm(dialects);
  context.appendDialectRegistry(dialects);
  context.loadAllAvailableDialects();
  return KernelEmitter(kernel, target, context).emit();
}

}  // namespace braze::codegen::cuda
