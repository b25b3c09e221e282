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
  /// Conversions between `f16` and `f32`.
  bool f16_conversion = false;
  /// `floor`, `ceil`, `trunc` and round to even.
  bool rounding = false;
  /// The maximum and the minimum of two `f32`s, which are NaN if either is.
  bool nan_max = false;
  /// Whether to hide a bound of zero from LLVM, which would replace one `max` by two instructions.
  bool hides_zero_bound = false;
  /// Whether a vector of 64-bit integers is converted to or from floats one lane at a time.
  bool converts_longs_one_by_one = false;
  /// Whether the user has chosen `Math::fast`.
  bool fast = false;
};

/// How an element is held in a register: integers are signless, and `f16` and `bf16` are their
/// bits, as `i16`.
mlir::Type register_type(mlir::Type element, mlir::MLIRContext* context);

/// `op` may belong to another context than `builder`.
mlir::Value emit_elementwise(mlir::ImplicitLocOpBuilder& builder, const Arithmetic& arithmetic,
                             ir::Elementwise op, mlir::ValueRange operands);

/// Whether the second operand of a combiner is known to hold later terms than the first.
enum class TermOrder : bool { unknown, ascending };

/// Joins `a` and `b`, which each have a value of each of the dialect's types `elements`.
llvm::SmallVector<mlir::Value, 2> emit_combine(mlir::ImplicitLocOpBuilder& builder,
                                               const Arithmetic& arithmetic, ir::Combiner combiner,
                                               mlir::TypeRange elements, mlir::ValueRange a,
                                               mlir::ValueRange b, TermOrder order);

}  // namespace braze::codegen
