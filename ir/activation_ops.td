// Activation functions, which lower to elementwise primitives.
#ifndef BRAZE_IR_ACTIVATION_OPS_TD
#define BRAZE_IR_ACTIVATION_OPS_TD

include "ir/dialect.td"

class Braze_ActivationOp<string mnemonic, string formula, dag parameters = (ins),
                         string accepted = "floats">
    : Braze_Op<mnemonic, [Pure, AllTypesMatch<["x", "result"]>, Braze_Pointwise<accepted>]> {
  let summary = formula;
  let arguments = !con((ins Braze_Tensor:$x), parameters);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$x attr-dict `:` type($result)";
}

def Braze_ReluOp : Braze_ActivationOp<"relu", "maximum(x, 0)", (ins), "numbers">;
def Braze_LeakyReluOp : Braze_ActivationOp<"leaky_relu", "x if not negative, else slope * x",
    (ins F64Attr:$slope)>;
def Braze_EluOp : Braze_ActivationOp<"elu", "x if positive, else alpha * expm1(x)",
    (ins F64Attr:$alpha)>;
def Braze_SeluOp : Braze_ActivationOp<"selu", "gamma * elu(x, alpha)",
    (ins F64Attr:$alpha, F64Attr:$gamma)>;
def Braze_CeluOp : Braze_ActivationOp<"celu", "x if positive, else alpha * expm1(x / alpha)",
    (ins F64Attr:$alpha)>;
def Braze_SigmoidOp : Braze_ActivationOp<"sigmoid", "1 / (1 + exp(-x))">;
def Braze_HardSigmoidOp : Braze_ActivationOp<"hard_sigmoid", "clip(alpha * x + beta, 0, 1)",
    (ins F64Attr:$alpha, F64Attr:$beta)>;
def Braze_GeluOp : Braze_ActivationOp<"gelu", "x / 2 * (1 + erf(x / sqrt(2)))">;
def Braze_GeluTanhOp : Braze_ActivationOp<"gelu_tanh",
    "x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))">;
def Braze_SiluOp : Braze_ActivationOp<"silu", "x * sigmoid(x)">;
def Braze_HardSwishOp : Braze_ActivationOp<"hard_swish", "x * clip(x + 3, 0, 6) / 6">;
def Braze_MishOp : Braze_ActivationOp<"mish", "x * tanh(softplus(x))">;
def Braze_SoftplusOp : Braze_ActivationOp<"softplus", "log(1 + exp(x))">;
def Braze_SoftsignOp : Braze_ActivationOp<"softsign", "x / (1 + abs(x))">;

def Braze_PreluOp : Braze_Op<"prelu", [Pure, Braze_Pointwise<"numbers">]> {
  let summary = "x if not negative, else slope * x; the operands broadcast";
  let arguments = (ins Braze_Tensor:$x, Braze_Tensor:$slope);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif
