// Computes a float's power by a small constant with a few instructions, in place of `pow`'s
// hundred. The results stay within `pow`'s bound, and are the same at zeros and infinities.
//
//   %y = braze.pow %x, %three   =>   %0 = braze.mul %x, %x
//                                    %y = braze.mul %0, %x

#include <limits>
#include <optional>

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/known_numbers.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// Unlike `sqrt`, `pow` gives a positive result for -0 and for -infinity.
Value square_root(ir::TensorBuilder& builder, Value x) {
  const Value lowest = builder.number(-std::numeric_limits<double>::infinity(), x);
  const Value magnitude = builder.apply<ir::AbsOp>(x);
  return builder.apply<ir::WhereOp>(builder.apply<ir::EqualOp>(x, lowest), magnitude,
                                    builder.apply<ir::AbsOp>(builder.apply<ir::SqrtOp>(x)));
}

/// `x` to the power `exponent`, or null if there is no short way to it.
Value expand(ir::TensorBuilder& builder, Value x, double exponent) {
  const auto square = [&](Value y) { return builder.apply<ir::MulOp>(y, y); };
  const auto inverse = [&](Value y) { return builder.apply<ir::DivOp>(builder.number(1, y), y); };
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  if (exponent == 3) return builder.apply<ir::MulOp>(square(x), x);
  if (exponent == 4) return square(square(x));
  if (exponent == -1) return inverse(x);
  if (exponent == 0.5) return square_root(builder, x);
  if (exponent == -0.5) return inverse(square_root(builder, x));
  if (exponent == 1.5)
    return builder.apply<ir::MulOp>(builder.apply<ir::AbsOp>(x), square_root(builder, x));
  if (exponent != 0.25 && exponent != 0.75) return {};
  const Value root = square_root(builder, x);
  const Value fourth_root = builder.apply<ir::SqrtOp>(root);
  return exponent == 0.25 ? fourth_root : builder.apply<ir::MulOp>(root, fourth_root);
}

void expand_powers(ir::GraphOp graph) {
  for (ir::PowOp power : llvm::make_early_inc_range(graph.getOps<ir::PowOp>())) {
    if (!ir::element_of(power).isFloat()) continue;
    const std::optional<double> exponent = number_in(power.getB());
    if (!exponent) continue;
    ir::TensorBuilder builder(power.getLoc(), power);
    if (const Value result = expand(builder, power.getA(), *exponent)) {
      power.replaceAllUsesWith(builder.broadcast(result, ir::shape_of(power)));
      power.erase();
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_expand_powers() {
  return make_graph_pass("braze-expand-powers", "Multiply out powers by small constants",
                         expand_powers);
}

}  // namespace braze::passes
