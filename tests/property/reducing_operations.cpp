// Random pools, reductions and normalisations.
#include <algorithm>

#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Result = std::optional<Named>;
using Types = bool (*)(DType);

PoolOptions random_windows(Random& random, int rank) {
  PoolOptions options{.ceil_mode = random.one_in(4),
                      .channels_last = random.one_in(3) && rank > 1,
                      .count_include_pad = random.one_in(2)};
  const int axes = std::min(random.pick({1, 2, 2, 2, 3}), rank - (options.channels_last ? 1 : 0));
  const auto automatic = static_cast<AutoPad>(random.one_in(3) ? random.below(4) : 0);
  options.padding = automatic;
  for (int axis = 0; axis < axes; ++axis) {
    const int size = random.pick({1, 2, 2, 3, 3, 3, 4, 5, 7, 13, 40});
    options.kernel.push_back(size);
    options.strides.push_back(random.pick({1, 1, 1, 2, 2, 3, size}));
    options.dilations.push_back(random.pick({1, 1, 1, 1, 2, 3}));
    if (automatic != AutoPad::notset) continue;
    options.padding.begin.push_back(random.pick({0, size / 2, size / 2, size - 1}));
    options.padding.end.push_back(random.pick({0, size / 2, size / 2, size - 1}));
  }
  return options;
}

// `f(x, options)` is the pool.
template <typename F>
Operation pool(std::string_view name, Types types, int weight, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    for (int attempt = 0; attempt < 8 && x.rank() > 0; ++attempt) {
      const PoolOptions options = random_windows(builder.random(), x.rank());
      const std::int64_t work = x.shape().elements() * Shape(options.kernel).elements() /
                                Shape(options.strides).elements();
      if (!Builder::affordable(work / 8) || !reference::can_pool(x.shape(), options)) continue;
      return builder.apply(
          fmt::format("kernel {}, strides {}, dilations {}, padding {} {} {}{}{}{}",
                      to_string(options.kernel), to_string(options.strides),
                      to_string(options.dilations), to_string(options.padding.automatic),
                      to_string(options.padding.begin), to_string(options.padding.end),
                      options.ceil_mode ? ", ceil_mode" : "",
                      options.channels_last ? ", channels_last" : "",
                      options.count_include_pad ? ", count_include_pad" : ""),
          [&](const auto& y) { return f(y, options); }, x);
    }
    return {};
  };
  return {name, Family::window, types, make, weight};
}

// `f(x, size, options)` is the pool.
template <typename F>
Operation sized_pool(std::string_view name, Types types, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    if (x.rank() < 3 || x.shape().elements() == 0) return {};
    Random& random = builder.random();
    const ChannelOptions options{.channels_last = random.one_in(3)};
    PerAxis size;
    for (int axes = std::min(random.pick({1, 2, 2, 3}), x.rank() - 2); axes > 0; --axes) {
      size.push_back(random.pick({1, 2, 3, 7, 18}));
    }
    if (!Builder::affordable(x.shape().elements() / 8 * Shape(size).elements())) {
      size = 3;
    }
    return builder.apply(
        fmt::format("{}{}", to_string(size), options.channels_last ? ", channels_last" : ""),
        [&](const auto& y) { return f(y, size, options); }, x);
  };
  return {name, Family::window, types, make};
}

// The parameters that a reduction may take.
struct Choice {
  PerAxis axes;
  bool keep_dims;
  // For `last`, `correction` or a choice of `p`.
  bool variant;
};

std::string to_string(const Choice& choice) {
  return fmt::format("{}{}{}", braze::to_string(choice.axes), choice.keep_dims ? ", keep_dims" : "",
                     choice.variant ? ", variant" : "");
}

Choice choose(Builder& builder, const Named& x) {
  return {.axes = random_axes(builder.random(), x),
          .keep_dims = !builder.random().one_in(3),
          .variant = builder.random().one_in(2)};
}

// `f(x, choice)` is the reduction.
template <typename F>
Operation reduction(std::string_view name, Types types, F f, int weight = 1) {
  const auto make = [name, f](Builder& builder, const Named& x) -> Result {
    if (name.starts_with("arg") && x.shape().elements() == 0) return {};
    const Choice choice = choose(builder, x);
    return builder.apply(to_string(choice), [&](const auto& y) { return f(y, choice); }, x);
  };
  return {name, Family::reduction, types, make, weight};
}

// `f(x, choice, mask)` is the reduction.
template <typename F>
Operation masked(std::string_view name, Types types, F f) {
  const auto make = [f](Builder& builder, const Named& x) {
    const Choice choice = choose(builder, x);
    if (builder.random().one_in(2)) {
      return builder.apply(
          to_string(choice), [&](const auto& y) { return f(y, choice, std::nullopt); }, x);
    }
    builder.reached("mask");
    const Named mask = builder.broadcastable(DType::boolean, x.shape());
    return builder.apply(
        to_string(choice), [&](const auto& y, const auto& keep) { return f(y, choice, keep); }, x,
        mask);
  };
  return {name, Family::reduction, types, make, 2};
}

// `f(x, axes, scale, bias)` is the normalisation.
template <typename F>
Operation row_norm(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) {
    const PerAxis axes = random_axes(builder.random(), x);
    const Named scale = builder.broadcastable(x.dtype(), x.shape());
    const Named bias = builder.broadcastable(x.dtype(), x.shape());
    return builder.apply(
        braze::to_string(axes),
        [&](const auto& y, const auto& a, const auto& b) { return f(y, axes, a, b); }, x, scale,
        bias);
  };
  return {name, Family::reduction, is_float, make, 2};
}

