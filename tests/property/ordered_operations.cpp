// Random running values, sorts, updates and scans.
#include <algorithm>

#include "tests/property/operations.h"

namespace braze::test {
namespace {

using reference::with_extent;
using Result = std::optional<Named>;

// Where a half float is stored it is rounded, and the reference would carry it further.
bool is_stored_whole(DType dtype) { return reference::carried(dtype) == dtype; }
bool is_whole_number(DType dtype) { return is_number(dtype) && is_stored_whole(dtype); }

// `f(x, axis, options)` is the running value.
template <typename F>
Operation running(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    if (x.rank() == 0) return {};
    Random& random = builder.random();
    const int axis = random_axis(random, x);
    const CumulativeOptions options{.exclusive = random.one_in(3), .reverse = random.one_in(3)};
    if (!Builder::affordable(x.shape().elements() * x.array.extent(axis) / 8)) return {};
    return builder.apply(
        fmt::format("axis {}, exclusive {}, reverse {}", axis, options.exclusive, options.reverse),
        [&](const auto& y) { return f(y, axis, options); }, x);
  };
  return {name, Family::reduction, is_number, make};
}

// `f(x, k, axis, order)` is the selection.
template <typename F>
Operation ordering(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    if (x.rank() == 0) return {};
    Random& random = builder.random();
    const int axis = random_axis(random, x);
    const std::int64_t k = random.between(0, x.array.extent(axis));
    const bool descends = random.one_in(2);
    const SortOrder order = descends ? SortOrder::descending : SortOrder::ascending;
    return builder.apply(
        fmt::format("k {}, axis {}, descending {}", k, axis, descends),
        [&](const auto& y) { return f(y, k, axis, order); }, x);
  };
  return {name, Family::reduction, is_stored_whole, make};
}

// Indices of `shape` for axes that take turns to be as long as `extents`. They may be `beyond` an
// end.
Named indices_for(Builder& builder, const Shape& shape, const PerAxis& extents, int beyond = 0) {
  Random own(builder.random().bits());
  // A layout may repeat the index for one axis in the place of another's.
  const std::int64_t least = std::ranges::min(extents);
  std::vector<Real> numbers;
  for (int i = 0; i < shape.elements(); ++i) {
    const std::int64_t reach =
        (builder.has_plain_layouts() ? extents[i % extents.size()] : least) + beyond;
    numbers.push_back(static_cast<Real>(own.between(-reach, reach - 1)));
  }
  return builder.input(Array::of(own.pick({DType::i32, DType::i64}), shape, numbers));
}

// Rows of coordinates for some leading axes of `x`.
Named points_in(Builder& builder, const Named& x, int beyond = 0) {
  Random& random = builder.random();
  const PerAxis extents(std::span(x.shape().begin(), random.below(x.rank()) + 1));
  return indices_for(
      builder,
      {random.pick({0, 1, 3, 9, Builder::affordable(x.shape().elements() * 70) ? 70 : 9}),
       extents.size()},
      extents, beyond);
}

bool can_index(const Named& x) {
  return x.rank() > 0 && x.shape().elements() > 0 && Builder::affordable(x.shape().elements() * 9);
}

UpdateOptions random_scatter(Random& random, DType dtype) {
  return {.combine = static_cast<CombineMode>(random.below(is_float(dtype) ? 6 : 5)),
          .drop_out_of_range = random.one_in(3)};
}

std::string to_string(const UpdateOptions& options) {
  return fmt::format("combine {}, drops {}", static_cast<int>(options.combine),
                     options.drop_out_of_range);
}

Result random_gather_nd(Builder& builder, const Named& x) {
  if (!can_index(x)) return {};
  return builder.apply(
      "", [](const auto& y, const auto& at) { return gather_nd(y, at); }, x, points_in(builder, x));
}

Result random_update_slice(Builder& builder, const Named& x) {
  if (!can_index(x)) return {};
  Random& random = builder.random();
  const int axis = x.array.axis(random_axis(random, x));
  const std::int64_t length = random.between(1, x.shape()[axis]);
  const auto offset = static_cast<Real>(random.between(0, x.shape()[axis] - length));
  const Named start = builder.input(Array::of(DType::i64, {}, {offset}));
  const Named values = builder.tensor(x.dtype(), with_extent(x.shape(), axis, length));
  return builder.apply(
      fmt::format("axis {}", axis),
      [&](const auto& y, const auto& at, const auto& z) { return update_slice(y, axis, at, z); }, x,
      start, values);
}

