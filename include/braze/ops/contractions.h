// Sums of products: matrix products, convolutions and attention.
//
// The operands have one type, which is also the result's. Half floats are rounded to their type on
// the way in, and summed in `f32`. Integers are exact, and wrap.
#pragma once

#include <braze/ops/pooling.h>

#include <optional>
#include <string_view>
#include <vector>

namespace braze {

/// By NumPy's rules: the last two axes are matrices, the others broadcast, and a vector is a row on
/// the left or a column on the right.
BRAZE_API Expr matmul(const Operand& a, const Operand& b);

/// As NumPy's, as in `einsum("bhqd,bhkd->bhqk", {q, k})`. Operands are joined from left to right.
BRAZE_API Expr einsum(std::string_view equation, const std::vector<Expr>& operands,
                      std::source_location where = std::source_location::current());

/// Each list has a value for each spatial axis, or is empty.
struct ConvOptions {
  PerAxis strides = {};
  PerAxis dilations = {};
  /// `conv` pads its input with zeros. `conv_transpose` crops its result instead, and with a `same`
  /// mode that result is `strides` times as long as the input.
  Padding padding = {};
  std::int64_t groups = 1;
  /// Whether the channels of the input and the result are their last axis, and not their second.
  bool channels_last = false;
  /// For `conv_transpose` alone: how much to add to the end of each axis of the result.
  PerAxis output_padding = {};
};

/// `x` is `[batch, inputs, ...]` with one to three spatial axes, and `weights` are
/// `[outputs, inputs / groups, ...]`. The weights are not flipped.
BRAZE_API Expr conv(const Operand& x, const Operand& weights, const ConvOptions& options = {});

/// The adjoint of `conv`. `weights` are `[inputs, outputs / groups, ...]`.
BRAZE_API Expr conv_transpose(const Operand& x, const Operand& weights,
                              const ConvOptions& options = {});

/// The options of `attention`.
struct AttentionOptions {
  /// It broadcasts to `[..., heads, queries, keys]`. A `bool` says which keys count, and a float is
  /// added to the scores.
  std::optional<Expr> mask = {};
  /// Whether each query ignores the keys after its own. The last query goes with the last key, so
  /// the keys may start with those of a KV cache.
  bool causal = false;
  /// By default, one over the square root of the depth.
  std::optional<double> scale = {};
};

/// `softmax(q k^T * scale) v`, for `q` of `[..., heads, queries, depth]`, and `k` and `v` of
/// `[..., groups, keys, depth]`. Neighbouring heads share a group. A query whose keys are all
/// masked gives zeros.
BRAZE_API Expr attention(const Operand& q, const Operand& k, const Operand& v,
                         const AttentionOptions& options = {});

}  // namespace braze
