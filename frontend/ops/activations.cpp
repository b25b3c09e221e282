#include "ir/dialect/activations.h"

#include <braze/ops/activations.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

Expr detail::activation(const char* name, const Operand& x,
                        std::initializer_list<double> parameters) {
  Call call(name, x);
  const ir::Activation& function = *call.check(ir::find_activation(name));
  const auto [values, weak] = call.unify({&x}, function.accepted);
  mlir::NamedAttrList named;
  for (const auto [parameter, value] : llvm::zip(function.parameters, parameters)) {
    named.append(parameter, call.getF64FloatAttr(value));
  }
  auto op = ir::ActivationOp::create(call, values[0].getType(), name, values[0],
                                     named.getDictionary(call.getContext()));
  call.check(ir::check_activation(op));
  return call.finish(op, weak);
}

Expr prelu(const Operand& x, const Operand& slope) {
  Call call("prelu", x, slope);
  const auto [values, weak] = call.unify({&x, &slope}, ir::PreluOp::accepted);
  return call.finish(call.apply<ir::PreluOp>(values[0], values[1]), weak);
}

}  // namespace braze
