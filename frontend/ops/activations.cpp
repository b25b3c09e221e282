#include "ir/dialect/activations.h"

#include <braze/ops/activations.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

Expr detail::activation(const char* name, const Operand& x,
                        std::initializer_list<double> parameters) {
  GraphBuilder builder(name, x);
  const ir::Activation& function = *builder.check(ir::find_activation(name));
  const auto [values, weak] = builder.unify({&x}, function.accepted);
  mlir::NamedAttrList named;
  for (const auto [parameter, value] : llvm::zip(function.parameters, parameters)) {
    named.append(parameter, builder.getF64FloatAttr(value));
  }
  auto op = ir::ActivationOp::create(builder, values[0].getType(), name, values[0],
                                     named.getDictionary(builder.getContext()));
  builder.check(ir::check_activation(op));
  return builder.finish(op, weak);
}

Expr prelu(const Operand& x, const Operand& slope) {
  GraphBuilder builder("prelu", x, slope);
  const auto [values, weak] = builder.unify({&x, &slope}, ir::PreluOp::accepted);
  return builder.finish(builder.apply<ir::PreluOp>(values[0], values[1]), weak);
}

}  // namespace braze
