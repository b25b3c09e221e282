#include "codegen/cpu/mask_moves.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace braze::codegen::cpu {
namespace {

/// LLVM does not install the header with x86's opcodes, so they are found by their names.
unsigned opcode_named(const llvm::TargetInstrInfo& instructions, llvm::StringRef name) {
  return *llvm::find_if(llvm::seq(instructions.getNumOpcodes()),
                        [&](unsigned opcode) { return instructions.getName(opcode) == name; });
}

class MaskMoveReplacer final : public llvm::MachineFunctionPass {
 public:
  MaskMoveReplacer() : MachineFunctionPass(identity) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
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
    return !replacements.empty();
  }

 private:
  static inline char identity = 0;
};

}  // namespace

std::unique_ptr<llvm::Pass> create_mask_move_replacer() {
  return std::make_unique<MaskMoveReplacer>();
}

}  // namespace braze::codegen::cpu
