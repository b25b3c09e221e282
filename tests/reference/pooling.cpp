// Pools, one window at a time.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

// One window along one axis.
struct Window {
  // The coordinates of its real elements.
  std::vector<std::int64_t> taps;
  // How many elements it has in the input or its declared padding.
  std::int64_t padded_size = 0;
};

// For each axis of the input, the window of each output.
using Windows = std::vector<std::vector<Window>>;

Window run_of(std::int64_t start, std::int64_t stop) {
  Window window{.padded_size = stop - start};
  for (std::int64_t i = start; i < stop; ++i) window.taps.push_back(i);
  return window;
}

std::int64_t ceil_divide(std::int64_t a, std::int64_t b) { return -(Coordinate(-a) / b).value; }

std::vector<Window> sliding(std::int64_t n, const PoolOptions& options, int k) {
  const auto entry = [&](const PerAxis& list, std::int64_t otherwise) {
    return list.empty() ? otherwise : list[k];
  };
  const std::int64_t stride = entry(options.strides, 1);
  const std::int64_t dilation = entry(options.dilations, 1);
  const std::int64_t extent = (dilation * (options.kernel[k] - 1)) + 1;
  const AutoPad automatic = options.padding.automatic;
  std::int64_t begin = entry(options.padding.begin, 0);
  std::int64_t end = entry(options.padding.end, 0);
  if (automatic == AutoPad::same_upper || automatic == AutoPad::same_lower) {
    const auto total =
        std::max<std::int64_t>(0, ((ceil_divide(n, stride) - 1) * stride) + extent - n);
    begin = automatic == AutoPad::same_upper ? total / 2 : total - (total / 2);
    end = total - begin;
  }
  const std::int64_t room = n + begin + end - extent;
  std::int64_t count = (Coordinate(room) / stride).value + 1;
  if (options.ceil_mode && (automatic == AutoPad::notset || automatic == AutoPad::valid)) {
    count = ceil_divide(room, stride) + 1;
    if ((count - 1) * stride >= n + begin) --count;
  }

  std::vector<Window> windows(std::max<std::int64_t>(count, 0));
  for (std::int64_t output = 0; output < count; ++output) {
    for (std::int64_t tap = 0; tap < options.kernel[k]; ++tap) {
      const std::int64_t i = (output * stride) + (tap * dilation) - begin;
      if (i >= 0 && i < n) windows[output].taps.push_back(i);
      if (i < n + end) ++windows[output].padded_size;
    }
  }
  return windows;
}

// `along(n, k)` gives the windows of the `k`th of the `pooled` axes, whose length is `n`.
Windows windows_of(const Shape& shape, int pooled, bool channels_last,
                   const std::function<std::vector<Window>(std::int64_t, int)>& along) {
  const int first = shape.rank() - pooled - (channels_last ? 1 : 0);
  Windows windows(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis >= first && axis < first + pooled) {
      windows[axis] = along(shape[axis], axis - first);
    } else {
      for (std::int64_t i = 0; i < shape[axis]; ++i) windows[axis].push_back(run_of(i, i + 1));
    }
  }
  return windows;
}

Windows sliding_windows(const Shape& shape, const PoolOptions& options) {
  return windows_of(shape, options.kernel.size(), options.channels_last,
                    [&](std::int64_t n, int k) { return sliding(n, options, k); });
}

Windows adaptive_windows(const Shape& shape, const PerAxis& size, ChannelOptions options) {
  return windows_of(shape, size.size(), options.channels_last, [&](std::int64_t n, int k) {
    std::vector<Window> windows;
    windows.reserve(size[k]);
    for (std::int64_t i = 0; i < size[k]; ++i) {
      windows.push_back(run_of(i * n / size[k], ceil_divide((i + 1) * n, size[k])));
    }
    return windows;
  });
}

// The real elements of one window, in row-major order.
struct Contents {
  std::vector<Value> terms;
  std::vector<std::int64_t> positions;
  std::int64_t padded_size = 1;
};

