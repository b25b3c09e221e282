// A data loader's batch: recordings of different lengths, each in its own allocation.
#include <braze/braze.h>

#include <algorithm>

#include "check.h"

using namespace braze;

namespace {

constexpr int bands = 40;
constexpr int max_frames = 200;

// Every band of frame `t` holds `t`.
Tensor record(int frames) {
  Tensor recording(DType::i16, {frames, bands});
  const std::span<std::int16_t> values = recording.values<std::int16_t>();
  for (int i = 0; i < frames * bands; ++i) values[i] = static_cast<std::int16_t>(i / bands);
  return recording;
}

// Copies the samples into one padded tensor, as a model's input.
void pad_and_copy(const std::vector<Tensor>& samples) {
  const Collator collate({.pad_value = -1, .multiple_of = 8, .mask = true});
  const Batch batch = collate(samples);
  std::cout << "A batch of " << batch.values.shape() << ", with lengths " << batch.lengths << '\n';
  check(batch.values.shape()[1], 256);
  check(batch.values.at({0, 119, 0}).as<int>(), 119);
  check(batch.values.at({0, 120, 0}).as<int>(), -1);
  check(batch.mask->at({0, 120}).as<int>(), 0);
}

// Normalises each recording and averages it over time, in a kernel that reads it where it lies.
void pool_in_place(const std::vector<std::vector<Tensor>>& batches) {
  const Collator collate({.mode = CollateMode::pad_to_fixed, .max_length = max_frames});
  const Function pool = jit([](const Expr& frames, const Expr& lengths) {
    const Expr time = frames.graph().iota({max_frames, 1}, 0);
    const Expr is_real = time < reshape(lengths, {-1, 1, 1});
    return mean((cast(frames, DType::f32) - 50) / 25, 1, {.mask = is_real});
  });

  for (const std::vector<Tensor>& samples : batches) {
    const RaggedBatch batch = collate.borrow(samples);
    const Tensor means = pool(batch.values(), batch.lengths());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double frames = std::min<double>(samples[i].shape()[0], max_frames);
      check(means.at({i, 0}).as<double>(), ((frames - 1) / 2 - 50) / 25, 1e-5);
    }
    check(pool.kernel_count({batch.values(), batch.lengths()}), 1);
  }
  // Lengths and addresses are run-time data.
  check(pool.cache_stats().misses, 1);
}

}  // namespace

int main() {
  const std::vector<std::vector<Tensor>> batches = {{record(120), record(250), record(7)},
                                                    {record(1), record(64), record(199)}};
  pad_and_copy(batches[0]);
  pool_in_place(batches);
}
