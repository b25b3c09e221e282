// Softmax and the normalisations. They take floats, and keep the shape and type of `x`.
#pragma once

#include <braze/graph.h>
#include <braze/ops/axes.h>

#include <cstdint>
#include <optional>

namespace braze {

/// The options of `softmax`.
struct SoftmaxOptions {
  /// A `bool` that broadcasts to the shape of `x`. Where it is false an element is ignored, even
  /// NaN, and the result is 0.
  std::optional<Expr> mask = {};
};

/// `exp(x) / sum(exp(x))` over `axes` together, without overflow. A row of minus infinity gives
/// NaN.
BRAZE_API Expr softmax(const Operand& x, const Axes& axes = -1, const SoftmaxOptions& options = {});

/// The logarithm of `softmax`, without its underflow.
BRAZE_API Expr log_softmax(const Operand& x, const Axes& axes = -1);

/// The options of `lp_normalize`.
struct LpNormalizeOptions {
  /// Finite and positive.
  double p = 2;
};

/// `x` divided by its Lp norm over `axes`. A norm of 0 gives zeros. As in `l2_norm`, the powers
/// are not scaled, and may overflow or vanish.
BRAZE_API Expr lp_normalize(const Operand& x, const Axes& axes = -1,
                            const LpNormalizeOptions& options = {});

/// The result of a normalisation is `(x - mean) / sqrt(variance + epsilon) * scale + bias`.
struct NormOptions {
  /// For `layer_norm` and `rms_norm` these broadcast to the shape of `x`. For the others they are
  /// vectors, with an element for each channel.
  std::optional<Expr> scale = {};
  std::optional<Expr> bias = {};
  double epsilon = 1e-5;
  /// For instance, group and batch normalisation: `x` is `[N, ..., C]`, not `[N, C, ...]`.
  bool channels_last = false;
};

/// Takes the mean and variance over `axes`.
BRAZE_API Expr layer_norm(const Operand& x, const Axes& axes = -1, const NormOptions& options = {});

/// As `layer_norm`, with a mean of 0 and the mean square for the variance.
BRAZE_API Expr rms_norm(const Operand& x, const Axes& axes = -1, const NormOptions& options = {});

/// Takes the mean and variance of each channel of each sample.
BRAZE_API Expr instance_norm(const Operand& x, const NormOptions& options = {});

/// Takes them over each of `groups` equal runs of channels, in each sample.
BRAZE_API Expr group_norm(const Operand& x, std::int64_t groups, const NormOptions& options = {});

/// Uses the given statistics, which are vectors with an element for each channel, as in inference.
BRAZE_API Expr batch_norm(const Operand& x, const Operand& mean, const Operand& variance,
                          const NormOptions& options = {});

}  // namespace braze
