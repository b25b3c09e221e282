// The operations that move elements: views, padding, gathers and resizing.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

// Each element comes from where `move` takes its position, or is `fill` if that is outside `x`.
Array rearrange(const Array& x, const Shape& shape, const std::function<void(Position&)>& move,
                const Array& fill = 0) {
  const Value outside = fill.beside(x.dtype()).elements()[0];
  return {x.dtype(), shape, [&](Position at) {
            move(at);
            return x.contains(at) ? x.at(at) : outside;
          }};
}

// `shape`, with `extents` in place of the axes from `first` up to `last`.
PerAxis splice(const Shape& shape, int first, int last, const PerAxis& extents) {
  std::vector<std::int64_t> result(shape.begin(), shape.begin() + first);
  result.insert(result.end(), extents.begin(), extents.end());
  result.insert(result.end(), shape.begin() + last, shape.end());
  return result;
}

// Splits the last three axes into `parts`, reorders those, and merges them into `extents`.
Array shuffle_blocks(const Array& x, const PerAxis& parts, const PerAxis& order,
                     const PerAxis& extents) {
  const int outer = x.rank() - 3;
  const Shape batch(std::span(x.shape().data(), outer));
  PerAxis batched_order{0};
  for (const std::int64_t axis : order) batched_order.push_back(axis + 1);
  const Array blocks = reshape(x, splice({batch.elements()}, 1, 1, parts));
  return reshape(permute(blocks, batched_order), splice(batch, outer, outer, extents));
}

Array triangle(const Array& x, const std::function<bool(std::int64_t)>& keeps) {
  return {x.dtype(), x.shape(), [&](const Position& at) {
            return keeps(at[x.rank() - 1] - at[x.rank() - 2]) ? x.at(at) : Value::exactly(0);
          }};
}

// Where position `i` of a padded axis of length `n` reads. Mirrors bounce it until it lands inside.
std::int64_t unpad(std::int64_t i, std::int64_t n, PadMode mode) {
  while (mode != PadMode::constant && (i < 0 || i >= n)) {
    if (mode == PadMode::edge || n == 1) return i < 0 ? 0 : n - 1;
    if (mode == PadMode::wrap) i += i < 0 ? n : -n;
    if (mode == PadMode::reflect) i = i < 0 ? -i : (2 * (n - 1)) - i;
    if (mode == PadMode::symmetric) i = i < 0 ? -1 - i : (2 * n) - 1 - i;
  }
  return i;
}

// The element of `x` at `at`, but `offset` past `index` along `axis`.
Value read_at_index(const Array& x, Position at, int axis, const Value& index, std::int64_t offset,
                    const GatherOptions& options) {
  Value result = Value::anything(x.dtype());
  if (index.is_point()) {
    const auto n = static_cast<Real>(x.extent(axis));
    const Real wanted = index.low + (index.low < 0 ? n : 0) + static_cast<Real>(offset);
    const bool inside = wanted >= 0 && wanted < n;
    if (!inside && options.out_of_range == OutOfRange::error) {
      throw std::out_of_range("reference: an index is out of range");
    }
    if (inside || options.out_of_range == OutOfRange::clamp) {
      at[axis] = static_cast<std::int64_t>(std::clamp(wanted, 0.0L, n - 1));
      result = x.at(at);
    } else {
      result = options.fill.beside(x.dtype()).elements()[0];
    }
  } else {
    result.varies = true;
  }
  result.varies |= index.varies;
  return result;
}

Position mapped(const CoordinateMap& map, const Position& at) {
  Position result;
  for (const Coordinate i : map(Coordinates(at.begin(), at.end()))) result.push_back(i.value);
  return result;
}

// As a numerator and a denominator, since a far position has too few bits left for its fraction.
std::pair<Real, Real> resize_source(Real i, Real n, Real m, ResizeCoordinates coordinates) {
  switch (coordinates) {
  case ResizeCoordinates::asymmetric: return {i * n, m};
  case ResizeCoordinates::align_corners: return {i * (n - 1), m == 1 ? 1 : m - 1};
  default: return {((i + 0.5L) * n) - (0.5L * m), m};
  }
}

Real nearest(Real position, NearestRounding rounding) {
  switch (rounding) {
  case NearestRounding::half_down: return std::ceil(position - 0.5L);
  case NearestRounding::half_up: return std::floor(position + 0.5L);
  case NearestRounding::floor: return std::floor(position);
  default: return std::ceil(position);
  }
}

