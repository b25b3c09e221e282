// Elementwise primitives as `arith`, `math` and `vector` operations, for any target.
//
// Every value here is a scalar or a one-dimensional vector, and all operands of one call have the
// same shape. A lane's result never depends on the other lanes, or on how many there are.
#pragma once

#include <mlir/IR/Builders.h>

#include "ir/dialect/ops.h"

namespace braze::codegen {

/// What the target does in one instruction. The rest is spelled out, so that LLVM calls no library.
struct Arithmetic {
  bool fma = false;
  /// Between `f16` and `f32`.
  bool f16_conversion = false;
  /// `floor`, `ceil`, `trunc` and round to even.
  bool rounding = false;
  /// The maximum and the minimum of two `f32`s, which are NaN if either is.
  bool nan_max = false;
  /// LLVM makes a clamp to a zero that it can see a comparison and a mask, in place of one `max`.
  bool hides_zero_bound = false;
  /// Not the target's but the user's choice: `Math::fast`.
  bool fast = false;
};

/// How an element is held in a register: integers are signless, and `f16` and `bf16` are their
/// bits, as `i16`.
mlir::Type register_type(mlir::Type element, mlir::MLIRContext* context);

/// `op` may belong to another context than `builder`.
mlir::Value emit_elementwise(mlir::ImplicitLocOpBuilder& builder, const Arithmetic& arithmetic,
                             ir::Elementwise op, mlir::ValueRange operands);

/// One step of a reduction over elements of type `element`.
mlir::Value emit_combine(mlir::ImplicitLocOpBuilder& builder, const Arithmetic& arithmetic,
                         ir::Combiner combiner, mlir::Type element, mlir::Value a, mlir::Value b);

}  // namespace braze::codegen
