#include "codegen/cpu/packed_products.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/math/exact.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace LLVM = mlir::LLVM;

std::string intrinsic(int packed, std::int64_t lanes) {
  if (packed == 4) return "llvm.x86.avx512.vpdpbusd." + std::to_string(32 * lanes);
  if (lanes == 16) return "llvm.x86.avx512.pmaddw.d.512";
  return lanes == 8 ? "llvm.x86.avx2.pmadd.wd" : "llvm.x86.sse2.pmadd.wd";
}

}  // namespace

Value add_packed_products(VectorBuilder& builder, int packed, const math::Lanes& a,
                          const math::Lanes& b, const math::Lanes& sum) {
  const Target& target = builder.target();
  const std::int64_t width = width_of(a.value());
  const std::int64_t lanes = std::min(packed == 4 ? target.quad_lanes : target.pair_lanes, width);
  if (lanes < 4) return (sum + (packed == 4 ? dot_quads(a, b) : dot_pairs(a, b))).value();

  Values parts;
  for (std::int64_t first = 0; first < width; first += lanes) {
    // Only the instruction for bytes takes the sum as an operand.
    Values operands;
    if (packed == 4) operands.push_back(builder.slice(sum.value(), first, lanes));
    for (const Value x : {a.value(), b.value()}) {
      operands.push_back(LLVM::BitcastOp::create(
          builder, mlir::VectorType::get(packed * lanes, builder.getIntegerType(32 / packed)),
          builder.slice(x, first, lanes)));
    }
    parts.push_back(
        LLVM::CallIntrinsicOp::create(builder, mlir::VectorType::get(lanes, builder.getI32Type()),
                                      builder.getStringAttr(intrinsic(packed, lanes)), operands)
            .getResult(0));
  }
  const Value all = builder.concatenate(parts, width);
  return packed == 4 ? all : (sum + sum.with(all)).value();
}

}  // namespace braze::codegen::cpu