// `f(x, groups, channels_last, scale, bias)` is the normalisation.
template <typename F>
Operation channel_norm(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    if (x.rank() < 3) return {};
    const bool last = builder.random().one_in(3);
    const std::int64_t channels = x.shape()[last ? -1 : 1];
    std::int64_t groups = builder.random().between(1, 4);
    while (channels % groups != 0) --groups;
    const Named scale = builder.tensor(x.dtype(), {channels});
    const Named bias = builder.tensor(x.dtype(), {channels});
    return builder.apply(
        fmt::format("groups {}{}", groups, last ? ", channels_last" : ""),
        [&](const auto& y, const auto& a, const auto& b) { return f(y, groups, last, a, b); }, x,
        scale, bias);
  };
  return {name, Family::reduction, is_float, make, 2};
}

}  // namespace

std::vector<Operation> reducing_operations() {
  using Pool = const PoolOptions&;
  using Size = const PerAxis&;
  return {
      pool("max_pool", any_type, 7, [](const auto& x, Pool o) { return max_pool(x, o); }),
      pool("avg_pool", is_number, 5, [](const auto& x, Pool o) { return avg_pool(x, o); }),
      pool("lp_pool", is_float, 1,
           [](const auto& x, Pool o) {
             return lp_pool(x, static_cast<double>(1 + (o.kernel[0] % 3)), o);
           }),
      pool("max_pool_with_indices", any_type, 2,
           [](const auto& x, Pool o) {
             const auto [values, indices] = max_pool_with_indices(x, o);
             return o.count_include_pad ? indices : indices + cast(values, DType::i64);
           }),
      sized_pool("global_max_pool", any_type,
                 [](const auto& x, Size, const auto& o) { return global_max_pool(x, o); }),
      sized_pool("global_avg_pool", is_number,
                 [](const auto& x, Size, const auto& o) { return global_avg_pool(x, o); }),
      sized_pool(
          "adaptive_max_pool", any_type,
          [](const auto& x, Size size, const auto& o) { return adaptive_max_pool(x, size, o); }),
      sized_pool(
          "adaptive_avg_pool", is_number,
          [](const auto& x, Size size, const auto& o) { return adaptive_avg_pool(x, size, o); }),
      reduction(
          "sum", is_number, [](const auto& x, Choice c) { return sum(x, c.axes, {c.keep_dims}); },
          4),
      reduction("product", is_number,
                [](const auto& x, Choice c) { return product(x, c.axes, {c.keep_dims}); }),
      reduction(
          "reduce_max", any_type,
          [](const auto& x, Choice c) { return reduce_max(x, c.axes, {c.keep_dims}); }, 2),
      reduction("reduce_min", any_type,
                [](const auto& x, Choice c) { return reduce_min(x, c.axes, {c.keep_dims}); }),
      reduction("any", is_boolean,
                [](const auto& x, Choice c) { return any(x, c.axes, {c.keep_dims}); }),
      reduction("all", is_boolean,
                [](const auto& x, Choice c) { return all(x, c.axes, {c.keep_dims}); }),
      reduction("l1_norm", is_number,
                [](const auto& x, Choice c) { return l1_norm(x, c.axes, {c.keep_dims}); }),
      reduction("l2_norm", is_float,
                [](const auto& x, Choice c) { return l2_norm(x, c.axes, {c.keep_dims}); }),
      reduction("logsumexp", is_float,
                [](const auto& x, Choice c) { return logsumexp(x, c.axes, {c.keep_dims}); }),
      reduction(
          "argmax", any_type,
          [](const auto& x, Choice c) { return argmax(x, c.axes, {c.keep_dims, c.variant}); }),
      reduction(
          "argmin", any_type,
          [](const auto& x, Choice c) { return argmin(x, c.axes, {c.keep_dims, c.variant}); }),
      reduction("log_softmax", is_float,
                [](const auto& x, Choice c) { return log_softmax(x, c.axes); }),
      reduction("lp_normalize", is_float,
                [](const auto& x, Choice c) {
                  return lp_normalize(x, c.axes, {.p = c.variant ? 1.0 : 2.0});
                }),
      masked("mean", is_number,
             [](const auto& x, Choice c, const auto& mask) {
               return mean(x, c.axes, {c.keep_dims, mask});
             }),
      masked("variance", is_float,
             [](const auto& x, Choice c, const auto& mask) {
               return variance(x, c.axes, {c.keep_dims, mask, c.variant ? 1.0 : 0.0});
             }),
      masked("softmax", is_float,
             [](const auto& x, Choice c, const auto& mask) { return softmax(x, c.axes, {mask}); }),
      row_norm("layer_norm", [](const auto& x, Size axes, const auto& a,
                                const auto& b) { return layer_norm(x, axes, {a, b}); }),
      row_norm("rms_norm", [](const auto& x, Size axes, const auto& a,
                              const auto&) { return rms_norm(x, axes, {a}); }),
      channel_norm("instance_norm",
                   [](const auto& x, const auto&, bool last, const auto& a, const auto& b) {
                     return instance_norm(x, {.scale = a, .bias = b, .channels_last = last});
                   }),
      channel_norm("group_norm",
                   [](const auto& x, const auto& groups, bool last, const auto& a, const auto& b) {
                     return group_norm(x, groups, {.scale = a, .bias = b, .channels_last = last});
                   }),
      channel_norm("batch_norm",
                   [](const auto& x, const auto&, bool last, const auto& a, const auto& b) {
                     return batch_norm(x, b, abs(a),
                                       {.scale = a, .bias = b, .channels_last = last});
                   }),
  };
}

}  // namespace braze::test
