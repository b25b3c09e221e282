// Operations whose results depend on the order of elements: running values, sorts and updates.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Row = std::vector<Value>;

std::int64_t offset_of(const Shape& shape, const Position& at) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) offset = (offset * shape[axis]) + at[axis];
  return offset;
}

// Replaces each row of `x` along `axis` with what `f` makes of it.
Array map_rows(DType dtype, const Array& x, int axis, const std::function<Row(const Row&)>& f) {
  std::vector<Value> elements(x.elements().size());
  for_each_position(with_extent(x.shape(), axis, 1), [&](Position at) {
    Row row;
    for (at[axis] = 0; at[axis] < x.extent(axis); ++at[axis]) row.push_back(x.at(at));
    const bool varies = std::ranges::any_of(row, &Value::varies);
    at[axis] = 0;
    for (Value value : f(row)) {
      value.varies |= varies;
      value.contractible = false;
      elements[offset_of(x.shape(), at)] = value;
      ++at[axis];
    }
  });
  return {dtype, x.shape(), std::move(elements)};
}

Array running(const Array& x, std::int64_t axis, const CumulativeOptions& options,
              Array (*reduce)(const Array&, const Axes&, ReduceOptions)) {
  return map_rows(x.dtype(), x, x.axis(axis), [&](const Row& row) {
    const std::int64_t own = options.exclusive ? 0 : 1;
    Row results;
    for (auto at = row.begin(); at != row.end(); ++at) {
      const Row terms = options.reverse ? Row(at + 1 - own, row.end()) : Row(row.begin(), at + own);
      results.push_back(reduce({x.dtype(), {terms.size()}, terms}, 0, {}).elements()[0]);
    }
    return results;
  });
}

bool is_known(const Value& x) { return x.nan ? !x.has_numbers() : x.low == x.high; }

// The stable order of a row whose values are all known.
std::vector<std::size_t> order_of(const Row& row, SortOrder order) {
  const auto key = [&](std::size_t i) {
    return std::tuple(row[i].nan, row[i].nan ? 0 : row[i].low);
  };
  std::vector<std::size_t> positions(row.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](std::size_t a, std::size_t b) {
    return order == SortOrder::ascending ? key(a) < key(b) : key(b) < key(a);
  });
  return positions;
}

Value combined(DType dtype, CombineMode combine, const Value& old, const Value& value) {
  switch (combine) {
  case CombineMode::replace: return value;
  case CombineMode::add:
  case CombineMode::mean: return add(dtype, old, value);
  case CombineMode::multiply: return multiply(dtype, old, value);
  case CombineMode::max: return maximum(old, value);
  case CombineMode::min: return minimum(old, value);
  }
  return {};
}

// Writes each of `values`, in row-major order, to the position that `target` gives for it.
Array update(const Array& x, const Array& values, CombineMode combine,
             const std::function<Position(Position)>& target) {
  std::vector<Value> elements(x.elements().begin(), x.elements().end());
  std::vector<Real> counts(elements.size(), 1);
  for_each_position(values.shape(), [&](const Position& at) {
    const Position to = target(at);
    if (!x.contains(to)) return;
    const std::int64_t offset = offset_of(x.shape(), to);
    elements[offset] = combined(x.dtype(), combine, elements[offset], values.at(at));
    ++counts[offset];
  });
  const Array result(x.dtype(), x.shape(), std::move(elements));
  return combine == CombineMode::mean ? result / Array::of(x.dtype(), x.shape(), counts) : result;
}

std::int64_t coordinate(const Value& index, std::int64_t extent) {
  return static_cast<std::int64_t>(index.low) + (index.low < 0 ? extent : 0);
}

// The position in `x` of the element `at` of `gather_nd(x, indices)`.
Position picked(const Array& x, const Array& indices, const Position& at) {
  const int last = indices.rank() - 1;
  Position row;
  for (int axis = 0; axis < last; ++axis) row.push_back(at[axis]);
  row.push_back(0);
  Position position;
  for (; row[last] < indices.extent(last); ++row[last]) {
    position.push_back(coordinate(indices.at(row), x.extent(row[last])));
  }
  for (int axis = last; position.size() < x.rank(); ++axis) position.push_back(at[axis]);
  return position;
}

