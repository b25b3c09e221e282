// A function that sees many shapes compiles few kernels, and they give the bits that kernels for
// one shape do.
#include <braze/braze.h>
#include <braze/ops.h>

#include <boost/test/unit_test.hpp>
#include <cstring>
#include <random>

namespace braze {
namespace {

std::vector<float> random_floats(std::size_t count) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

struct Sweep {
  View floats(const Shape& shape) const {
    return {std::span(values).first(shape.elements()), shape};
  }

  /// Calls one function at each size up to `last`, and a new one at some of them. Returns the
  /// kernels that the first compiled.
  std::uint64_t compilations(const std::function<Function()>& make, std::int64_t last,
                             const std::function<Tensor(const Function&, std::int64_t)>& call) {
    const Function shared = make();
    const std::uint64_t before = kernel_cache_stats().compilations;
    std::vector<std::pair<std::int64_t, Tensor>> kept;
    for (std::int64_t size = 1; size <= last; ++size) {
      Tensor result = call(shared, size);
      if (std::ranges::count(compared, size) > 0) kept.emplace_back(size, std::move(result));
    }
    const std::uint64_t count = kernel_cache_stats().compilations - before;
    for (const auto& [size, result] : kept) {
      const Tensor alone = call(make(), size);
      const std::size_t bytes = alone.shape().elements() * sizeof(float);
      BOOST_TEST(std::memcmp(alone.data(), result.data(), bytes) == 0, "at size " << size);
    }
    return count;
  }

  std::vector<float> values = random_floats(2'200'000);
  std::vector<std::int64_t> compared = {5, 8, 9, 20, 32, 33, 77, 129, 200, 511};
};

BOOST_FIXTURE_TEST_SUITE(varying_shapes, Sweep)

BOOST_AUTO_TEST_CASE(batch_sizes_through_the_stem) {
  const auto make = [] {
    return jit([](const Expr& x, const Expr& scale, const Expr& shift) {
      return max_pool(relu(x * scale + shift),
                      {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper});
    });
  };
  // The large batches are only compiled for.
  const View factors = floats({64, 1, 1});
  const auto call = [&](const Function& stem, std::int64_t batch) {
    const Shape shape{batch, 64, 112, 112};
    if (batch <= 2) return stem(floats(shape), factors, factors);
    stem.prepare({{DType::f32, shape}, {DType::f32, {64, 1, 1}}, {DType::f32, {64, 1, 1}}});
    return Tensor(DType::f32, Shape{1});
  };
  compared = {2};
  BOOST_TEST(compilations(make, 200, call) <= 4);
}

BOOST_AUTO_TEST_CASE(sequence_lengths_through_a_masked_softmax) {
  const auto make = [] {
    return jit([](const Expr& x, const Expr& mask) { return softmax(x / 8, -1, {.mask = mask}); });
  };
  std::array<bool, 1024> mask{};
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = i % 7 != 3;
  const auto call = [&](const Function& attend, std::int64_t n) {
    return attend(floats({2, 4, n, n}),
                  View(mask.data(), DType::boolean, Layout::dense({2, 1, 1, n})));
  };
  BOOST_TEST(compilations(make, 512, call) <= 12);
}

BOOST_AUTO_TEST_CASE(sequence_lengths_through_a_layer_norm) {
  const auto make = [] {
    return jit([](const Expr& x, const Expr& gain) { return layer_norm(x, -1, {.scale = gain}); });
  };
  const auto call = [&](const Function& norm, std::int64_t n) {
    return norm(floats({4, n, 768}), floats({768}));
  };
  BOOST_TEST(compilations(make, 512, call) <= 12);
}

BOOST_AUTO_TEST_CASE(widths_through_a_layer_norm) {
  const auto make = [] { return jit([](const Expr& x) { return layer_norm(x, -1); }); };
  const auto call = [&](const Function& norm, std::int64_t n) { return norm(floats({50, n})); };
  BOOST_TEST(compilations(make, 512, call) <= 12);
}

BOOST_AUTO_TEST_CASE(sequence_lengths_through_a_collated_batch) {
  const auto make = [] {
    return jit([](const Expr& batch, const Expr& lengths) {
      const Expr steps = batch.graph().iota({batch.shape()[1], 1}, 0);
      return mean(batch * 2, 1, {.mask = less(steps, reshape(lengths, {-1, 1, 1}))});
    });
  };
  const auto call = [&](const Function& pool, std::int64_t n) {
    const std::vector<View> samples = {floats({n, 80}), floats({n / 2, 80}), floats({n - 1, 80})};
    const RaggedBatch batch = Collator().borrow(samples);
    return pool(batch.values(), batch.lengths());
  };
  BOOST_TEST(compilations(make, 512, call) <= 12);
}

BOOST_AUTO_TEST_CASE(image_sizes_through_a_pool) {
  const auto make = [] {
    return jit(
        [](const Expr& x) { return avg_pool(relu(x), {.kernel = {3, 3}, .padding = {1, 1}}); });
  };
  const auto call = [&](const Function& pool, std::int64_t n) {
    return pool(floats({1, 3, 40 + (n / 2), 100 + n}));
  };
  BOOST_TEST(compilations(make, 200, call) <= 12);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze
