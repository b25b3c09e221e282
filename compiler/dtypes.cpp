#include "compiler/dtypes.h"

#include <mlir/IR/Builders.h>

namespace braze::compiler {

mlir::Type to_type(DType dtype, mlir::MLIRContext* context) {
  mlir::Builder builder(context);
  switch (dtype) {
  case DType::f16: return builder.getF16Type();
  case DType::bf16: return builder.getBF16Type();
  case DType::f32: return builder.getF32Type();
  case DType::f64: return builder.getF64Type();
  case DType::boolean: return builder.getI1Type();
  default: break;
  }
  const unsigned width = 8 * size_of(dtype);
  return is_signed_integer(dtype) ? builder.getIntegerType(width)
                                  : builder.getIntegerType(width, /*isSigned=*/false);
}

DType to_dtype(mlir::Type element) {
  const auto pick = [&](DType floating, DType with_sign, DType without_sign) {
    if (element.isFloat()) return floating;
    return element.isUnsignedInteger() ? without_sign : with_sign;
  };
  switch (element.getIntOrFloatBitWidth()) {
  case 1: return DType::boolean;
  case 8: return element.isUnsignedInteger() ? DType::u8 : DType::i8;
  case 16: return pick(element.isBF16() ? DType::bf16 : DType::f16, DType::i16, DType::u16);
  case 32: return pick(DType::f32, DType::i32, DType::u32);
  default: return pick(DType::f64, DType::i64, DType::u64);
  }
}

}  // namespace braze::compiler
