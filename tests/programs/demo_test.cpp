// The demo's filter, against plain loops.
#include <algorithm>
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "examples/demo/filter.h"
#include "tests/support/trial.h"

namespace braze::test {
namespace {

int reflected(int i, int n) {
  while (i < 0 || i >= n) i = n == 1 ? 0 : i < 0 ? -i : (2 * (n - 1)) - i;
  return i;
}

// The bytes that a pixel may be: one, or two where it is too near a half to call.
reference::Value filtered(const Array& image, int row, int column, int channel) {
  const auto channels = static_cast<int>(image.extent(2));
  const bool is_alpha = channels % 2 == 0 && channel == channels - 1;
  Real total = 0;
  for (int y = row; y < row + 3; ++y) {
    for (int x = column; x < column + 3; ++x) {
      const Real byte =
          image
              .at({reflected(y - demo::border, static_cast<int>(image.extent(0))),
                   reflected(x - demo::border, static_cast<int>(image.extent(1))), channel})
              .low;
      const Real centred = (byte / 127.5L) - 1;
      total += is_alpha ? centred : std::tanh(2 * centred);
    }
  }
  const Real level = ((total / 9) + 1) * 127.5L;
  return {.low = std::round(level - 1e-3L), .high = std::round(level + 1e-3L)};
}

BOOST_DATA_TEST_CASE(the_demo_is_one_kernel_and_matches_plain_loops,
                     boost::unit_test::data::xrange(1, 5), channels) {
  for (const Shape& shape : {Shape{300, 451, channels}, Shape{1, 2, channels}}) {
    Random random;
    Trial trial;
    const Twin image = trial.input(Array(DType::u8, shape, [&](const PerAxis&) {
      return reference::Value::exactly(random.below(256));
    }));
    const int growth = (2 * demo::border) - 2;
    const Array expected(
        DType::u8, {shape[0] + growth, shape[1] + growth, channels},
        [&](const PerAxis& at) { return filtered(image.array, at[0], at[1], at[2]); });
    trial.output("filtered", {.expr = demo::filter(image.expr), .array = expected});
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST(trial.run().executable.kernel_count() == 1);
  }
}

}  // namespace
}  // namespace braze::test
