#include "codegen/cuda/parameter_table.h"

#include "codegen/cuda/block.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {

namespace LLVM = mlir::LLVM;

std::size_t fit_parameters(LLVM::LLVMFuncOp kernel, unsigned tensor_maps) {
  constexpr std::size_t word_bytes = sizeof(std::int64_t);
  mlir::Block& entry = kernel.front();
  const unsigned words = entry.getNumArguments() - tensor_maps;
  if ((tensor_maps * sizeof(abi::TensorMap)) + (words * word_bytes) <= abi::max_parameter_bytes)
    return 0;

  mlir::ImplicitLocOpBuilder builder(kernel.getLoc(), kernel.getContext());
  const auto pointer = LLVM::LLVMPointerType::get(kernel.getContext(), global_space);
  const mlir::Value table = entry.addArgument(pointer, kernel.getLoc());
  for (const unsigned word : llvm::seq(words)) {
    const mlir::Value parameter = entry.getArgument(tensor_maps + word);
    // A thread needs few of the words, so each is loaded only where it is used.
    for (mlir::OpOperand& use : llvm::make_early_inc_range(parameter.getUses())) {
      builder.setInsertionPoint(use.getOwner());
      const mlir::Value address =
          LLVM::GEPOp::create(builder, pointer, builder.getI64Type(), table,
                              LLVM::GEPArg(static_cast<std::int32_t>(word)));
      auto load = LLVM::LoadOp::create(builder, parameter.getType(), address);
      load.setInvariant(true);
      use.set(load);
    }
  }
  entry.eraseArguments(tensor_maps, words);
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(kernel.getFunctionType().getReturnType(),
                                                     llvm::to_vector(entry.getArgumentTypes())));
  return words * word_bytes;
}

}  // namespace braze::codegen::cuda
