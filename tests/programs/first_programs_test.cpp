// The programs that a new user starts from.
#include <braze/braze.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "tests/support/trial.h"

using namespace braze;

namespace {

// Sixty-fourths, so that scaling and shifting is exact whether or not it is one instruction.
void fill(std::vector<float>& values, test::Random& random) {
  for (float& value : values) value = static_cast<float>(random.between(-200, 200)) / 64;
}

std::vector<float> plain_stem(std::span<const float> pixels, const std::vector<float>& scale,
                              const std::vector<float>& shift) {
  std::vector<float> pooled;
  for (std::size_t plane = 0; plane < pixels.size() / (112 * 112); ++plane) {
    const float* image = &pixels[plane * 112 * 112];
    for (int position = 0; position < 56 * 56; ++position) {
      const int top = position / 56 * 2;
      const int left = position % 56 * 2;
      float greatest = 0;
      for (int y = top; y < std::min(top + 3, 112); ++y) {
        for (int x = left; x < std::min(left + 3, 112); ++x) {
          const float value = (image[(y * 112) + x] * scale[plane % 64]) + shift[plane % 64];
          greatest = value > greatest ? value : greatest;
        }
      }
      pooled.push_back(greatest);
    }
  }
  return pooled;
}

BOOST_AUTO_TEST_SUITE(first_programs)

BOOST_AUTO_TEST_CASE(the_stem_through_jit) {
  // NOLINTBEGIN(performance-unnecessary-value-param): users may take an Expr by value.
  Function stem = jit([](Expr x, Expr scale, Expr shift) {
    return max_pool(relu(x * scale + shift),
                    {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper});
  });
  // NOLINTEND(performance-unnecessary-value-param)

  std::vector<float> pixels(8 * 64 * 112 * 112), a(64), b(64);
  View x(pixels, {8, 64, 112, 112}), scale(a, {64, 1, 1}), shift(b, {64, 1, 1});

  Tensor y = stem(x, scale, shift);
  test::Random random;
  for (std::vector<float>* numbers : {&pixels, &a, &b}) fill(*numbers, random);
  stem.run({x, scale, shift}, {y});
  std::span<const float> values = y.values<float>();
  std::ostringstream text;
  text << stem.dump(Stage::fused, {x, scale, shift});

  BOOST_TEST((y.shape() == Shape{8, 64, 56, 56}));
  BOOST_TEST(std::ranges::equal(values, plain_stem(pixels, a, b)));
  BOOST_TEST(text.str().find("braze.kernel") != std::string::npos);
  BOOST_TEST(stem.kernel_count({x, scale, shift}) == 1);
  BOOST_TEST(stem.scratch_bytes({x, scale, shift}) < 1 << 20);
  BOOST_TEST(stem.cache_stats().misses == 1);
}

BOOST_AUTO_TEST_CASE(a_pool_through_the_explicit_api) {
  Graph graph;
  Expr input = graph.input("x", DType::f32, {2, 3, 52, 60});
  graph.output("y", gelu(avg_pool(input, {.kernel = {3, 3}})));
  Executable executable = compile(graph, {.device = Device::cpu});

  std::vector<float> pixels(input.shape().elements());
  test::Random random;
  fill(pixels, random);
  const Tensor y = executable(View(pixels, input.shape()));
  const auto x = test::Array::of(DType::f32, input.shape(), {pixels.begin(), pixels.end()});
  const test::Array expected = gelu(avg_pool(x, {.kernel = {3, 3}}));
  BOOST_TEST(std::ranges::equal(expected.elements(), y.values<float>(), &reference::Value::allows));
  BOOST_TEST(executable.kernel_count() == 1);
}

BOOST_AUTO_TEST_CASE(one_compiled_stem_serves_three_batch_sizes) {
  // Its last step keeps it apart from the kernel of the other test.
  const Function stem = jit([](const Expr& x, const Expr& scale, const Expr& shift) {
    return abs(max_pool(relu(x * scale + shift),
                        {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper}));
  });
  std::vector<float> pixels(8 * 64 * 112 * 112);
  std::vector<float> a(64);
  std::vector<float> b(64);
  test::Random random;
  for (std::vector<float>* numbers : {&pixels, &a, &b}) fill(*numbers, random);

  const auto before = kernel_cache_stats().compilations;
  for (const int batch : {2, 3, 8}) {
    const View x(pixels, {batch, 64, 112, 112});
    const Tensor y = stem(x, View(a, {64, 1, 1}), View(b, {64, 1, 1}));
    BOOST_TEST(std::ranges::equal(y.values<float>(), plain_stem(x.values<float>(), a, b)));
    BOOST_TEST(kernel_cache_stats().compilations == before + 1);
  }
}

BOOST_AUTO_TEST_CASE(new_sample_lengths_compile_nothing) {
  const Function total = jit([](const Expr& batch) { return sum(batch, 1); });
  const Collator collator({.mode = CollateMode::pad_to_fixed, .max_length = 100});
  const std::vector<int> ones(100, 1);
  for (const int length : {100, 0, 1, 37}) {
    const RaggedBatch batch = collator.borrow({View(ones, {length}), View(ones, {100 - length})});
    const Tensor sums = total(batch.values());
    BOOST_TEST(std::ranges::equal(sums.values<int>(), std::array{length, 100 - length}));
  }
  BOOST_TEST(total.cache_stats().misses == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