// Without rounding. A neighbour that is not finite may count even with a weight of 0.
Value blend(DType dtype, const Value& a, const Value& b, Real weight) {
  if (!a.has_numbers() || (!b.has_numbers() && weight > 0)) return Value::exactly(NAN);
  Value result = Value::anything(dtype);
  if (a.is_finite() && b.is_finite()) {
    result = {.low = a.low + (weight * (b.low - a.low)),
              .high = a.high + (weight * (b.high - a.high))};
  }
  result.varies = a.varies || b.varies;
  return result;
}

}  // namespace

std::vector<bool> selected(const Array& x, const Axes& axes) {
  std::vector<bool> result(x.rank(), axes.is_all());
  for (const std::int64_t axis : axes.list()) result[x.axis(axis)] = true;
  return result;
}

Array iota(const Shape& shape, std::int64_t axis, DType dtype) {
  const auto along = static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
  return cast({DType::i64, shape,
               [&](const Position& at) { return Value::exactly(static_cast<Real>(at[along])); }},
              dtype);
}

Array reshape(const Array& x, const PerAxis& shape) {
  std::vector<std::int64_t> extents(shape.begin(), shape.end());
  if (const auto unknown = std::ranges::find(extents, -1); unknown != extents.end()) {
    *unknown = 1;
    *unknown = x.shape().elements() / Shape(extents).elements();
  }
  return {x.dtype(), extents, std::vector(x.elements().begin(), x.elements().end())};
}

Array flatten(const Array& x, std::int64_t first, std::int64_t last) {
  if (x.rank() == 0) return reshape(x, 1);
  std::int64_t length = 1;
  for (int axis = x.axis(first); axis <= x.axis(last); ++axis) length *= x.extent(axis);
  return reshape(x, splice(x.shape(), x.axis(first), x.axis(last) + 1, length));
}

Array squeeze(const Array& x, const Axes& axes) {
  const std::vector<bool> dropped = selected(x, axes);
  PerAxis extents;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis] || x.extent(axis) != 1) extents.push_back(x.extent(axis));
  }
  return reshape(x, extents);
}

Array unsqueeze(const Array& x, const PerAxis& axes) {
  const std::int64_t rank = x.rank() + std::ssize(axes);
  PerAxis extents;
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    const bool is_new =
        std::ranges::any_of(axes, [&](std::int64_t a) { return a == axis || a + rank == axis; });
    extents.push_back(is_new ? 1 : x.extent(next++));
  }
  return reshape(x, extents);
}

Array permute(const Array& x, const PerAxis& order) {
  PerAxis extents;
  for (const std::int64_t axis : order) extents.push_back(x.extent(axis));
  return rearrange(x, extents, [&](Position& at) {
    const Position result = at;
    for (int axis = 0; axis < x.rank(); ++axis) at[x.axis(order[axis])] = result[axis];
  });
}

Array transpose(const Array& x, std::int64_t a, std::int64_t b) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.axis(a)], order[x.axis(b)]);
  return permute(x, order);
}

Array slice(const Array& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
            std::int64_t step) {
  const std::int64_t n = x.extent(axis);
  const auto resolve = [&](std::int64_t i) {
    const std::int64_t least = step > 0 ? 0 : -1;
    return std::clamp(i < 0 ? i + n : i, least, n + least);
  };
  std::vector<std::int64_t> picked;
  for (auto i = resolve(start); step > 0 ? i < resolve(stop) : i > resolve(stop); i += step) {
    picked.push_back(i);
  }
  const int along = x.axis(axis);
  return rearrange(x, with_extent(x.shape(), along, std::ssize(picked)),
                   [&](Position& at) { at[along] = picked[at[along]]; });
}

Array flip(const Array& x, const Axes& axes) {
  const std::vector<bool> flipped = selected(x, axes);
  return rearrange(x, x.shape(), [&](Position& at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (flipped[axis]) at[axis] = x.extent(axis) - 1 - at[axis];
    }
  });
}

Array broadcast(const Array& x, const Shape& shape) {
  return {x.dtype(), shape, [&](const Position& at) { return x.at(at); }};
}

Array tile(const Array& x, const PerAxis& repeats) {
  PerAxis extents(x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) extents[axis] *= repeats[axis];
  return rearrange(x, extents, [&](Position& at) {
    for (int axis = 0; axis < x.rank(); ++axis) at[axis] %= x.extent(axis);
  });
}

std::vector<Array> split(const Array& x, std::int64_t axis,
                         const std::vector<std::int64_t>& lengths) {
  std::vector<Array> parts;
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    parts.push_back(slice(x, axis, start, start + length));
    start += length;
  }
  return parts;
}

