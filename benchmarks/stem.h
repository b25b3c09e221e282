// The first layer of a ResNet, less its convolution, and three variants of it.
#pragma once

#include <braze/ops.h>

namespace braze::bench {

enum class Stem : std::uint8_t { plain, channels_last, average, reflected };

inline Expr stem(Stem variant, const Expr& x, const Expr& scale, const Expr& shift) {
  const Expr active = relu(x * scale + shift);
  PoolOptions options{.kernel = {3, 3}, .strides = {2, 2}};
  if (variant == Stem::reflected) {
    return max_pool(pad(active, {0, 0, 1, 1}, {0, 0, 1, 1}, {.mode = PadMode::reflect}), options);
  }
  options.padding = AutoPad::same_upper;
  options.channels_last = variant == Stem::channels_last;
  return variant == Stem::average ? avg_pool(active, options) : max_pool(active, options);
}

}  // namespace braze::bench
