// The types of operations whose result at a position depends only on their operands there.
#pragma once

#include <mlir/IR/OpDefinition.h>

#include <cstdint>

namespace braze::ir {

/// A family of element types. Numbers are all but `i1`; bits are integers and `i1`.
enum class Elements : std::uint8_t { any, numbers, floats, integers, bits, booleans };

/// How an operation's element types relate.
enum class Signature : std::uint8_t {
  uniform,     ///< `(T, ...) -> T`
  comparison,  ///< `(T, T) -> i1`
  selection,   ///< `(i1, T, T) -> T`
  conversion,  ///< `T -> U`
};

mlir::LogicalResult verify_pointwise(mlir::Operation* op, Elements accepted, Signature signature);

/// The trait of an operation on scalars, or on tensors that broadcast, with `T` among `accepted_v`.
template <Elements accepted_v, Signature signature_v>
struct Pointwise {
  template <class Op>
  struct Impl : mlir::OpTrait::TraitBase<Op, Impl> {  // NOLINT(bugprone-crtp-*): MLIR constructs it
    static constexpr Elements accepted = accepted_v;
    static constexpr Signature signature = signature_v;

    static mlir::LogicalResult verifyTrait(mlir::Operation* op) {
      return verify_pointwise(op, accepted, signature);
    }
  };
};

}  // namespace braze::ir
