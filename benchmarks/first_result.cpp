// Prints the seconds that a new process takes from tracing the stem to its result.
#include <braze/braze.h>

#include <chrono>
#include <iostream>

#include "benchmarks/stem.h"

int main() {
  using namespace braze;
  const Tensor x(DType::f32, {1, 64, 56, 56});
  const Tensor per_channel(DType::f32, {64, 1, 1});
  const auto start = std::chrono::steady_clock::now();
  jit([](const Expr& x, const Expr& scale, const Expr& shift) {
    return bench::stem(bench::Stem::plain, x, scale, shift);
  })(x, per_channel, per_channel);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
            << '\n';
}
