// A fixture for tests that check many small results in one graph.
#pragma once

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/runtime/checks.h"
#include "tests/support/outputs.h"

namespace braze::test {

inline auto devices() { return boost::unit_test::data::make({Device::cpu, Device::cuda_emulator}); }

/// Numbers from -1 to 1, for tensors too large for the reference.
inline Tensor noise(const Shape& shape, double seed = 1) {
  static const Function scatter =
      jit([](const Expr& x, const Expr& shift) { return sin((x + shift) * x); });
  const std::vector<float> steps = testing::counting<float>(shape.elements());
  const Tensor flat = scatter(View(steps, {steps.size()}), seed);
  return Tensor::copy_of(flat.view().reshape(shape));
}

struct Operands {
  Twin input(const Shape& shape, DType dtype = DType::f32) {
    return trial.input(random.array(dtype, shape));
  }
  Twin weight(const Shape& shape, DType dtype = DType::f32) {
    return trial.constant(random.array(dtype, shape));
  }
  void output(const Twin& value) { trial.output("y" + std::to_string(outputs++), value); }
  void check(Device device = Device::cpu) const {
    BOOST_TEST(trial.failure({.device = device}) == "");
  }

  Random random;
  Trial trial;
  int outputs = 0;
};

}  // namespace braze::test
