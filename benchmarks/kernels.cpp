// Fused kernels against C++ loops, and the cost of a call.
#include <braze/braze.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "benchmarks/race.h"
#include "benchmarks/stem.h"
#include "tests/support/large_graphs.h"

namespace {

std::atomic<std::int64_t> allocations;

}  // namespace

// Counts what braze allocates too.
void* operator new(std::size_t size) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (void* memory = std::malloc(std::max<std::size_t>(size, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace braze::bench {
namespace {

constexpr int batch = 8;
constexpr int channels = 64;
constexpr int side = 112;
constexpr int area = side * side;
constexpr int pooled = side / 2;
constexpr int planes = batch * channels;

// The stem, one operation at a time. Sizes are constants, nothing is allocated, the elementwise
// steps work in place, and `max` ignores NaN: all of which favours these loops.
class StemLoops {
 public:
  StemLoops(Stem variant, int threads) : variant_(variant), threads_(threads) {}

  void run(const float* x, const float* scale, const float* shift, float* y) {
    float* work = work_.data();
    each_element(x, work, scale, [](float value, float factor) { return value * factor; });
    each_element(work, work, shift, [](float value, float term) { return value + term; });
    each_element(work, work, shift, [](float value, float) { return std::max(value, 0.0F); });
    switch (variant_) {
    case Stem::plain: return pool_planes<side, false>(work, y);
    case Stem::average: return pool_planes<side, true>(work, y);
    case Stem::channels_last: return pool_pixels(work, y);
    case Stem::reflected:
      reflect(work, padded_.data());
      return pool_planes<side + 2, false>(padded_.data(), y);
    }
  }

 private:
  template <typename F>
  void each(std::int64_t count, F f) const {
    in_parallel(threads_, count, [=](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) f(i);
    });
  }

  // A compiler gives up on vectors if it finds at run time that `from` is `to`, so it is told.
  template <typename F>
  void each_element(const float* from, float* to, const float* by_channel, F f) const {
    const auto over = [&](auto source) {
      if (variant_ == Stem::channels_last) {
        each(batch * area, [=](std::int64_t pixel) {
          float* __restrict out = to + (pixel * channels);
          const float* in = source(out, pixel * channels);
          for (int c = 0; c < channels; ++c) out[c] = f(in[c], by_channel[c]);
        });
      } else {
        each(planes, [=](std::int64_t plane) {
          float* __restrict out = to + (plane * area);
          const float* in = source(out, plane * area);
          const float parameter = by_channel[plane % channels];
          for (int i = 0; i < area; ++i) out[i] = f(in[i], parameter);
        });
      }
    };
    if (from == to) {
      over([](const float* out, std::int64_t) { return out; });
    } else {
      over([=](const float*, std::int64_t offset) { return from + offset; });
    }
  }

  void reflect(const float* from, float* to) const {
    each(planes, [=](std::int64_t plane) {
      for (int row = -1; row <= side; ++row) {
        const float* in = from + (plane * area) + ((row == side ? side - 2 : std::abs(row)) * side);
        float* out = to + (((plane * (side + 2)) + row + 1) * (side + 2));
        out[0] = in[1];
        std::copy_n(in, side, out + 1);
        out[side + 1] = in[side - 2];
      }
    });
  }

  // Down the columns and then along the row, which vectorises better than nine taps do. Windows
  // that pass the edge of a plane of `size` are cut short.
  template <int size, bool averages>
  void pool_planes(const float* from, float* to) const {
    each(planes * pooled, [=](std::int64_t line) {
      const auto combine = [](float a, float b) { return averages ? a + b : std::max(a, b); };
      const int top = 2 * static_cast<int>(line % pooled);
      const float* in = from + (((line / pooled * size) + top) * size);
      const bool whole = top + 2 < size;
      std::array<float, size + 1> columns;
      for (int i = 0; i < size; ++i) columns[i] = combine(in[i], in[size + i]);
      if (whole) {
        for (int i = 0; i < size; ++i) columns[i] = combine(columns[i], in[(2 * size) + i]);
      }
      columns[size] = averages ? 0 : -INFINITY;
      const float weight = averages ? 1.0F / (whole ? 9 : 6) : 1;
      float* out = to + (line * pooled);
      for (int i = 0; i < pooled; ++i) {
        out[i] =
            combine(combine(columns[2 * i], columns[(2 * i) + 1]), columns[(2 * i) + 2]) * weight;
      }
      if (averages) out[pooled - 1] *= 1.5F;
    });
  }

  void pool_pixels(const float* from, float* to) const {
    each(batch * pooled, [=](std::int64_t line) {
      const float* image = from + (line / pooled * area * channels);
      const int top = 2 * static_cast<int>(line % pooled);
      for (int left = 0; left < side; left += 2) {
        std::array<float, channels> best;
        best.fill(-INFINITY);
        for (int y = top; y < std::min(top + 3, side); ++y) {
          for (int x = left; x < std::min(left + 3, side); ++x) {
            const float* in = image + (((y * side) + x) * channels);
            for (int c = 0; c < channels; ++c) best[c] = std::max(best[c], in[c]);
          }
        }
        std::ranges::copy(best, to + (((line * pooled) + (left / 2)) * channels));
      }
    });
  }

  Stem variant_;
  int threads_;
  std::vector<float> work_ = std::vector<float>(planes * area);
  std::vector<float> padded_ = std::vector<float>(planes * (side + 2) * (side + 2));
};

void stem_over_loops(benchmark::State& state, Stem variant) {
  const int threads = state.range(0);
  const bool last = variant == Stem::channels_last;
  const std::vector<float> pixels = random_floats(planes * area);
  const std::vector<float> a = random_floats(channels);
  const std::vector<float> b = random_floats(channels + 1);
  const View x(pixels,
               last ? Shape{batch, side, side, channels} : Shape{batch, channels, side, side});
  const View scale(a, last ? Shape{channels} : Shape{channels, 1, 1});
  const View shift(b, scale.shape());
  const Function fused =
      jit([=](const Expr& p, const Expr& q, const Expr& r) { return stem(variant, p, q, r); },
          {.threads = threads});
  Tensor y = fused(x, scale, shift);
  StemLoops loops(variant, threads);
  std::vector<float> expected(y.shape().elements());

  race(
      state, [&] { fused.run({x, scale, shift}, {y}); },
      [&] { loops.run(pixels.data(), a.data(), b.data(), expected.data()); });
  state.counters["kernels"] = fused.kernel_count({x, scale, shift});
  state.counters["scratch_bytes"] = fused.scratch_bytes({x, scale, shift});
  require_close(state, y.values<float>(), expected);
}

BENCHMARK_CAPTURE(stem_over_loops, plain, Stem::plain)->Apply(at_each_thread_count);
BENCHMARK_CAPTURE(stem_over_loops, channels_last, Stem::channels_last)->Apply(at_each_thread_count);
BENCHMARK_CAPTURE(stem_over_loops, average, Stem::average)->Apply(at_each_thread_count);
BENCHMARK_CAPTURE(stem_over_loops, reflected, Stem::reflected)->Apply(at_each_thread_count);

Expr multiply_add_relu(const Expr& a, const Expr& b, const Expr& c) { return relu(a * b + c); }

// The baseline reads the same three arrays of 100 MB, and writes the same fourth.
void streaming_over_moving_bytes(benchmark::State& state) {
  constexpr std::int64_t count = 25'000'000;
  const int threads = state.range(0);
  const std::vector<float> a = random_floats(count);
  const std::vector<float> b = random_floats(count + 1);
  const std::vector<float> c = random_floats(count + 2);
  std::vector<float> y(count);
  const Function fused = jit(multiply_add_relu, {.threads = threads});
  const auto move_bytes = [&](std::int64_t begin, std::int64_t end) {
    const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
    for (std::int64_t i = begin; i < end; ++i) {
      y[i] = std::bit_cast<float>(bits(a[i]) ^ bits(b[i]) ^ bits(c[i]));
    }
  };
  const Shape shape{count};
  race(
      state,
      [&] { fused.run({View(a, shape), View(b, shape), View(c, shape)}, {MutableView(y, shape)}); },
      [&] { in_parallel(threads, count, move_bytes); });
}

BENCHMARK(streaming_over_moving_bytes)->Apply(at_each_thread_count);

void ten_pools_over_unfused(benchmark::State& state) {
  const int threads = state.range(0);
  const std::vector<float> pixels = random_floats(channels * area);
  const View x(pixels, {1, channels, side, side});
  const auto pools = [](const Expr& image) { return test::chained_pools(image, 10); };
  const Function fused = jit(pools, {.threads = threads});
  const Function unfused = jit(pools, {.fuse = false, .threads = threads});
  Tensor y = fused(x);
  Tensor expected = unfused(x);
  race(state, [&] { fused.run({x}, {y}); }, [&] { unfused.run({x}, {expected}); });
  state.counters["kernels"] = fused.kernel_count({x});
  require_close(state, y.values<float>(), expected.values<float>());
}

BENCHMARK(ten_pools_over_unfused)->Apply(at_each_thread_count);

// Through a `Function`, so that finding the signature in its cache is counted.
void warm_run_on_16_elements(benchmark::State& state) {
  const std::vector<float> values = random_floats(16);
  const View x(values, {16});
  const Function fused = jit(multiply_add_relu);
  Tensor y = fused(x, x, x);
  std::int64_t allocated = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const std::int64_t before = allocations.load(std::memory_order_relaxed);
    fused.run({x, x, x}, {y});
    allocated += allocations.load(std::memory_order_relaxed) - before;
  }
  state.counters["allocations"] = allocated;
}

BENCHMARK(warm_run_on_16_elements);

}  // namespace
}  // namespace braze::bench