Array concat(const std::vector<Array>& parts, std::int64_t axis) {
  const int along = parts[0].axis(axis);
  std::vector<std::pair<const Array*, std::int64_t>> sources;
  for (const Array& part : parts) {
    for (std::int64_t i = 0; i < part.extent(along); ++i) sources.emplace_back(&part, i);
  }
  return {parts[0].dtype(), with_extent(parts[0].shape(), along, std::ssize(sources)),
          [&](Position at) {
            const auto [part, i] = sources[at[along]];
            at[along] = i;
            return part->at(at);
          }};
}

Array stack(const std::vector<Array>& parts, std::int64_t axis) {
  std::vector<Array> layers;
  layers.reserve(parts.size());
  for (const Array& part : parts) layers.push_back(unsqueeze(part, axis));
  return concat(layers, axis);
}

Array sliding_window(const Array& x, std::int64_t axis, std::int64_t size, std::int64_t step,
                     std::int64_t dilation) {
  const int along = x.axis(axis);
  const std::int64_t windows = ((x.extent(along) - (dilation * (size - 1)) - 1) / step) + 1;
  PerAxis extents(with_extent(x.shape(), along, windows));
  extents.push_back(size);
  return rearrange(x, extents, [&](Position& at) {
    at[along] = (at[along] * step) + (at[x.rank()] * dilation);
    at = Position(std::span(at.data(), x.rank()));
  });
}

Array depth_to_space(const Array& x, std::int64_t block, BlockOrder order) {
  const std::int64_t c = x.extent(-3) / (block * block);
  const std::int64_t h = x.extent(-2);
  const std::int64_t w = x.extent(-1);
  const PerAxis extents{c, h * block, w * block};
  return order == BlockOrder::channels_inner
             ? shuffle_blocks(x, {block, block, c, h, w}, {2, 3, 0, 4, 1}, extents)
             : shuffle_blocks(x, {c, block, block, h, w}, {0, 3, 1, 4, 2}, extents);
}

Array space_to_depth(const Array& x, std::int64_t block, BlockOrder order) {
  const std::int64_t c = x.extent(-3);
  const std::int64_t h = x.extent(-2) / block;
  const std::int64_t w = x.extent(-1) / block;
  return shuffle_blocks(
      x, {c, h, block, w, block},
      order == BlockOrder::channels_inner ? PerAxis{2, 4, 0, 1, 3} : PerAxis{0, 2, 4, 1, 3},
      {c * block * block, h, w});
}

Array tril(const Array& x, std::int64_t diagonal) {
  return triangle(x, [&](std::int64_t above) { return above <= diagonal; });
}

Array triu(const Array& x, std::int64_t diagonal) {
  return triangle(x, [&](std::int64_t above) { return above >= diagonal; });
}

Array pad(const Array& x, const PerAxis& begin, const PerAxis& end, const PadOptions& options) {
  const auto positive = [](std::int64_t amount) { return std::max<std::int64_t>(amount, 0); };
  Array cropped = x;
  PerAxis extents;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (begin[axis] < 0 || end[axis] < 0) {
      const std::int64_t stop = positive(x.extent(axis) - positive(-end[axis]));
      cropped = slice(cropped, axis, positive(-begin[axis]), stop);
    }
    extents.push_back(begin[axis] + x.extent(axis) + end[axis]);
  }
  const auto move = [&](Position& at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      at[axis] = unpad(at[axis] - positive(begin[axis]), cropped.extent(axis), options.mode);
    }
  };
  return rearrange(cropped, extents, move, options.value);
}

Batch collate(const std::vector<Array>& samples, const CollateOptions& options) {
  std::vector<Array> padded = samples;
  std::vector<Array> lengths;
  for (int k = 0; k < options.ragged_axes.size(); ++k) {
    const int axis = samples[0].axis(options.ragged_axes[k]);
    const PerAxis& limits = options.max_length;
    const std::int64_t limit = limits.empty() ? INT64_MAX : limits[limits.size() == 1 ? 0 : k];
    std::int64_t length = options.mode == CollateMode::pad_to_fixed ? limit : 0;
    std::vector<Real> kept;
    for (Array& sample : padded) {
      sample = slice(sample, axis, 0, limit);
      length = std::max(length, sample.extent(axis));
      kept.push_back(static_cast<Real>(sample.extent(axis)));
    }
    lengths.push_back(Array::of(DType::i64, {kept.size()}, kept));
    while (length % options.multiple_of != 0) ++length;
    for (Array& sample : padded) {
      PerAxis before(std::vector<int>(sample.rank()));
      PerAxis after = before;
      (options.side == PadSide::left ? before : after)[axis] = length - sample.extent(axis);
      sample =
          pad(sample, before, after, {.value = cast(Array(options.pad_value), sample.dtype())});
    }
  }
  return {.values = stack(padded), .lengths = lengths.size() == 1 ? lengths[0] : stack(lengths, 1)};
}

