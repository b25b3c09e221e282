// What lies between the matrix products of a transformer block. Each piece is one kernel.
#include <braze/braze.h>

#include "check.h"

using namespace braze;

namespace {

constexpr int tokens = 24;
constexpr int heads = 4;
constexpr int head_size = 32;
constexpr int width = heads * head_size;

// Stands in for the result of a matrix product.
Tensor activations(const Shape& shape, float frequency) {
  Tensor tensor(DType::f32, shape);
  float phase = 0;
  for (float& value : tensor.values<float>()) value = 3 * std::sin(phase += frequency);
  return tensor;
}

double at(const Tensor& tensor, const PerAxis& position) {
  return tensor.at(position).as<double>();
}

// Adds to the residual stream in place, and normalises it for the next product.
void add_and_normalize() {
  const Function step = jit([](const Expr& stream, const Expr& update) {
    const Expr sum = stream + update;
    return std::vector{sum, layer_norm(sum)};
  });
  Tensor stream = activations({tokens, width}, 0.3F);
  const Tensor update = activations({tokens, width}, 0.7F);
  const double expected = at(stream, {5, 9}) + at(update, {5, 9});
  Tensor normalized(DType::f32, {tokens, width});
  step.run({stream, update}, {stream, normalized});

  double total = 0;
  double squares = 0;
  for (int i = 0; i < width; ++i) {
    total += at(normalized, {5, i});
    squares += std::pow(at(normalized, {5, i}), 2);
  }
  check(at(stream, {5, 9}), expected, 1e-6);
  check(total / width, 0, 1e-5);
  check(squares / width, 1, 1e-4);
  check(step.kernel_count({stream, update}), 1);
}

// Splits the heads and turns each pair of features by an angle. The position is a run-time
// argument, so each new token reuses the kernel.
void rotate_heads() {
  const Function rotary = jit([](const Expr& x, const Expr& first_position) {
    Graph graph = x.graph();
    const Expr position = graph.iota({tokens, 1}, 0, DType::f32) + first_position;
    const Expr pair = graph.iota({head_size / 2}, 0, DType::f32);
    const Expr angle = position * pow(10'000, pair * (-2.0 / head_size));
    const Expr by_head = permute(reshape(x, {tokens, heads, head_size}), {1, 0, 2});
    const std::vector<Expr> half = split(by_head, -1, {head_size / 2, head_size / 2});
    return concat(
        {half[0] * cos(angle) - half[1] * sin(angle), half[1] * cos(angle) + half[0] * sin(angle)},
        -1);
  });
  const Tensor queries = activations({tokens, width}, 0.9F);
  for (const int first : {0, 100}) {
    const Tensor turned = rotary(queries, first);
    const double angle = (first + 3) * std::pow(10'000, -2.0 / head_size);
    check(at(turned, {0, 3, 1}),
          at(queries, {3, 1}) * std::cos(angle) - at(queries, {3, 17}) * std::sin(angle), 1e-3);
  }
  check(rotary.cache_stats().misses, 1);
  check(rotary.kernel_count({queries, 0}), 1);
}

// Each token attends to itself and to those before it.
void causal_softmax() {
  const Function attend = jit([](const Expr& scores) {
    const Expr visible = tril(scores.graph().constant(true, DType::boolean, {tokens, tokens}));
    return softmax(scores / std::sqrt(head_size), -1, {.mask = visible});
  });
  const Tensor scores = activations({heads, tokens, tokens}, 1.1F);
  const Tensor weights = attend(scores);
  std::cout << "The third token attends with " << weights.view().select(0, 0).select(0, 2) << '\n';
  const double lead = (at(scores, {2, 1, 1}) - at(scores, {2, 1, 0})) / std::sqrt(head_size);
  check(at(weights, {2, 1, 0}), 1 / (1 + std::exp(lead)), 1e-6);
  check(at(weights, {2, 1, 2}), 0);
  check(attend.kernel_count({scores}), 1);
}

// The two halves of one product gate each other, and leave as half precision for the next.
void gated_activation() {
  const Function swiglu = jit([](const Expr& x) {
    const std::vector<Expr> half = split(x, -1, {width, width});
    return cast(silu(half[0]) * half[1], DType::f16);
  });
  const Tensor hidden = activations({tokens, 2 * width}, 0.5F);
  const double gate = at(hidden, {7, 3});
  check(at(swiglu(hidden), {7, 3}), gate / (1 + std::exp(-gate)) * at(hidden, {7, width + 3}),
        1e-2);
  check(swiglu.kernel_count({hidden}), 1);
}

}  // namespace

int main() {
  add_and_normalize();
  rotate_heads();
  causal_softmax();
  gated_activation();
}
