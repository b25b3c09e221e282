#include "codegen/cpu/machine_code.h"

#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Transforms/RegionUtils.h>

#include "codegen/body_emitter.h"
#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/mask_moves.h"
#include "codegen/cpu/whole_vectors.h"
#include "codegen/in_order.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace LLVM = mlir::LLVM;

/// The passes of LLVM's code generator that only a tile of registers gains from. In other loops,
/// the registers of a vector take turns at each step, which keeps the units busy through a long
/// chain, and the schedulers would undo that. Strength reduction would take up to most of the time.
constexpr std::array<llvm::StringRef, 5> harmful_passes = {
    "machine-scheduler", "post-RA-sched", "postmisched", "loop-reduce", "canon-freeze"};

constexpr std::uint64_t usual_stack_alignment = 16;

/// Makes `function` a `runtime::KernelEntry`. An address is read at the start, and a number where
/// it is used, so that it takes no register in between.
void pack_arguments(LLVM::LLVMFuncOp function) {
  // The two ends of the range of tiles, the scratch and the status word stay parameters.
  constexpr unsigned direct = 4;
  mlir::Block& entry = function.front();
  mlir::ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  const mlir::Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  const auto packed = llvm::to_vector(entry.getArguments().drop_front(direct));
  const Value block = entry.addArgument(pointer, builder.getLoc());
  for (const auto [position, argument] : llvm::enumerate(packed)) {
    const auto read = [&, word = static_cast<std::int32_t>(position), type = argument.getType()] {
      const Value address =
          LLVM::GEPOp::create(builder, pointer, builder.getI64Type(), block, LLVM::GEPArg(word));
      return LLVM::LoadOp::create(builder, type, address).getResult();
    };
    if (argument.getType() == pointer) {
      builder.setInsertionPointToStart(&entry);
      Value(argument).replaceAllUsesWith(read());
    }
    for (mlir::OpOperand& use : llvm::make_early_inc_range(argument.getUses())) {
      builder.setInsertionPoint(use.getOwner());
      use.set(read());
    }
  }
  entry.eraseArguments(direct, packed.size());
  function.setFunctionType(LLVM::LLVMFunctionType::get(function.getFunctionType().getReturnType(),
                                                       llvm::to_vector(entry.getArgumentTypes())));
}

bool only_reports_a_fault(mlir::Operation& op) {
  auto branch = llvm::dyn_cast<mlir::scf::IfOp>(op);
  return branch && schedule_of(&branch.thenBlock()->front()) == fault_tag;
}

/// The start of the buffer, the piece of scratch or the variable that `address` lies in. A piece of
/// scratch starts one step from an argument of the function.
Value region_of(Value address) {
  auto step = address.getDefiningOp<LLVM::GEPOp>();
  const bool is_piece = step && llvm::isa<mlir::BlockArgument>(step.getBase()) &&
                        llvm::isa<LLVM::LLVMFuncOp>(step.getBase().getParentBlock()->getParentOp());
  return !step || is_piece ? address : region_of(step.getBase());
}

llvm::DenseSet<Value> regions_written_in(mlir::scf::ForOp loop) {
  llvm::DenseSet<Value> regions;
  loop.walk([&](mlir::Operation* op) {
    if (llvm::isa<LLVM::StoreOp, LLVM::MaskedStoreOp, LLVM::masked_scatter>(op))
      regions.insert(region_of(op->getOperand(1)));
  });
  return regions;
}

/// Moves what does not change out of a stage's loops. That includes loads, which LLVM could not
/// move: every load is safe to run early, and two regions of memory meet only in loops that are
/// tagged for it, or at addresses that the loops carry.
void hoist_invariants(LLVM::LLVMFuncOp function) {
  function.walk([](mlir::scf::ForOp loop) {
    if (schedule_of(loop) == tile_loop_tag) return;
    const llvm::DenseSet<Value> written = regions_written_in(loop);
    for (mlir::Operation& op : llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
      const bool movable =
          llvm::isa<LLVM::LoadOp, LLVM::MaskedLoadOp>(op)
              ? schedule_of(loop) != in_order_tag && !written.contains(region_of(op.getOperand(0)))
              : mlir::isPure(&op) || llvm::isa<LLVM::CallIntrinsicOp>(op);
      const auto is_invariant = [&](Value value) { return loop.isDefinedOutsideOfLoop(value); };
      if (!llvm::all_of(op.getOperands(), is_invariant)) continue;
      llvm::SetVector<Value> captured;
      if (movable) mlir::getUsedValuesDefinedAbove(op.getRegions(), captured);
      if (only_reports_a_fault(op) || (movable && llvm::all_of(captured, is_invariant)))
        op.moveBefore(loop);
    }
  });
}

struct KeepVectorsWhole : llvm::PassInfoMixin<KeepVectorsWhole> {
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&) const {
    if (!target.has_mask_registers) {
      join_tested_masks(function, 8 * target.register_bytes);
      widen_masks(function);
    }
    pad_between_blocks(function);
    fence_middle_slices(function);
    if (target.has_mask_registers) {
      fence_byte_shuffles(function);
      select_widened_masks(function);
      fence_cleared_lanes(function);
    }
    return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
  }

  const Target& target;
};

/// The loops are vectorised and hoisted already. More passes than these gain no speed.
llvm::FunctionPassManager optimizations(const Target& target) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::PromotePass());
  passes.addPass(llvm::LowerExpectIntrinsicPass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LoopRotatePass()));
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(KeepVectorsWhole{.target = target});
  passes.addPass(llvm::ADCEPass());
  return passes;
}

}  // namespace

void finish_loops(mlir::ModuleOp loops) {
  const auto function = loops.lookupSymbol<LLVM::LLVMFuncOp>(entry_name);
  pack_arguments(function);
  hoist_invariants(function);
}

llvm::Expected<std::string> compile_module(llvm::Module& module, const Target& target,
                                           Format format, bool verify) {
  const std::unique_ptr<llvm::TargetMachine> machine = create_target_machine(target);
  if (llvm::Error error = optimize(module, *machine, optimizations(target), verify)) return error;
  llvm::Function& entry = *module.getFunction(entry_name);
  // Left to itself, LLVM spills registers across cache lines wherever the caller's stack has put
  // them, which can halve a loop's speed.
  if (const llvm::Align whole(target.register_bytes); whole > usual_stack_alignment)
    entry.addFnAttr(llvm::Attribute::getWithStackAlignment(module.getContext(), whole));
  const bool tiles_registers = entry.hasFnAttribute(register_tiles_tag);
  return write_module(module, *machine, format,
                      tiles_registers ? llvm::ArrayRef<llvm::StringRef>() : harmful_passes,
                      target.is_aarch64 ? nullptr : create_mask_repair());
}

}  // namespace braze::codegen::cpu
