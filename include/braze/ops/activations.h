// Activation functions. They take floats, except as noted, are within 8 ULP, and do not overflow on
// large inputs. NaN gives NaN. `tanh` is among the elementwise functions.
#pragma once

#include <braze/graph.h>

#include <cstdint>

namespace braze {

/// `maximum(x, 0)`. Takes integers too.
BRAZE_API Expr relu(const Operand& x);

/// `x` if it is not negative, else `slope * x`.
BRAZE_API Expr leaky_relu(const Operand& x, double slope = 0.01);

/// `leaky_relu` with a `slope` that broadcasts against `x`. Takes integers too.
BRAZE_API Expr prelu(const Operand& x, const Operand& slope);

/// `x` if it is positive, else `alpha * expm1(x)`.
BRAZE_API Expr elu(const Operand& x, double alpha = 1);

/// `gamma * elu(x, alpha)`.
BRAZE_API Expr selu(const Operand& x, double alpha = 1.6732632423543772,
                    double gamma = 1.0507009873554805);

/// `x` if it is positive, else `alpha * expm1(x / alpha)`. `alpha` must not be 0.
BRAZE_API Expr celu(const Operand& x, double alpha = 1);

/// `1 / (1 + exp(-x))`.
BRAZE_API Expr sigmoid(const Operand& x);

/// `clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's `alpha` is 1/6.
BRAZE_API Expr hard_sigmoid(const Operand& x, double alpha = 0.2, double beta = 0.5);

/// Which formula `gelu` follows.
enum class Gelu : std::uint8_t {
  /// `x / 2 * (1 + erf(x / sqrt(2)))`.
  exact,
  /// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`.
  tanh,
};

/// Within 8 ULP of its formula, or within one epsilon absolutely.
BRAZE_API Expr gelu(const Operand& x, Gelu formula = Gelu::exact);

/// `x * sigmoid(x)`.
BRAZE_API Expr silu(const Operand& x);

/// `x * clip(x + 3, 0, 6) / 6`.
BRAZE_API Expr hard_swish(const Operand& x);

/// `x * tanh(softplus(x))`.
BRAZE_API Expr mish(const Operand& x);

/// `log(1 + exp(x))`.
BRAZE_API Expr softplus(const Operand& x);

/// `x / (1 + abs(x))`.
BRAZE_API Expr softsign(const Operand& x);

}  // namespace braze
