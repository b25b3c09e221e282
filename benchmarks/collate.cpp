// Collating 64 samples of about 1 MB each.
#include <braze/braze.h>

#include <algorithm>
#include <cstring>

#include "benchmarks/race.h"

namespace braze::bench {
namespace {

constexpr int samples = 64;
constexpr std::int64_t longest = 1200;
constexpr std::int64_t features = 256;

struct Dataset {
  Dataset() {
    for (int i = 0; i < samples; ++i) {
      const std::int64_t length = longest - (i * 149 % 400);
      views.emplace_back(storage.emplace_back(random_floats(length * features)),
                         Shape{length, features});
    }
  }

  std::vector<std::vector<float>> storage;
  std::vector<View> views;
};

// Both sides write into memory that they have used before.
void collating_over_memcpy_and_fill(benchmark::State& state) {
  const int threads = state.range(0);
  const Dataset data;
  const Collator collate({.pool_size = 1, .threads = threads});
  std::vector<float> padded(samples * longest * features);
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::vector<float>& sample = data.storage[i];
      float* row = &padded[i * longest * features];
      std::memcpy(row, sample.data(), sample.size() * sizeof(float));
      std::fill(row + sample.size(), row + (longest * features), 0.0F);
    }
  };
  race(state, [&] { collate(data.views); }, [&] { in_parallel(threads, samples, copy); });
  const Batch batch = collate(data.views);
  require_close(state, batch.values.values<float>(), padded);
}

BENCHMARK(collating_over_memcpy_and_fill)->Apply(at_each_thread_count);

// The baseline runs the same graph, fused, on a batch that it has collated into a reused buffer.
void ragged_mean_over_collating_first(benchmark::State& state) {
  const int threads = state.range(0);
  const Dataset data;
  const Collator collate({.pool_size = 1, .threads = threads});
  const Function masked_mean = jit(
      [](const Expr& x, const Expr& lengths) {
        const Expr is_real = x.graph().iota({longest, 1}, 0) < reshape(lengths, {-1, 1, 1});
        return mean((x - 0.25) * 2, 1, {.mask = is_real});
      },
      {.threads = threads});
  Tensor means(DType::f32, {samples, features});
  Tensor expected(DType::f32, {samples, features});
  race(
      state,
      [&] {
        const RaggedBatch batch = collate.borrow(data.views);
        masked_mean.run({batch.values(), batch.lengths()}, {means});
      },
      [&] {
        const Batch batch = collate(data.views);
        masked_mean.run({batch.values, batch.lengths}, {expected});
      });
  require_close(state, means.values<float>(), expected.values<float>());
}

BENCHMARK(ragged_mean_over_collating_first)->Apply(at_each_thread_count);

}  // namespace
}  // namespace braze::bench
