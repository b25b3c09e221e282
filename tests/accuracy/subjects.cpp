#include "tests/accuracy/subjects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace braze::accuracy {
namespace {

constexpr Subject function(std::string_view name, Expr (*build)(const Expr&), Real (*exact)(Real),
                           float (*estimate)(float) = nullptr) {
  return {.name = name, .unary = build, .exact_unary = exact, .estimate = estimate};
}

constexpr Subject activation(std::string_view name, Expr (*build)(const Expr&), Real (*exact)(Real),
                             bool absolute = false) {
  return {.name = name, .unary = build, .exact_unary = exact, .ulps = 8, .absolute = absolute};
}

Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }
Real smooth_ramp(Real x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

/// With the limit, 0, at -infinity.
Real gated(Real x, Real gate) { return gate == 0 ? 0 : x * gate; }

Real continuous_elu(Real x, Real alpha) { return x > 0 ? x : alpha * std::expm1(x / alpha); }

using X = const Expr&;

constexpr std::array table{
    function(
        "exp", [](X x) { return exp(x); }, ::expl),
    function(
        "expm1", [](X x) { return expm1(x); }, ::expm1l),
    function(
        "log", [](X x) { return log(x); }, ::logl),
    function(
        "log1p", [](X x) { return log1p(x); }, ::log1pl),
    function(
        "tanh", [](X x) { return tanh(x); }, ::tanhl),
    function(
        "erf", [](X x) { return erf(x); }, ::erfl),
    function(
        "sin", [](X x) { return sin(x); }, ::sinl, ::sinf),
    function(
        "cos", [](X x) { return cos(x); }, ::cosl, ::cosf),
    function(
        "tan", [](X x) { return tan(x); }, ::tanl, ::tanf),
    function(
        "asin", [](X x) { return asin(x); }, ::asinl),
    function(
        "acos", [](X x) { return acos(x); }, ::acosl),
    function(
        "atan", [](X x) { return atan(x); }, ::atanl),
    function(
        "sinh", [](X x) { return sinh(x); }, ::sinhl),
    function(
        "cosh", [](X x) { return cosh(x); }, ::coshl),
    function(
        "asinh", [](X x) { return asinh(x); }, ::asinhl),
    function(
        "acosh", [](X x) { return acosh(x); }, ::acoshl),
    function(
        "atanh", [](X x) { return atanh(x); }, ::atanhl),
    function(
        "exp2", [](X x) { return exp2(x); }, ::exp2l),
    function(
        "log2", [](X x) { return log2(x); }, ::log2l),
    function(
        "log10", [](X x) { return log10(x); }, ::log10l),
    Subject{
        .name = "atan2", .binary = [](X x, X y) { return atan2(x, y); }, .exact_binary = ::atan2l},
    Subject{
        .name = "hypot", .binary = [](X x, X y) { return hypot(x, y); }, .exact_binary = ::hypotl},
    function(
        "rsqrt", [](X x) { return rsqrt(x); }, [](Real x) { return 1 / std::sqrt(x); }),
    Subject{.name = "pow", .binary = [](X x, X y) { return pow(x, y); }, .exact_binary = ::powl},
    function(
        "pow(x, 2)", [](X x) { return pow(x, 2); }, [](Real x) { return x * x; }),
    function(
        "pow(x, 3)", [](X x) { return pow(x, 3); }, [](Real x) { return x * x * x; }),
    function(
        "pow(x, 4)", [](X x) { return pow(x, 4); }, [](Real x) { return x * x * x * x; }),
    function(
        "pow(x, -1)", [](X x) { return pow(x, -1); }, [](Real x) { return 1 / x; }),
    function(
        "pow(x, 0.5)", [](X x) { return pow(x, 0.5); }, [](Real x) { return ::powl(x, 0.5); }),
    function(
        "pow(x, -0.5)", [](X x) { return pow(x, -0.5); }, [](Real x) { return ::powl(x, -0.5); }),
    function(
        "pow(x, 0.25)", [](X x) { return pow(x, 0.25); }, [](Real x) { return ::powl(x, 0.25); }),
    function(
        "pow(x, 0.75)", [](X x) { return pow(x, 0.75); }, [](Real x) { return ::powl(x, 0.75); }),
    function(
        "pow(x, 1.5)", [](X x) { return pow(x, 1.5); }, [](Real x) { return ::powl(x, 1.5); }),
    activation(
        "relu", [](X x) { return relu(x); }, [](Real x) { return x < 0 ? 0 : x; }),
    activation(
        "leaky_relu", [](X x) { return leaky_relu(x); },
        [](Real x) { return x < 0 ? x * 0.01 : x; }),
    activation(
        "elu", [](X x) { return elu(x); }, [](Real x) { return continuous_elu(x, 1); }),
    activation(
        "selu", [](X x) { return selu(x); },
        [](Real x) {
          return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x));
        }),
    activation(
        "celu(x, 100)", [](X x) { return celu(x, 100); },
        [](Real x) { return continuous_elu(x, 100); }),
    activation(
        "celu(x, -1.3)", [](X x) { return celu(x, -1.3); },
        [](Real x) { return continuous_elu(x, -1.3); }),
    activation(
        "sigmoid", [](X x) { return sigmoid(x); }, logistic),
    activation(
        "hard_sigmoid", [](X x) { return hard_sigmoid(x); },
        [](Real x) { return std::clamp<Real>(std::fma(x, 0.2, 0.5), 0, 1); }),
    activation(
        "gelu", [](X x) { return gelu(x); },
        [](Real x) { return gated(x, std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2); },
        /*absolute=*/true),
    activation(
        "gelu_tanh", [](X x) { return gelu(x, Gelu::tanh); },
        [](Real x) {
          const Real slope = std::sqrt(8 / std::numbers::pi_v<Real>);
          return gated(x, logistic(slope * (x + (0.044715L * x * x * x))));
        },
        /*absolute=*/true),
    activation(
        "silu", [](X x) { return silu(x); }, [](Real x) { return gated(x, logistic(x)); }),
    activation(
        "hard_swish", [](X x) { return hard_swish(x); },
        [](Real x) { return gated(x, std::clamp<Real>(x + 3, 0, 6) / 6); }),
    activation(
        "mish", [](X x) { return mish(x); },
        [](Real x) { return gated(x, std::tanh(smooth_ramp(x))); }),
    activation(
        "softplus", [](X x) { return softplus(x); }, smooth_ramp),
    activation(
        "softsign", [](X x) { return softsign(x); },
        [](Real x) { return std::isinf(x) ? std::copysign(1, x) : x / (1 + std::abs(x)); }),
};

}  // namespace

std::span<const Subject> subjects() { return table; }

}  // namespace braze::accuracy
