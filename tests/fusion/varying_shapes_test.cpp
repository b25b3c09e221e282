// A function that sees many shapes compiles few kernels, and they give the bits that kernels for
// one shape do.
#include <braze/braze.h>
#include <braze/ops.h>

#include <boost/test/data/test_case.hpp>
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

const auto devices = boost::unit_test::data::make({Device::cpu, Device::cuda_emulator});

struct Sweep {
  using Make = std::function<Function(const CompileOptions&)>;

  View floats(const Shape& shape) const {
    return {values.data(), DType::f32, Layout::dense(shape), device};
  }

  /// Compiles, and runs unless the emulator would be slow and the result is not to be compared.
  Tensor call(const Function& function, Arguments arguments) const {
    if (is_compared || (device == Device::cpu && runs_all)) return function.call(arguments).front();
    function.executable(arguments);
    return {};
  }

  /// Calls one function at each size up to `last`, and a new one at some of them. Returns the
  /// kernels that the first compiled.
  std::uint64_t compilations(Device on, const Make& make, std::int64_t last,
                             const std::function<Tensor(const Function&, std::int64_t)>& call_at) {
    device = on;
    const Function shared = make({.device = device});
    const std::uint64_t before = kernel_cache_stats().compilations;
    std::vector<std::pair<std::int64_t, Tensor>> kept;
    for (std::int64_t size = 1; size <= last; ++size) {
      is_compared = std::ranges::count(compared, size) > 0;
      Tensor result = call_at(shared, size);
      if (is_compared) kept.emplace_back(size, std::move(result));
    }
    const std::uint64_t count = kernel_cache_stats().compilations - before;
    is_compared = true;
    for (const auto& [size, result] : kept) {
      const Tensor alone = call_at(make({.device = device}), size);
      const std::size_t bytes = alone.shape().elements() * sizeof(float);
      BOOST_TEST((bytes > 0 && std::memcmp(alone.data(), result.data(), bytes) == 0),
                 "at size " << size);
    }
    BOOST_TEST_MESSAGE(count << " compilations on " << device);
    return count;
  }

  std::vector<float> values = random_floats(2'200'000);
  std::vector<std::int64_t> compared = {5, 8, 9, 20, 32, 33, 77, 129, 130, 200, 511};
  bool runs_all = true;
  Device device;
  bool is_compared = false;
};

BOOST_AUTO_TEST_SUITE(varying_shapes)

BOOST_DATA_TEST_CASE_F(Sweep, batch_sizes_through_the_stem, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit(
        [](const Expr& x, const Expr& scale, const Expr& shift) {
          return max_pool(relu(x * scale + shift),
                          {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper});
        },
        options);
  };
  const auto call_at = [&](const Function& stem, std::int64_t batch) {
    return call(stem, {floats({batch, 64, 112, 112}), floats({64, 1, 1}), floats({64, 1, 1})});
  };
  // The large batches are only compiled for.
  runs_all = false;
  compared = {2};
  BOOST_TEST(compilations(on, make, 200, call_at) <= 4);
}

BOOST_DATA_TEST_CASE_F(Sweep, sequence_lengths_through_a_masked_softmax, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit([](const Expr& x, const Expr& mask) { return softmax(x / 8, -1, {.mask = mask}); },
               options);
  };
  alignas(16) std::array<bool, 1024> mask{};
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = i % 7 != 3;
  const auto call_at = [&](const Function& attend, std::int64_t n) {
    return call(attend, {floats({2, 4, n, n}),
                         View(mask.data(), DType::boolean, Layout::dense({2, 1, 1, n}), device)});
  };
  BOOST_TEST(compilations(on, make, 512, call_at) <= 12);
}

BOOST_DATA_TEST_CASE_F(Sweep, sequence_lengths_through_a_layer_norm, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit([](const Expr& x, const Expr& gain) { return layer_norm(x, -1, {.scale = gain}); },
               options);
  };
  const auto call_at = [&](const Function& norm, std::int64_t n) {
    return call(norm, {floats({4, n, 768}), floats({768})});
  };
  BOOST_TEST(compilations(on, make, 512, call_at) <= 12);
}

BOOST_DATA_TEST_CASE_F(Sweep, widths_through_a_layer_norm, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit([](const Expr& x) { return layer_norm(x, -1); }, options);
  };
  const auto call_at = [&](const Function& norm, std::int64_t n) {
    return call(norm, {floats({50, n})});
  };
  BOOST_TEST(compilations(on, make, 512, call_at) <= 12);
}

BOOST_DATA_TEST_CASE_F(Sweep, sequence_lengths_through_a_collated_batch, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit(
        [](const Expr& batch, const Expr& lengths) {
          const Expr steps = batch.graph().iota({batch.shape()[1], 1}, 0);
          return mean(batch * 2, 1, {.mask = less(steps, reshape(lengths, {-1, 1, 1}))});
        },
        options);
  };
  const auto call_at = [&](const Function& pool, std::int64_t n) {
    const std::vector<View> samples = {floats({n, 80}), floats({n / 2, 80}), floats({n - 1, 80})};
    const RaggedBatch batch = Collator().borrow(samples);
    return call(pool, {batch.values(), batch.lengths()});
  };
  BOOST_TEST(compilations(on, make, 512, call_at) <= 12);
}

BOOST_DATA_TEST_CASE_F(Sweep, image_sizes_through_a_pool, devices, on) {
  const auto make = [](const CompileOptions& options) {
    return jit(
        [](const Expr& x) { return avg_pool(relu(x), {.kernel = {3, 3}, .padding = {1, 1}}); },
        options);
  };
  const auto call_at = [&](const Function& pool, std::int64_t n) {
    return call(pool, {floats({1, 3, 40 + (n / 2), 100 + n})});
  };
  BOOST_TEST(compilations(on, make, 200, call_at) <= 12);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze
