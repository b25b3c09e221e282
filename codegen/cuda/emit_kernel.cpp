#include "codegen/cuda/emit_kernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "codegen/cuda/bulk_copy.h"
#include "codegen/cuda/emit_product.h"
#include "codegen/cuda/emit_stage.h"
#include "codegen/cuda/in_order.h"
#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/parameter_table.h"
#include "codegen/cuda/shared_layout.h"
#include "codegen/tile.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

std::int64_t staging_bytes(ir::KernelOp kernel, const Chip& chip) {
  std::int64_t most = 0;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    if (const auto contraction = ir::Contraction::of(stage))
      most = std::max(most, ProductPlan(*contraction, *stage.getTile(), chip).staging_bytes());
  }
  return most;
}

class KernelEmitter {
 public:
  KernelEmitter(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context)
      : kernel_(kernel),
        target_(target),
        builder_(&context),
        frame_(builder_, kernel, abi::entry_name),
        pointer_(LLVM::LLVMPointerType::get(&context, global_space)),
        shared_(lay_out_scratch(kernel, target.scratch_bytes() - staging_bytes(kernel, target.chip),
                                target.bulk_copies && target.assumptions.aligned)),
        block_(builder_, frame_.function(), choose_thread_count(kernel, shared_.bytes),
               shared_.bytes) {}

  KernelLoops emit() {
    add_parameters();
    const Tile tile(builder_, kernel_, block_.block_id());

    // No scratch tensor is written twice, so a barrier is needed only between a write and its first
    // read.
    llvm::SmallVector<ir::StageOp> unpublished;
    llvm::SmallVector<Value> in_flight;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      if (llvm::any_of(unpublished, [&](ir::StageOp other) { return ir::feeds(other, stage); })) {
        for (const Value tensor : std::exchange(in_flight, {})) {
          await_bulk_load(builder_, block_, bulk_copy_of(tensor, tile));
        }
        block_.barrier();
        builder_.tag("shared_scratch");
        unpublished.clear();
      }
      if (stage.getResult() && maps_.contains(stage.getResult())) {
        in_flight.push_back(stage.getResult());
        start_bulk_load(builder_, block_, bulk_copy_of(stage.getResult(), tile), target_.chip);
      } else if (ir::put_of(stage)) {
        emit_in_order(emit_update, stage, tile);
      } else {
        emit_tile_of(stage, tile);
        if (ir::has_row_pass(stage)) emit_in_order(emit_row_passes, stage, tile);
      }
      unpublished.push_back(stage);
    }
    emit_bulk_stores(tile);

    frame_.interface().block.threads = static_cast<int>(block_.threads());
    frame_.interface().scratch_bytes = block_.shared_bytes();
    assume_at_most(block_.shared_bytes(), target_.chip.shared_bytes);
    KernelLoops loops = frame_.finish(target_.arithmetic);
    loops.interface.block.table_bytes = fit_parameters(frame_.function(), maps_.size());
    for (const unsigned map : llvm::seq(maps_.size())) declare_tensor_map(frame_.function(), map);
    return loops;
  }

 private:
  /// In the order of runtime/cuda/kernel_abi.h.
  void add_parameters() {
    for (const auto& [tensor, scratch] : shared_.tensors) {
      if (scratch.bulk)
        maps_[tensor] = frame_.add_parameter(LLVM::LLVMPointerType::get(builder_.getContext()));
    }
    const auto tensors = frame_.add_tensors(pointer_);
    abi::BlockInterface& interface = frame_.interface().block;
    for (const auto [position, tensor] : llvm::enumerate(tensors)) {
      const auto [buffer, byte_offset] = ir::place_of(tensor);
      const bool is_input = llvm::isa<ir::InputOp>(buffer.getDefiningOp());
      const bool is_aligned =
          target_.assumptions.aligned || !buffer.getDefiningOp<ir::CallerMemory>();
      Memory& memory = frame_.memory_of(tensor);
      memory.alignment = is_aligned ? common_factor(abi::vector_bytes, byte_offset).fixed() : 1;
      memory.read_only =
          is_input ? target_.assumptions.disjoint : !ir::is_written_by(kernel_, tensor);
      if (is_input && ir::shape_of(tensor).empty()) {
        interface.numbers.push_back(position);
        read_number(memory);
      }
    }
    frame_.add_status(pointer_);

    for (const auto& [tensor, scratch] : shared_.tensors) {
      frame_.locate(tensor, block_.shared_address(scratch.start)).alignment = abi::vector_bytes;
      if (!scratch.bulk) continue;
      // The kernel reaches this memory only through its map, which the runtime makes of the
      // address.
      interface.tilings.emplace_back(scratch.bulk->tiling).buffer =
          llvm::find(tensors, scratch.bulk->tensor) - tensors.begin();
    }
  }

  /// A C++ number travels in the launch, and a tensor of rank 0 stays on the device.
  void read_number(Memory& memory) {
    const Value bits = frame_.add_parameter(builder_.getI64Type());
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

  ir::Accesses accesses_of(ir::StageOp stage, llvm::ArrayRef<IndexExpr> grid) const {
    const auto offset_of = [&](Value tensor, llvm::ArrayRef<IndexExpr> at) {
      const auto* scratch = shared_.tensors.find(tensor);
      if (scratch == shared_.tensors.end()) return ir::memory_offset(tensor, at);
      const ir::Coordinates origin = ir::compose(scratch->second.origin, grid);
      IndexExpr offset;
      for (const auto [axis, stride] : llvm::enumerate(scratch->second.strides)) {
        offset = offset + (at[axis] - origin[axis]) * stride;
      }
      return offset;
    };
    ir::Accesses accesses(stage, offset_of);
    for (const auto& [tensor, scratch] : shared_.tensors) {
      if (!scratch.bulk) continue;
      for (const PaddedRead& read : scratch.bulk->padded_reads) {
        if (stage->isAncestor(read.load))
          accesses.absorb(read.where, read.load, offset_of(tensor, read.at));
      }
    }
    return accesses;
  }

  void emit_tile_of(ir::StageOp stage, const Tile& tile) {
    ir::Coordinates grid;
    Iteration iteration = tile.with_position(ir::domain_of(stage), grid);
    if (ir::Contraction::of(stage)) {
      return emit_product({builder_, target_.arithmetic, frame_, block_}, target_.chip, stage,
                          accesses_of(stage, grid), iteration,
                          ir::compose(*stage.getOrigin(), grid));
    }
    Runs runs = runs_of(stage, grid, iteration.domain());
    // The outermost extent is an argument in any kernel, so a new batch size finds the same code.
    for (Run& run : runs) {
      if (grid.empty() || !run.origin.depends_on(grid.front().id())) continue;
      run.limit = iteration.add_symbol({1, run.extent},
                                       builder_.argument(run.extent, builder_.getI64Type()));
    }
    const ir::Accesses accesses = accesses_of(stage, grid);
    emit_stage({builder_, target_.arithmetic, frame_, block_}, stage, accesses,
               choose_schedule(stage, accesses, iteration, runs, block_.threads()), iteration,
               runs);
  }

  void emit_in_order(decltype(emit_update) emit, ir::StageOp stage, const Tile& tile) {
    ir::Coordinates grid;
    Iteration iteration = tile.with_position(ir::domain_of(stage), grid);
    const llvm::SmallVector<Loop> loops = tile.loops_of(stage, grid, iteration);
    emit({builder_, target_.arithmetic, frame_, block_}, stage, accesses_of(stage, grid), iteration,
         loops);
  }

  BulkCopy bulk_copy_of(Value tensor, const Tile& tile) {
    const SharedScratch& scratch = shared_.tensors[tensor];
    return {.scratch = scratch,
            .map = maps_.at(tensor),
            .origin = llvm::map_to_vector(scratch.bulk->origin,
                                          [&](const IndexExpr& at) { return tile.evaluate(at); })};
  }

  void emit_bulk_stores(const Tile& tile) {
    llvm::SmallVector<BulkCopy> copies;
    for (const Value tensor : shared_.tensors.keys()) {
      if (tensor.getDefiningOp<ir::DestinationOp>()) copies.push_back(bulk_copy_of(tensor, tile));
    }
    if (!copies.empty()) finish_with_bulk_stores(builder_, block_, copies);
  }

  ir::KernelOp kernel_;
  const Target& target_;
  LaneBuilder builder_;
  KernelFrame frame_;
  mlir::Type pointer_;
  SharedLayout shared_;
  Block block_;
  /// Of the scratch tensors that bulk copies move.
  llvm::DenseMap<Value, Value> maps_;
};

}  // namespace

KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context) {
  mlir::DialectRegistry nvvm;
  register_nvvm(nvvm);
  load_loop_dialects(context, std::move(nvvm));
  return KernelEmitter(kernel, target, context).emit();
}

}  // namespace braze::codegen::cuda
