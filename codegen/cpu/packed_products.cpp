#include "codegen/cpu/packed_products.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/math/exact.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// The terms that each lane of `x` packs, as lanes of their own.
Value terms_of(VectorBuilder& builder, Value x, int packed) {
  return LLVM::BitcastOp::create(
      builder, mlir::VectorType::get(packed * width_of(x), builder.getIntegerType(32 / packed)), x);
}

// Each of these works on one register.

Value add_quads(VectorBuilder& builder, Value a, Value b, Value sum) {
  const std::string name = builder.target().is_aarch64
                               ? "llvm.aarch64.neon.sdot"
                               : "llvm.x86.avx512.vpdpbusd." + std::to_string(32 * width_of(sum));
  return builder.intrinsic(name, sum.getType(),
                           {sum, terms_of(builder, a, 4), terms_of(builder, b, 4)});
}

Value add_pairs_on_x86(VectorBuilder& builder, Value a, Value b, Value sum) {
  const std::int64_t lanes = width_of(sum);
  const char* name = lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
                     : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                  : "llvm.x86.sse2.pmadd.wd";
  return arith::AddIOp::create(
      builder, sum,
      builder.intrinsic(name, sum.getType(), {terms_of(builder, a, 2), terms_of(builder, b, 2)}));
}

/// NEON widens as it multiplies, but adds no neighbours. So the halves of the pairs go in turn.
Value add_pairs_on_aarch64(VectorBuilder& builder, Value a, Value b, Value sum) {
  for (const std::int32_t first : {0, 1}) {
    const auto halves = [&](Value x) -> Value {
      const Value terms = terms_of(builder, x, 2);
      return LLVM::ShuffleVectorOp::create(builder, terms, terms,
                                           {first, first + 2, first + 4, first + 6});
    };
    sum = arith::AddIOp::create(
        builder, sum,
        builder.intrinsic("llvm.aarch64.neon.smull", sum.getType(), {halves(a), halves(b)}));
  }
  return sum;
}

}  // namespace

Value add_packed_products(VectorBuilder& builder, const ir::Contraction& contraction,
                          const math::Lanes& a, const math::Lanes& b, const math::Lanes& sum) {
  const Target& target = builder.target();
  const bool has_quads = contraction.packed == 4;
  const std::int64_t width = width_of(a.value());
  const std::int64_t lanes = std::min(has_quads ? target.quad_lanes : target.pair_lanes, width);
  if (lanes < 4)
    return (sum + (has_quads ? dot_quads(a, b, contraction.all_signed) : dot_pairs(a, b))).value();

  const auto add = has_quads           ? add_quads
                   : target.is_aarch64 ? add_pairs_on_aarch64
                                       : add_pairs_on_x86;
  Values parts;
  for (std::int64_t first = 0; first < width; first += lanes) {
    const auto part = [&](const math::Lanes& x) { return builder.slice(x.value(), first, lanes); };
    const Values operands = {part(a), part(b), part(sum)};
    parts.push_back(add(builder, operands[0], operands[1], operands[2]));
  }
  return builder.concatenate(parts, width);
}

}  // namespace braze::codegen::cpu