Result random_scatter_elements(Builder& builder, const Named& x) {
  if (!can_index(x)) return {};
  Random& random = builder.random();
  const int axis = x.array.axis(random_axis(random, x));
  const UpdateOptions options = random_scatter(random, x.dtype());
  const Shape shape = with_extent(
      x.shape(), axis,
      random.pick({0, 1, 2, 9, Builder::affordable(x.shape().elements() * 70) ? 70 : 9}));
  const Named indices =
      indices_for(builder, shape, x.shape()[axis], options.drop_out_of_range ? 2 : 0);
  const Named values = builder.broadcastable(x.dtype(), shape);
  return builder.apply(
      fmt::format("axis {}, {}", axis, to_string(options)),
      [&](const auto& y, const auto& at, const auto& z) {
        return scatter_elements(y, at, z, axis, options);
      },
      x, indices, values);
}

Result random_scatter_nd(Builder& builder, const Named& x) {
  if (!can_index(x)) return {};
  const UpdateOptions options = random_scatter(builder.random(), x.dtype());
  const Named indices = points_in(builder, x, options.drop_out_of_range ? 1 : 0);
  PerAxis shape = indices.shape()[0];
  for (std::int64_t axis = indices.shape()[1]; axis < x.rank(); ++axis) {
    shape.push_back(x.array.extent(axis));
  }
  const Named values = builder.broadcastable(x.dtype(), shape);
  return builder.apply(
      to_string(options),
      [&](const auto& y, const auto& at, const auto& z) { return scatter_nd(y, at, z, options); },
      x, indices, values);
}

// The state is reversed at each step, so that it cannot be overwritten while it is read.
Result random_scan(Builder& builder, const Named& x) {
  if (x.rank() < 2 || x.shape()[0] == 0 || x.shape()[0] > 64) return {};
  const ScanOptions options{.reverse = builder.random().one_in(3)};
  const bool gives_state = builder.random().one_in(3);
  const Shape item(std::span(x.shape().begin() + 1, x.shape().end()));
  const Named initial = builder.tensor(x.dtype(), item);
  const Named floor = builder.broadcastable(x.dtype(), item);
  return builder.apply(
      fmt::format("reverse {}, state {}", options.reverse, gives_state),
      [&]<typename T>(const T& y, const T& first, const T& least) {
        using Values = std::vector<T>;
        using LoopStep =
            std::conditional_t<std::is_same_v<T, Expr>, braze::LoopStep, reference::LoopStep>;
        const auto body = [&](const Values& state, const Values& items) {
          const T next = maximum(flip(state[0], -1) - items[0], least);
          return LoopStep{.state = {next}, .outputs = {minimum(next, state[0])}};
        };
        const LoopStep whole = scan(body, Values{first}, Values{y}, options);
        return gives_state ? whole.state[0] : whole.outputs[0];
      },
      x, initial, floor);
}

}  // namespace

std::vector<Operation> ordered_operations() {
  return {
      running("cumsum", [](const auto& x, int axis, auto how) { return cumsum(x, axis, how); }),
      running("cumprod", [](const auto& x, int axis, auto how) { return cumprod(x, axis, how); }),
      ordering("sort",
               [](const auto& x, auto, int axis, SortOrder order) { return sort(x, axis, order); }),
      ordering("argsort", [](const auto& x, auto, int axis,
                             SortOrder order) { return argsort(x, axis, order); }),
      ordering("top_k", [](const auto& x, auto k, int axis,
                           SortOrder order) { return top_k(x, k, axis, order).values; }),
      {"gather_nd", Family::view, any_type, random_gather_nd},
      {"update_slice", Family::view, is_stored_whole, random_update_slice},
      {"scatter_elements", Family::view, is_whole_number, random_scatter_elements},
      {"scatter_nd", Family::view, is_whole_number, random_scatter_nd},
      {"scan", Family::reduction, is_whole_number, random_scan},
  };
}

}  // namespace braze::test