Array gather(const Array& x, const Array& indices, std::int64_t axis,
             const GatherOptions& options) {
  const int along = x.axis(axis);
  return {x.dtype(), splice(x.shape(), along, along + 1, indices.shape()), [&](const Position& at) {
            Position source;
            for (int i = 0; i < x.rank(); ++i) {
              source.push_back(i == along ? 0 : at[i < along ? i : i + indices.rank() - 1]);
            }
            const Value& index = indices.at(std::span(at.data() + along, indices.rank()));
            return read_at_index(x, source, along, index, 0, options);
          }};
}

Array along_axis(const Array& vector, const Array& x, std::int64_t axis) {
  std::vector<std::int64_t> shape(x.rank(), 1);
  shape[x.axis(axis)] = vector.shape().elements();
  return reshape(vector, shape);
}

Array take_along_axis(const Array& x, const Array& indices, std::int64_t axis,
                      const GatherOptions& options) {
  const int along = x.axis(axis);
  return {
      x.dtype(), broadcast_shapes(with_extent(x.shape(), along, 1), indices.shape()),
      [&](const Position& at) { return read_at_index(x, at, along, indices.at(at), 0, options); }};
}

Array dynamic_slice(const Array& x, std::int64_t axis, const Array& start, std::int64_t length,
                    const GatherOptions& options) {
  const int along = x.axis(axis);
  return {x.dtype(), with_extent(x.shape(), along, length), [&](const Position& at) {
            return read_at_index(x, at, along, start.elements()[0], at[along], options);
          }};
}

Array reindex(const Array& x, const Shape& shape, const CoordinateMap& map, const Array& fill) {
  return rearrange(x, shape, [&](Position& at) { at = mapped(map, at); }, fill);
}

Array scatter(const Array& x, const Shape& shape, const CoordinateMap& map) {
  std::vector<Value> elements(shape.elements());
  const Array positions = reshape(iota({shape.elements()}, 0), shape);
  for_each_position(x.shape(), [&](const Position& at) {
    const Position target = mapped(map, at);
    if (positions.contains(target)) elements[to_bits(positions.at(target).low)] = x.at(at);
  });
  return {x.dtype(), shape, std::move(elements)};
}

Array resize(const Array& x, const Shape& shape, const ResizeOptions& options) {
  const bool linear = options.mode == Interpolation::linear;
  Array result = x;
  // The greatest magnitude among the neighbours of each element, which scales its rounding errors.
  Array size = linear ? abs(x) : x;
  int blends = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto n = static_cast<Real>(x.extent(axis));
    const Real m =
        options.scales.empty() ? static_cast<Real>(shape[axis]) : n * options.scales[axis];
    if (m == n && shape[axis] == x.extent(axis)) continue;
    const auto fraction = [&](const Position& at) -> std::pair<Real, Real> {
      // ONNX tests the length of the result here, whatever the scale.
      if (shape[axis] == 1 && options.coordinates == ResizeCoordinates::pytorch_half_pixel)
        return {0, 1};
      const auto [above, below] =
          resize_source(static_cast<Real>(at[axis]), n, m, options.coordinates);
      if (above <= 0 || below <= 0) return {0, 1};
      return {std::min(above, (n - 1) * below), below};
    };
    const auto source = [&](const Position& at) {
      const auto [above, below] = fraction(at);
      return above / below;
    };
    const Shape resized = with_extent(result.shape(), axis, shape[axis]);
    const auto neighbour = [&](const Array& from, Real step) {
      return rearrange(from, resized, [&](Position& at) {
        const Real whole = nearest(source(at), linear ? NearestRounding::floor : options.rounding);
        at[axis] = static_cast<std::int64_t>(std::min(whole + step, n - 1));
      });
    };
    const Array left = neighbour(result, 0);
    if (!linear) {
      result = left;
      continue;
    }
    const Array right = neighbour(result, 1);
    result = Array(x.dtype(), resized, [&](const Position& at) {
      const auto [above, below] = fraction(at);
      return blend(x.dtype(), left.at(at), right.at(at), std::fmod(above, below) / below);
    });
    size = maximum(neighbour(size, 0), neighbour(size, 1));
    ++blends;
  }
  if (blends == 0) return result;
  return {x.dtype(), shape, [&](const Position& at) {
            const Value& value = result.at(at);
            const Real step = ulp(carried(x.dtype()), size.at(at).high);
            return value.is_finite() ? within(x.dtype(), value, 4 * blends * step) : value;
          }};
}

}  // namespace braze::reference
