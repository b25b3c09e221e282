// Building primitives on tensors, for the graph API's compositions and for the lowering passes.
#pragma once

#include <mlir/IR/Builders.h>

#include "ir/dialect/type_rules.h"
#include "ir/index/domain.h"

namespace braze::ir {

/// The map under which a tensor of `shape` is read when it is broadcast to `target`.
Coordinates broadcast_map(Sizes shape, Sizes target);

/// Works out each result's type. The operands must be valid, by the rules of
/// ir/dialect/type_rules.h.
class TensorBuilder : public mlir::ImplicitLocOpBuilder {
 public:
  using mlir::ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Value = mlir::Value;

  /// Any `Pointwise` operation without attributes, other than a cast.
  template <class Op, class... Values>
  Value apply(Values... operands) {
    const std::array<Value, sizeof...(operands)> all = {operands...};
    const mlir::Type element =
        Op::signature == Signature::comparison ? getI1Type() : element_of(all.back());
    const mlir::Type type = tensor_type(llvm::cantFail(broadcast_shape(all)), element);
    return Op::create(*this, mlir::TypeRange(type), mlir::ValueRange(all));
  }

  /// A tensor filled with one scalar.
  Value splat(mlir::TypedAttr scalar, Sizes shape = {});
  /// A constant of rank 0, with the element type of `like`, which must hold `value` if it is an
  /// integer type.
  Value number(double value, Value like);
  /// The same for a size.
  Value count(const Size& value, Value like);
  /// An `i64` of rank 0.
  Value integer(const Size& value);
  Value iota(Sizes shape, const IndexExpr& e);
  /// An `iota` that broadcasts to `shape`, has only the axes that `e` varies along, and is `i32` if
  /// that holds it.
  Value compact_iota(Sizes shape, const IndexExpr& e);

  /// Does nothing if `x` has that type already.
  Value cast(Value x, mlir::Type element);
  /// `x` as the `f32` that carries it, if it has a half type.
  Value widen(Value x);
  /// The reverse of `widen`, for a value whose type should be `element`.
  Value carry(Value x, mlir::Type element);

  Value reindex(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value fill = {});
  Value reshape(Value x, Sizes shape);
  Value broadcast(Value x, Sizes shape);
  /// Gives `axis` the `length`, and reads it at `at`, a function of the result's coordinates.
  Value reindex_axis(Value x, unsigned axis, const Size& length, const IndexExpr& at,
                     Value fill = {});

  /// Clamps each index, and never faults.
  Value gather(Value x, Sizes shape, llvm::ArrayRef<IndexExpr> map, Value indices,
               const Size& extent);

  /// `axes` must ascend.
  Value reduce(Combiner combiner, Value x, llvm::ArrayRef<std::int64_t> axes);
  /// Leaves the reduced axes in place, with length 1.
  Value reduce_in_place(Combiner combiner, Value x, llvm::ArrayRef<std::int64_t> axes);
  /// A tensor, and where a contraction reads it.
  struct Factor {
    Value tensor;
    Coordinates map;
  };
  /// With nothing `summed`, it is a plain product.
  Value contract(const Factor& a, const Factor& b, Sizes shape, Sizes summed);
  /// The identity of `combiner`, of rank 0 and with the element type of `like`.
  Value identity(Combiner combiner, Value like);

  /// `x` in the type that a mean sums it in: 64 bits for integers, and at least `f32` for floats.
  Value widen_for_mean(Value x);
  /// The mean of a widened `x` over `axes`, which stay in place.
  Value mean(Value x, llvm::ArrayRef<std::int64_t> axes);
  /// Divides `sum` by the product of `counts`, which are positive functions of its coordinates.
  Value average(Value sum, llvm::ArrayRef<IndexExpr> counts);
  /// The reverse of `widen_for_mean`.
  Value narrow_mean(Value mean, mlir::Type element);
  /// `pow(abs(x), p)`, and its inverse, for the Lp norms.
  Value power_of_magnitude(Value x, double p);
  Value root(Value x, double p);
  /// Whether each element of `x` is the one that a max or a min chose: NaN, or equal to `extreme`.
  Value attains(Value x, Value extreme);
};

}  // namespace braze::ir
