// Pooling. NaN in a window gives NaN, and a pool's own padding is never data.
#pragma once

#include <braze/graph.h>

#include <concepts>
#include <cstdint>
#include <string_view>

namespace braze {

/// Padding that follows from the input's size, as in ONNX.
enum class AutoPad : std::uint8_t {
  /// The amounts are explicit.
  notset,
  /// No padding.
  valid,
  /// Enough for `ceil(n / stride)` outputs, with an odd element going last.
  same_upper,
  /// The same, with an odd element going first.
  same_lower,
};

/// Reads `NOTSET`, `VALID`, `SAME_UPPER` or `SAME_LOWER`. Any other word is an error.
BRAZE_API AutoPad parse_auto_pad(std::string_view word);
/// The word that `parse_auto_pad` reads.
BRAZE_API std::string_view to_string(AutoPad mode);

/// A pool's padding: `AutoPad::same_upper`; `{1, 1}`, for both ends of each pooled axis; or
/// `{{0, 0}, {1, 1}}`, for their beginnings and then their ends. Empty lists mean zeros.
struct Padding {
  /// Each converts implicitly.
  Padding(AutoPad mode = AutoPad::notset) : automatic(mode) {}
  Padding(std::integral auto first, std::integral auto... rest)
      : Padding(PerAxis{detail::Integer(first), detail::Integer(rest)...}) {}
  Padding(const PerAxis& both_ends) : begin(both_ends), end(both_ends) {}
  Padding(const PerAxis& before, const PerAxis& after) : begin(before), end(after) {}

  /// With anything but `notset`, leave the amounts empty.
  AutoPad automatic = AutoPad::notset;
  PerAxis begin;
  PerAxis end;
};

/// A pool's windows. They lie along as many axes as `kernel` has entries: the last axes or, with
/// `channels_last`, those before the last. Every window must hold an element of the input.
struct PoolOptions {
  /// One, two or three positive sizes.
  PerAxis kernel = {};
  /// Empty means ones.
  PerAxis strides = {};
  /// Empty means ones.
  PerAxis dilations = {};
  Padding padding = {};
  /// Keeps a last window that overhangs the padding, unless it starts past the input. The `same`
  /// modes of padding fix the output's size by themselves.
  bool ceil_mode = false;
  bool channels_last = false;
  /// For `avg_pool`: counts the padding, though not ceil mode's overhang, in the divisor.
  bool count_include_pad = false;
};

/// The greatest element of each window, for every type.
BRAZE_API Expr max_pool(const Operand& x, const PoolOptions& options);

/// The results of `max_pool_with_indices`, which have the same shape.
struct PoolResult {
  Expr values;
  /// `i64` row-major positions in the whole input: of a window's first NaN, or else of the first of
  /// its greatest elements.
  Expr indices;
};

/// `max_pool`, and where each result came from.
BRAZE_API PoolResult max_pool_with_indices(const Operand& x, const PoolOptions& options);

/// The mean of each window. Integers are treated as by `mean`.
BRAZE_API Expr avg_pool(const Operand& x, const PoolOptions& options);

/// `pow(sum(pow(abs(x), p)), 1 / p)` over each window, for floats and a finite, positive `p`.
BRAZE_API Expr lp_pool(const Operand& x, double p, const PoolOptions& options);

/// Where the channels are, for the pools that have no kernel.
struct ChannelOptions {
  bool channels_last = false;
};

/// Reduces every axis but the batch, which is first, and the channels, to length 1.
BRAZE_API Expr global_max_pool(const Operand& x, const ChannelOptions& options = {});
BRAZE_API Expr global_avg_pool(const Operand& x, const ChannelOptions& options = {});

/// Pools one, two or three axes, chosen as for `PoolOptions`, to the given `size`. Output `i` of
/// `m` covers the inputs from `floor(i * n / m)` up to `ceil((i + 1) * n / m)`, as in PyTorch.
BRAZE_API Expr adaptive_max_pool(const Operand& x, const PerAxis& size,
                                 const ChannelOptions& options = {});
BRAZE_API Expr adaptive_avg_pool(const Operand& x, const PerAxis& size,
                                 const ChannelOptions& options = {});

}  // namespace braze
