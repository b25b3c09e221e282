#include "codegen/cpu/vector_builder.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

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

Value VectorBuilder::fence(Value vector) {
  // Only floats can be fenced.
  const auto type = llvm::cast<mlir::VectorType>(vector.getType());
  const auto floats = mlir::VectorType::get(
      type.getNumElements() * type.getElementTypeBitWidth() / 32, getF32Type());
  const Value cast = mlir::vector::BitCastOp::create(*this, floats, vector);
  return mlir::vector::BitCastOp::create(*this, type,
                                         intrinsic("llvm.arithmetic.fence", floats, cast));
}

}  // namespace braze::codegen::cpu
