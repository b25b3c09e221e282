#include "codegen/cpu/vector_builder.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace braze::codegen::cpu {

using mlir::Value;
namespace LLVM = mlir::LLVM;

Value VectorBuilder::past(Value address, mlir::Type unit, Value count) {
  return LLVM::GEPOp::create(*this, address.getType(), unit, address, count);
}

void VectorBuilder::prefetch(Value address, Use use) {
  const std::uint32_t locality = use == Use::soon || target_.caches.prefetches_to_first ? 3 : 2;
  constexpr std::uint32_t data_cache = 1;
  LLVM::Prefetch::create(*this, address, use == Use::writing ? 1 : 0, locality, data_cache);
}

Value VectorBuilder::intrinsic(const llvm::Twine& name, mlir::Type result,
                               mlir::ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(*this, result, getStringAttr(name), operands).getResult(0);
}

}  // namespace braze::codegen::cpu
