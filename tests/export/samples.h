#pragma once

#include <braze/braze.h>
#include <fmt/format.h>

#include <random>

#include "tests/runtime/checks.h"
#include "tests/support/exported.h"

namespace braze::test {

/// The same for the same shape and seed.
inline Tensor noise(const Shape& shape, unsigned seed = 1) {
  std::minstd_rand engine(seed + shape.elements());
  std::uniform_real_distribution<float> uniform(-1, 1);
  Tensor tensor(DType::f32, shape);
  for (float& value : tensor.values<float>()) value = uniform(engine);
  return tensor;
}

/// From `[rows, 64]` to `[rows, 48]`, with weights that are too large to be built in.
inline Function classifier(unsigned seed = 1) {
  return jit(
      [seed](const Expr& x) {
        Graph graph = x.graph();
        const Expr hidden = gelu(matmul(x, graph.constant(noise({64, 256}, seed))));
        return softmax(matmul(layer_norm(hidden, -1), graph.constant(noise({256, 48}, seed))));
      },
      {.dynamic_axes = {{0, 0, "rows"}}});
}

}  // namespace braze::test
