// The layers of neural networks: activations, normalisations, pools, convolutions and attention.
#include "casters.h"
#include "module.h"

namespace braze::python {
namespace {

using Optional = const std::optional<Expr>&;

/// A single value serves all of `count` axes.
PerAxis for_each_of(int count, PerAxis values) {
  if (values.size() == 1) {
    while (values.size() < count) values.push_back(values[0]);
  }
  return values;
}

Padding for_each_of(int count, Padding padding) {
  padding.begin = for_each_of(count, padding.begin);
  padding.end = for_each_of(count, padding.end);
  return padding;
}

/// A lone integer is for every axis but the batch and the channels.
PerAxis window_of(const Expr& x, nb::handle given) {
  const PerAxis sizes = to_per_axis(given);
  return PyIndex_Check(given.ptr()) != 0 ? for_each_of(x.rank() - 2, sizes) : sizes;
}

void define_activations(nb::module_& module) {
  const auto plain = [&](const char* name, Expr (*activation)(const Operand&), const char* doc) {
    define(module, name, activation, "x"_a, doc);
  };
  plain("relu", relu, "`maximum(x, 0)`.");
  plain("sigmoid", sigmoid, "`1 / (1 + exp(-x))`.");
  plain("silu", silu, "`x * sigmoid(x)`.");
  plain("hard_swish", hard_swish, "`x * clip(x + 3, 0, 6) / 6`.");
  plain("mish", mish, "`x * tanh(softplus(x))`.");
  plain("softplus", softplus, "`log(1 + exp(x))`.");
  plain("softsign", softsign, "`x / (1 + abs(x))`.");
  define(module, "leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01,
         "`x` if it is not negative, else `slope * x`.");
  define(module, "prelu", prelu, "x"_a, "slope"_a,
         "`leaky_relu` with a `slope` that broadcasts against `x`.");
  define(module, "elu", elu, "x"_a, "alpha"_a = 1.0,
         "`x` if it is positive, else `alpha * expm1(x)`.");
  define(module, "selu", selu, "x"_a, "alpha"_a = 1.6732632423543772,
         "gamma"_a = 1.0507009873554805, "`gamma * elu(x, alpha)`.");
  define(module, "celu", celu, "x"_a, "alpha"_a = 1.0,
         "`x` if it is positive, else `alpha * expm1(x / alpha)`.");
  define(module, "hard_sigmoid", hard_sigmoid, "x"_a, "alpha"_a = 0.2, "beta"_a = 0.5,
         "`clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's `alpha` is 1/6.");
  define(module, "gelu", gelu, "x"_a, "approximate"_a = "none",
         "`x / 2 * (1 + erf(x / sqrt(2)))`, or its approximation by `tanh`.");
}

void define_normalizations(nb::module_& module) {
  define(
      module, "softmax",
      [](const Expr& x, const Axes& axes, Optional mask) { return softmax(x, axes, {mask}); },
      "x"_a, "axis"_a.none() = -1, nb::kw_only(), "mask"_a = nb::none(),
      "`exp(x) / sum(exp(x))`, without overflow. Where the bool `mask` is false, an element is "
      "ignored and gives 0.");
  define(module, "log_softmax", log_softmax, "x"_a, "axis"_a.none() = -1,
         "The logarithm of `softmax`, without its underflow.");
  define(
      module, "lp_normalize",
      [](const Expr& x, const Axes& axes, double p) { return lp_normalize(x, axes, {p}); }, "x"_a,
      "axis"_a.none() = -1, nb::kw_only(), "p"_a = 2.0,
      "`x` divided by its Lp norm. A norm of 0 gives zeros.");

  const auto norm = [&](const char* name, auto body, const auto&... extra) {
    define(module, name, body, "x"_a, extra..., nb::kw_only(), "scale"_a = nb::none(),
           "bias"_a = nb::none(), "epsilon"_a = NormOptions().epsilon);
  };
  const auto over_axes = [](auto normalize) {
    return [=](const Expr& x, const Axes& axes, Optional scale, Optional bias, double epsilon) {
      return normalize(x, axes, {scale, bias, epsilon});
    };
  };
  norm("layer_norm", over_axes(layer_norm), "axis"_a.none() = -1,
       "`(x - mean) / sqrt(variance + epsilon) * scale + bias`, with statistics over `axis`.");
  norm("rms_norm", over_axes(rms_norm), "axis"_a.none() = -1,
       "As `layer_norm`, with a mean of 0 and the mean square for the variance.");

  const auto channel_norm = [&](const char* name, auto body, const auto&... extra) {
    define(module, name, body, "x"_a, extra..., nb::kw_only(), "scale"_a = nb::none(),
           "bias"_a = nb::none(), "epsilon"_a = NormOptions().epsilon, "channels_last"_a = false);
  };
  channel_norm(
      "instance_norm",
      [](const Expr& x, Optional scale, Optional bias, double epsilon, bool last) {
        return instance_norm(x, {scale, bias, epsilon, last});
      },
      "Normalises each channel of each sample. `scale` and `bias` are vectors over the channels.");
  channel_norm(
      "group_norm",
      [](const Expr& x, std::int64_t groups, Optional scale, Optional bias, double epsilon,
         bool last) { return group_norm(x, groups, {scale, bias, epsilon, last}); },
      "groups"_a, "As `instance_norm`, for each of `groups` equal runs of channels.");
  channel_norm(
      "batch_norm",
      [](const Expr& x, const Expr& mean, const Expr& variance, Optional scale, Optional bias,
         double epsilon,
         bool last) { return batch_norm(x, mean, variance, {scale, bias, epsilon, last}); },
      "mean"_a, "variance"_a, "As `instance_norm`, with the given statistics of each channel.");
}

PoolOptions pool_options(const Expr& x, nb::handle kernel, const PerAxis& strides,
                         const Padding& padding, const PerAxis& dilations, bool ceil_mode,
                         bool channels_last) {
  const PerAxis sizes = window_of(x, kernel);
  return {.kernel = sizes,
          .strides = for_each_of(sizes.size(), strides),
          .dilations = for_each_of(sizes.size(), dilations),
          .padding = for_each_of(sizes.size(), padding),
          .ceil_mode = ceil_mode,
          .channels_last = channels_last};
}

/// `pool` takes `x`, its options, and the further arguments, whose types are `More`.
template <class... More>
void define_pool(nb::module_& module, const char* name, auto pool, const auto&... extra) {
  define(
      module, name,
      [pool](const Expr& x, nb::handle kernel, const PerAxis& strides, const Padding& padding,
             const PerAxis& dilations, bool ceil_mode, bool channels_last, More... more) {
        return pool(x,
                    pool_options(x, kernel, strides, padding, dilations, ceil_mode, channels_last),
                    more...);
      },
      "x"_a, "kernel"_a, "strides"_a = 1, "padding"_a = 0, nb::kw_only(), "dilations"_a = 1,
      "ceil_mode"_a = false, "channels_last"_a = false, extra...);
}

void define_pools(nb::module_& module) {
  define_pool(module, "max_pool", max_pool,
              "The greatest element of each window. Windows lie along as many of the last axes as "
              "`kernel` has entries. An int is for all but the first two axes.");
  define_pool(
      module, "max_pool_with_indices",
      [](const Expr& x, const PoolOptions& options) {
        const auto [values, indices] = max_pool_with_indices(x, options);
        return std::vector{values, indices};
      },
      "`max_pool`, and the row-major position in `x` of each result.");
  define_pool<bool>(
      module, "avg_pool",
      [](const Expr& x, PoolOptions options, bool count_include_pad) {
        options.count_include_pad = count_include_pad;
        return avg_pool(x, options);
      },
      "count_include_pad"_a = false, "The mean of each window, which are as for `max_pool`.");
  define_pool<double>(
      module, "lp_pool",
      [](const Expr& x, const PoolOptions& options, double p) { return lp_pool(x, p, options); },
      "p"_a = 2.0, "The Lp norm of each window, which are as for `max_pool`.");

  for (const auto& [name, pool] : {std::make_pair("global_max_pool", &global_max_pool),
                                   std::make_pair("global_avg_pool", &global_avg_pool)}) {
    define(
        module, name, [pool](const Expr& x, bool last) { return pool(x, {last}); }, "x"_a,
        nb::kw_only(), "channels_last"_a = false,
        "Reduces every axis but the batch and the channels to length 1.");
  }
  for (const auto& [name, pool] : {std::make_pair("adaptive_max_pool", &adaptive_max_pool),
                                   std::make_pair("adaptive_avg_pool", &adaptive_avg_pool)}) {
    define(
        module, name,
        [pool](const Expr& x, nb::handle size, bool last) {
          return pool(x, window_of(x, size), {last});
        },
        "x"_a, "size"_a, nb::kw_only(), "channels_last"_a = false,
        "Pools one, two or three axes to the given `size`, with PyTorch's windows.");
  }
}

ConvOptions conv_options(const Expr& x, const PerAxis& strides, const Padding& padding,
                         const PerAxis& dilations, std::int64_t groups, bool channels_last) {
  const int axes = x.rank() - 2;
  return {.strides = for_each_of(axes, strides),
          .dilations = for_each_of(axes, dilations),
          .padding = for_each_of(axes, padding),
          .groups = groups,
          .channels_last = channels_last};
}

void define_contractions(nb::module_& module) {
  const auto convolution = [&](const char* name, auto body, const auto&... extra) {
    define(module, name, body, "x"_a, "weights"_a, "strides"_a = 1, "padding"_a = 0, nb::kw_only(),
           "dilations"_a = 1, "groups"_a = 1, "channels_last"_a = false, extra...);
  };
  convolution(
      "conv",
      [](const Expr& x, const Expr& weights, const PerAxis& strides, const Padding& padding,
         const PerAxis& dilations, std::int64_t groups, bool last) {
        return conv(x, weights, conv_options(x, strides, padding, dilations, groups, last));
      },
      "Convolves `[batch, inputs, ...]` with the weights `[outputs, inputs / groups, ...]`, over "
      "one to three axes. The weights are not flipped.");
  convolution(
      "conv_transpose",
      [](const Expr& x, const Expr& weights, const PerAxis& strides, const Padding& padding,
         const PerAxis& dilations, std::int64_t groups, bool last, const PerAxis& output_padding) {
        ConvOptions options = conv_options(x, strides, padding, dilations, groups, last);
        options.output_padding = for_each_of(x.rank() - 2, output_padding);
        return conv_transpose(x, weights, options);
      },
      "output_padding"_a = 0,
      "The adjoint of `conv`, with the weights `[inputs, outputs / groups, ...]`.");
  define(
      module, "attention",
      [](const Expr& q, const Expr& k, const Expr& v, Optional mask, bool causal,
         std::optional<double> scale) { return attention(q, k, v, {mask, causal, scale}); },
      "q"_a, "k"_a, "v"_a, nb::kw_only(), "mask"_a = nb::none(), "causal"_a = false,
      "scale"_a = nb::none(),
      "`softmax(q @ k.mT * scale) @ v`, for `q` of `[..., heads, queries, depth]`, and `k` and `v` "
      "of `[..., groups, keys, depth]`. A bool `mask` says which keys count, and a float one is "
      "added. With `causal`, the last query goes with the last key.");
}

void define_quantization(nb::module_& module) {
  define(
      module, "quantize",
      [](const Expr& x, const Operand& scale, DType dtype, Optional zero_point, std::int64_t axis,
         std::int64_t block) { return quantize(x, scale, dtype, {zero_point, axis, block}); },
      "x"_a, "scale"_a, "dtype"_a, nb::kw_only(), "zero_point"_a = nb::none(), "axis"_a = -1,
      "block_size"_a = 0,
      "`round(x / scale) + zero_point`, saturated to `dtype`. `scale` is one number, a vector "
      "along "
      "`axis`, or has an element for each `block_size` along `axis`.");
  define(
      module, "dequantize",
      [](const Expr& q, const Operand& scale, Optional zero_point, std::int64_t axis,
         std::int64_t block) { return dequantize(q, scale, {zero_point, axis, block}); },
      "q"_a, "scale"_a, nb::kw_only(), "zero_point"_a = nb::none(), "axis"_a = -1,
      "block_size"_a = 0, "`(q - zero_point) * scale`, which are as for `quantize`.");
  define(module, "unpack_int4", unpack_int4, "x"_a,
         "The 4-bit integers in bytes, the low half of each first, so that the last axis doubles.");
}

}  // namespace

void define_layers(nb::module_& module) {
  define_activations(module);
  define_normalizations(module);
  define_pools(module);
  define_contractions(module);
  define_quantization(module);
}

}  // namespace braze::python
