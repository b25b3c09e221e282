#include <braze/ops/activations.h>

#include "frontend/call.h"

namespace braze {

using namespace frontend;

namespace {

template <class Op, class... Parameters>
Expr activation(const char* name, const Operand& x, Parameters... parameters) {
  Call call(name, x);
  const auto [values, weak] = call.unify({&x}, Op::accepted);
  return call.finish(
      Op::create(call, values[0].getType(), values[0], call.getF64FloatAttr(parameters)...), weak);
}

}  // namespace

Expr relu(const Operand& x) { return activation<ir::ReluOp>("relu", x); }

Expr leaky_relu(const Operand& x, double slope) {
  return activation<ir::LeakyReluOp>("leaky_relu", x, slope);
}

Expr prelu(const Operand& x, const Operand& slope) {
  Call call("prelu", x, slope);
  const auto [values, weak] = call.unify({&x, &slope}, ir::PreluOp::accepted);
  return call.finish(call.apply<ir::PreluOp>(values[0], values[1]), weak);
}

Expr elu(const Operand& x, double alpha) { return activation<ir::EluOp>("elu", x, alpha); }

Expr selu(const Operand& x, double alpha, double gamma) {
  return activation<ir::SeluOp>("selu", x, alpha, gamma);
}

Expr celu(const Operand& x, double alpha) {
  if (alpha == 0) fail("celu: alpha is 0; it is a divisor, so use any other value");
  return activation<ir::CeluOp>("celu", x, alpha);
}

Expr sigmoid(const Operand& x) { return activation<ir::SigmoidOp>("sigmoid", x); }

Expr hard_sigmoid(const Operand& x, double alpha, double beta) {
  return activation<ir::HardSigmoidOp>("hard_sigmoid", x, alpha, beta);
}

Expr gelu(const Operand& x, Gelu formula) {
  return formula == Gelu::tanh ? activation<ir::GeluTanhOp>("gelu", x)
                               : activation<ir::GeluOp>("gelu", x);
}

Expr silu(const Operand& x) { return activation<ir::SiluOp>("silu", x); }
Expr hard_swish(const Operand& x) { return activation<ir::HardSwishOp>("hard_swish", x); }
Expr mish(const Operand& x) { return activation<ir::MishOp>("mish", x); }
Expr softplus(const Operand& x) { return activation<ir::SoftplusOp>("softplus", x); }
Expr softsign(const Operand& x) { return activation<ir::SoftsignOp>("softsign", x); }

}  // namespace braze
