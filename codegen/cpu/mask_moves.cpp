#include "codegen/cpu/mask_moves.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace braze::codegen::cpu {
namespace {

/// LLVM does not install the header with x86's opcodes, so they are found by their names.
unsigned opcode_named(const llvm::TargetInstrInfo& instructions, llvm::StringRef name) {
  return *llvm::find_if(llvm::seq(instructions.getNumOpcodes()),
                        [&](unsigned opcode) { return instructions.getName(opcode) == name; });
}

/// LLVM clears the upper bits of a mask with a narrow `kmov`, but its register allocator takes that
/// for a plain copy, and may spill the source in its place. A masked load or store then touches
/// lanes that it must not. The `kand` of the mask and itself clears the same bits.
void replace_narrow_moves(llvm::MachineFunction& function) {
  const llvm::TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
  llvm::SmallDenseMap<unsigned, unsigned> replacements;
  for (llvm::MachineBasicBlock& block : function) {
    for (llvm::MachineInstr& move : block) {
      if (!move.isMoveReg()) continue;
      // As in "KMOVBkk", the letter after the operation is the number of bits that it keeps.
      llvm::StringRef name = instructions.getName(move.getOpcode());
      if (!name.consume_front("KMOV")) continue;
      unsigned& replacement = replacements[move.getOpcode()];
      if (replacement == 0)
        replacement = opcode_named(instructions, "KAND" + name.take_front(3).str());
      move.setDesc(instructions.get(replacement));
      move.addOperand(llvm::MachineOperand(move.getOperand(1)));
    }
  }
}

/// If `copy` puts a constant in a mask register, the instructions that do so, in order. The first
/// holds the constant.
llvm::SmallVector<llvm::MachineInstr*, 4> constant_mask(
    llvm::MachineInstr& copy, const llvm::MachineRegisterInfo& registers) {
  const auto source = [&](llvm::MachineInstr* user, unsigned operand) {
    const llvm::Register read = user->getOperand(operand).getReg();
    return read.isVirtual() ? registers.getVRegDef(read) : user;
  };
  if (!copy.isFullCopy() || !copy.getOperand(0).getReg().isVirtual() ||
      !llvm::StringRef(registers.getTargetRegisterInfo()->getRegClassName(
                           registers.getRegClass(copy.getOperand(0).getReg())))
           .starts_with("VK"))
    return {};
  llvm::SmallVector<llvm::MachineInstr*, 4> chain = {source(&copy, 1), &copy};
  if (llvm::MachineInstr* widening = chain[0];
      widening->isInsertSubreg() && source(widening, 1)->isImplicitDef())
    chain.insert(chain.begin(), {source(widening, 2), source(widening, 1)});
  if (!chain[0]->isMoveImmediate() || !chain[0]->getOperand(1).isImm()) return {};
  return chain;
}

/// LLVM makes a constant mask anew at each step of a loop, and often by writing part of a register,
/// which has the step wait for the one before. This makes each mask once, at the start.
void hoist_constant_masks(llvm::MachineFunction& function) {
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  llvm::MachineBasicBlock& entry = function.front();
  llvm::SmallDenseMap<std::tuple<const llvm::TargetRegisterClass*, unsigned, std::int64_t>,
                      llvm::Register>
      made;
  for (llvm::MachineBasicBlock& block : llvm::drop_begin(function)) {
    for (llvm::MachineInstr& copy : llvm::make_early_inc_range(block)) {
      const auto chain = constant_mask(copy, registers);
      if (chain.empty()) continue;
      const llvm::Register mask = copy.getOperand(0).getReg();
      const auto [first, is_new] = made.try_emplace(
          {registers.getRegClass(mask), chain[0]->getOpcode(), chain[0]->getOperand(1).getImm()},
          mask);
      if (!is_new) {
        copy.eraseFromParent();
        registers.replaceRegWith(mask, first->second);
      }
      registers.clearKillFlags(first->second);
      if (!is_new) continue;
      for (llvm::MachineInstr* step : chain) {
        registers.clearKillFlags(step->getOperand(0).getReg());
        if (step->getParent() != &entry)
          entry.splice(entry.getFirstTerminator(), step->getParent(), step);
      }
    }
  }
}

class MaskRepair final : public llvm::MachineFunctionPass {
 public:
  MaskRepair() : MachineFunctionPass(identity) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    replace_narrow_moves(function);
    hoist_constant_masks(function);
    return true;
  }

 private:
  static inline char identity = 0;
};

}  // namespace

std::unique_ptr<llvm::Pass> create_mask_repair() { return std::make_unique<MaskRepair>(); }

}  // namespace braze::codegen::cpu