void collect(const Array& x, const Windows& windows, const Position& output, int axis,
             std::int64_t position, Contents& contents) {
  if (axis == x.rank()) {
    contents.terms.push_back(x.elements()[position]);
    contents.positions.push_back(position);
    return;
  }
  const std::int64_t row = position * x.extent(axis);
  for (const std::int64_t tap : windows[axis][output[axis]].taps) {
    collect(x, windows, output, axis + 1, row + tap, contents);
  }
}

Array pool(DType dtype, const Array& x, const Windows& windows,
           const std::function<Value(const Contents&)>& rule) {
  PerAxis extents;
  for (const std::vector<Window>& axis : windows) extents.push_back(std::ssize(axis));
  Contents contents;
  return {dtype, extents, [&](const Position& at) {
            contents.terms.clear();
            contents.positions.clear();
            contents.padded_size = 1;
            collect(x, windows, at, 0, 0, contents);
            for (int axis = 0; axis < x.rank(); ++axis) {
              contents.padded_size *= windows[axis][at[axis]].padded_size;
            }
            Value value = rule(contents);
            value.varies |= std::ranges::any_of(contents.terms, &Value::varies);
            return value;
          }};
}

Array greatest(const Array& x, const Windows& windows) {
  return pool(x.dtype(), x, windows, [](const Contents& window) {
    Value result = window.terms[0];
    for (const Value& term : std::span(window.terms).subspan(1)) result = maximum(result, term);
    return result;
  });
}

Array averages(const Array& x, const Windows& windows, bool count_include_pad) {
  return pool(x.dtype(), x, windows, [&](const Contents& window) {
    const std::int64_t count = count_include_pad ? window.padded_size : std::ssize(window.terms);
    return average(x.dtype(), window.terms, static_cast<Real>(count));
  });
}

}  // namespace

bool can_pool(const Shape& shape, const PoolOptions& options) {
  const int first = shape.rank() - options.kernel.size() - (options.channels_last ? 1 : 0);
  for (int k = 0; k < options.kernel.size(); ++k) {
    const std::vector<Window> windows = sliding(shape[first + k], options, k);
    const auto is_empty = [](const Window& window) { return window.taps.empty(); };
    if (windows.empty() || std::ranges::any_of(windows, is_empty)) return false;
  }
  return true;
}

Array max_pool(const Array& x, const PoolOptions& options) {
  return greatest(x, sliding_windows(x.shape(), options));
}

PoolResult max_pool_with_indices(const Array& x, const PoolOptions& options) {
  const auto winner = [](const Contents& window) {
    const Value tap = position_of_max(window.terms, false);
    return Value{.low = static_cast<Real>(window.positions[to_bits(tap.low)]),
                 .high = static_cast<Real>(window.positions[to_bits(tap.high)])};
  };
  return {.values = max_pool(x, options),
          .indices = pool(DType::i64, x, sliding_windows(x.shape(), options), winner)};
}

Array avg_pool(const Array& x, const PoolOptions& options) {
  return averages(x, sliding_windows(x.shape(), options), options.count_include_pad);
}

Array lp_pool(const Array& x, double p, const PoolOptions& options) {
  const Array sums = pool(x.dtype(), pow(abs(x), p), sliding_windows(x.shape(), options),
                          [&](const Contents& window) { return sum(x.dtype(), window.terms); });
  return pow(abs(sums), 1 / p);
}

Array global_max_pool(const Array& x, ChannelOptions options) {
  return reduce_max(x, spatial_axes(x, options.channels_last), {.keep_dims = true});
}

Array global_avg_pool(const Array& x, ChannelOptions options) {
  return mean(x, spatial_axes(x, options.channels_last), {.keep_dims = true});
}

Array adaptive_max_pool(const Array& x, const PerAxis& size, ChannelOptions options) {
  return greatest(x, adaptive_windows(x.shape(), size, options));
}

Array adaptive_avg_pool(const Array& x, const PerAxis& size, ChannelOptions options) {
  return averages(x, adaptive_windows(x.shape(), size, options), false);
}

}  // namespace braze::reference
