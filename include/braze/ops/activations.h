// Activation functions. They take floats, except as noted, are within 8 ULP, and do not overflow on
// large inputs. NaN gives NaN. `tanh` is among the elementwise functions.
#pragma once

#include <braze/graph.h>

#include <cstdint>
#include <initializer_list>

namespace braze {

namespace detail {
BRAZE_API Expr activation(const char* name, const Operand& x,
                          std::initializer_list<double> parameters = {});
}

/// `maximum(x, 0)`. Takes integers too.
inline Expr relu(const Operand& x) { return detail::activation("relu", x); }

/// `x` if it is not negative, else `slope * x`.
inline Expr leaky_relu(const Operand& x, double slope = 0.01) {
  return detail::activation("leaky_relu", x, {slope});
}

/// `leaky_relu` with a `slope` that broadcasts against `x`. Takes integers too.
BRAZE_API Expr prelu(const Operand& x, const Operand& slope);

/// `x` if it is positive, else `alpha * expm1(x)`.
inline Expr elu(const Operand& x, double alpha = 1) {
  return detail::activation("elu", x, {alpha});
}

/// `gamma * elu(x, alpha)`.
inline Expr selu(const Operand& x, double alpha = 1.6732632423543772,
                 double gamma = 1.0507009873554805) {
  return detail::activation("selu", x, {alpha, gamma});
}

/// `x` if it is positive, else `alpha * expm1(x / alpha)`. `alpha` must be finite, and neither 0
/// nor subnormal.
inline Expr celu(const Operand& x, double alpha = 1) {
  return detail::activation("celu", x, {alpha});
}

/// `1 / (1 + exp(-x))`.
inline Expr sigmoid(const Operand& x) { return detail::activation("sigmoid", x); }

/// `clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's `alpha` is 1/6.
inline Expr hard_sigmoid(const Operand& x, double alpha = 0.2, double beta = 0.5) {
  return detail::activation("hard_sigmoid", x, {alpha, beta});
}

/// Which formula `gelu` follows.
enum class Gelu : std::uint8_t {
  /// `x / 2 * (1 + erf(x / sqrt(2)))`.
  exact,
  /// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`.
  tanh,
};

/// Within 8 ULP of its formula, or within one epsilon absolutely.
inline Expr gelu(const Operand& x, Gelu formula = Gelu::exact) {
  return detail::activation(formula == Gelu::tanh ? "gelu_tanh" : "gelu", x);
}

/// `x * sigmoid(x)`.
inline Expr silu(const Operand& x) { return detail::activation("silu", x); }

/// `x * clip(x + 3, 0, 6) / 6`.
inline Expr hard_swish(const Operand& x) { return detail::activation("hard_swish", x); }

/// `x * tanh(softplus(x))`.
inline Expr mish(const Operand& x) { return detail::activation("mish", x); }

/// `log(1 + exp(x))`.
inline Expr softplus(const Operand& x) { return detail::activation("softplus", x); }

/// `x / (1 + abs(x))`.
inline Expr softsign(const Operand& x) { return detail::activation("softsign", x); }

}  // namespace braze