Shape picked_shape(const Array& x, const Array& indices) {
  PerAxis extents;
  for (int axis = 0; axis + 1 < indices.rank(); ++axis) extents.push_back(indices.extent(axis));
  for (std::int64_t axis = indices.extent(-1); axis < x.rank(); ++axis) {
    extents.push_back(x.extent(axis));
  }
  return extents;
}

}  // namespace

Array cumsum(const Array& x, std::int64_t axis, const CumulativeOptions& options) {
  return running(x, axis, options, sum);
}

Array cumprod(const Array& x, std::int64_t axis, const CumulativeOptions& options) {
  return running(x, axis, options, product);
}

Array sort(const Array& x, std::int64_t axis, SortOrder order) {
  return map_rows(x.dtype(), x, x.axis(axis), [&](const Row& row) {
    Row sorted;
    if (std::ranges::all_of(row, is_known)) {
      for (const std::size_t position : order_of(row, order)) sorted.push_back(row[position]);
      return sorted;
    }
    Value any;
    for (const Value& value : row) any.include(value);
    return Row(row.size(), any);
  });
}

Array argsort(const Array& x, std::int64_t axis, SortOrder order) {
  return map_rows(DType::i64, x, x.axis(axis), [&](const Row& row) {
    if (!std::ranges::all_of(row, is_known)) {
      return Row(row.size(), {.low = 0, .high = static_cast<Real>(row.size() - 1)});
    }
    Row positions;
    for (const std::size_t position : order_of(row, order)) {
      positions.push_back(Value::exactly(static_cast<Real>(position)));
    }
    return positions;
  });
}

TopKResult top_k(const Array& x, std::int64_t k, std::int64_t axis, SortOrder order) {
  return {.values = slice(sort(x, axis, order), axis, 0, k),
          .indices = slice(argsort(x, axis, order), axis, 0, k)};
}

Array gather_nd(const Array& x, const Array& indices) {
  return {x.dtype(), picked_shape(x, indices),
          [&](const Position& at) { return x.at(picked(x, indices, at)); }};
}

Array update_slice(const Array& x, std::int64_t axis, const Array& start, const Array& values) {
  const int along = x.axis(axis);
  return update(x, values, CombineMode::replace, [&](Position at) {
    at[along] += coordinate(start.elements()[0], x.extent(along));
    return at;
  });
}

Array scatter_elements(const Array& x, const Array& indices, const Array& values, std::int64_t axis,
                       const UpdateOptions& options) {
  const int along = x.axis(axis);
  return update(x, broadcast(values, indices.shape()), options.combine, [&](Position at) {
    at[along] = coordinate(indices.at(at), x.extent(along));
    return at;
  });
}

Array scatter_nd(const Array& x, const Array& indices, const Array& values,
                 const UpdateOptions& options) {
  return update(x, broadcast(values, picked_shape(x, indices)), options.combine,
                [&](const Position& at) { return picked(x, indices, at); });
}

LoopStep scan(const ScanBody& body, const std::vector<Array>& initial,
              const std::vector<Array>& sequences, const ScanOptions& options) {
  const std::int64_t length = sequences.front().extent(0);
  std::vector<LoopStep> steps(length);
  LoopStep whole{.state = initial};
  for (std::int64_t count = 0; count < length; ++count) {
    const std::int64_t at = options.reverse ? length - 1 - count : count;
    std::vector<Array> items;
    items.reserve(sequences.size());
    for (const Array& sequence : sequences) {
      items.push_back(squeeze(slice(sequence, 0, at, at + 1), 0));
    }
    steps[at] = body(whole.state, items);
    whole.state = steps[at].state;
  }
  for (std::size_t output = 0; output < steps.front().outputs.size(); ++output) {
    std::vector<Array> parts;
    parts.reserve(steps.size());
    for (const LoopStep& step : steps) parts.push_back(step.outputs[output]);
    whole.outputs.push_back(stack(parts));
  }
  return whole;
}

}  // namespace braze::reference
