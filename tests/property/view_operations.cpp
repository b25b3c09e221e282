// Random views, gathers, padding and resizing.
#include <fmt/format.h>

#include <algorithm>

#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Result = std::optional<Named>;
using reference::with_extent;

constexpr int most_axes = 6;

template <typename Enum>
int ordinal(Enum value) {
  return static_cast<int>(value);
}

// Deals the prime factors of the extents, in order or not, to a new number of axes.
Result random_reshape(Builder& builder, const Named& x) {
  Random& random = builder.random();
  std::vector<std::int64_t> extents(random.between(1, 4), 1);
  const bool in_order = !random.one_in(3);
  int axis = 0;
  for (std::int64_t rest : x.shape()) {
    for (std::int64_t factor = 2; rest != 1;) {
      if (rest == 0 || factor * factor > rest) factor = rest;
      if (rest != 0 && rest % factor != 0) {
        ++factor;
        continue;
      }
      extents[in_order ? axis : random.below(std::ssize(extents))] *= factor;
      rest = rest == 0 ? 1 : rest / factor;
      if (axis + 1 < std::ssize(extents) && random.one_in(2)) ++axis;
    }
  }
  if (x.shape().elements() > 0 && random.one_in(4)) extents.back() = -1;
  return builder.apply(
      to_string(PerAxis(extents)), [&](const auto& y) { return reshape(y, extents); }, x);
}

Result random_flatten(Builder& builder, const Named& x) {
  if (x.rank() == 0) return builder.apply("", [](const auto& y) { return flatten(y); }, x);
  const int first = builder.random().below(x.rank());
  const std::int64_t last = builder.random().between(first, x.rank() - 1);
  return builder.apply(
      fmt::format("{}, {}", first, last), [&](const auto& y) { return flatten(y, first, last); },
      x);
}

Result random_squeeze(Builder& builder, const Named& x) {
  return builder.apply("", [](const auto& y) { return squeeze(y); }, x);
}

Result random_unsqueeze(Builder& builder, const Named& x) {
  if (x.rank() >= most_axes) return {};
  const std::int64_t axis = builder.random().between(-x.rank() - 1, x.rank());
  return builder.apply(fmt::to_string(axis), [&](const auto& y) { return unsqueeze(y, axis); }, x);
}

Result random_permute(Builder& builder, const Named& x) {
  const PerAxis order = builder.random().permutation(x.rank());
  return builder.apply(to_string(order), [&](const auto& y) { return permute(y, order); }, x);
}

Result random_transpose(Builder& builder, const Named& x) {
  if (x.rank() < 2) return {};
  const int a = random_axis(builder.random(), x);
  return builder.apply(
      fmt::format("{}, -1", a), [&](const auto& y) { return transpose(y, a, -1); }, x);
}

Result random_slice(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  Random& random = builder.random();
  const int axis = random_axis(random, x);
  const std::int64_t n = x.array.extent(axis);
  const int step = random.pick({1, 1, 1, 2, 2, 3, 5, -1, -2});
  std::int64_t start = random.between(0, n / 3);
  std::int64_t stop = random.one_in(2) ? INT64_MAX : -random.between(1, 1 + (n / 3));
  if (step < 0) {
    start = -1 - start;
    stop = -1 - stop;
  }
  return builder.apply(
      fmt::format("{}, {}, {}, {}", axis, start, stop, step),
      [&](const auto& y) { return slice(y, axis, start, stop, step); }, x);
}

Result random_flip(Builder& builder, const Named& x) {
  const PerAxis axes = random_axes(builder.random(), x);
  return builder.apply(to_string(axes), [&](const auto& y) { return flip(y, axes); }, x);
}

Result random_broadcast(Builder& builder, const Named& x) {
  Random& random = builder.random();
  PerAxis extents;
  if (random.one_in(2) && x.rank() < most_axes) extents.push_back(random.between(1, 3));
  for (const std::int64_t extent : x.shape()) {
    extents.push_back(extent == 1 ? random.pick({1, 2, 3, 19}) : extent);
  }
  const Shape shape(extents);
  if (!Builder::affordable(shape.elements())) return {};
  return builder.apply(to_string(shape), [&](const auto& y) { return broadcast(y, shape); }, x);
}

Result random_tile(Builder& builder, const Named& x) {
  PerAxis repeats;
  for (int axis = 0; axis < x.rank(); ++axis)
    repeats.push_back(builder.random().pick({1, 1, 2, 3}));
  if (!Builder::affordable(x.shape().elements() * Shape(repeats).elements())) return {};
  return builder.apply(to_string(repeats), [&](const auto& y) { return tile(y, repeats); }, x);
}

// Cuts in two, and joins the parts the other way round or keeps one.
Result random_split(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  Random& random = builder.random();
  const int axis = random_axis(random, x);
  const bool rejoin = random.one_in(2);
  const std::int64_t head = random.between(0, x.array.extent(axis) * 2 / 3);
  const std::vector<std::int64_t> lengths = {head, x.array.extent(axis) - head};
  const auto cut = [&](const auto& y) {
    auto parts = split(y, axis, lengths);
    std::ranges::reverse(parts);
    return rejoin ? concat(parts, axis) : parts[0];
  };
  return builder.apply(fmt::format("{}, [{}], then {}", axis, fmt::join(lengths, ", "),
                                   rejoin ? "concat them in reverse" : "keep the last"),
                       cut, x);
}

Result join(Builder& builder, const Named& x, bool stacks) {
  if ((stacks ? x.rank() >= most_axes : x.rank() == 0) ||
      !Builder::affordable(3 * x.shape().elements())) {
    return {};
  }
  Random& random = builder.random();
  const int axis = stacks ? random.below(x.rank() + 1) : x.array.axis(random_axis(random, x));
  const auto fits = [&](const Shape& shape) {
    return stacks || shape.rank() != x.rank()
               ? shape == x.shape()
               : with_extent(shape, axis, x.shape()[axis]) == x.shape();
  };
  std::vector<Named> parts = {x};
  for (int more = random.pick({1, 1, 2, 3, 5}); more > 0; --more) {
    const int kind = random.below(4);
    const int length = random.pick({0, 1, 1, 2, 3, 17});
    const int position = random.below(std::ssize(parts) + 1);
    Named part = x;
    if (kind < 2 && builder.second() != nullptr && fits(builder.second()->shape())) {
      part = builder.convert(*builder.second(), x.dtype());
    } else if (kind != 3) {
      const Shape shape = stacks ? x.shape() : with_extent(x.shape(), axis, length);
      if (Builder::affordable(4 * shape.elements())) part = builder.tensor(x.dtype(), shape);
    }
    parts.insert(parts.begin() + position, part);
  }
  std::vector<Expr> exprs;
  std::vector<Array> arrays;
  std::vector<std::string> names;
  for (const Named& part : parts) {
    exprs.push_back(part.expr);
    arrays.push_back(part.array);
    names.push_back(part.name);
  }
  return builder.define(
      stacks ? Twin{stack(exprs, axis), stack(arrays, axis)}
             : Twin{concat(exprs, axis), concat(arrays, axis)},
      fmt::format("{}({{{}}}, {})", builder.step().operation, fmt::join(names, ", "), axis));
}

Result random_concat(Builder& builder, const Named& x) { return join(builder, x, false); }
Result random_stack(Builder& builder, const Named& x) { return join(builder, x, true); }

Result random_sliding_window(Builder& builder, const Named& x) {
  if (x.rank() == 0 || x.rank() >= most_axes) return {};
  Random& random = builder.random();
  const int axis = random_axis(random, x);
  const int size = random.pick({1, 2, 3, 3, 5, 16});
  const int step = random.pick({1, 1, 2, 3});
  const int dilation = random.pick({1, 1, 2});
  if (dilation * (size - 1) >= x.array.extent(axis) ||
      !Builder::affordable(x.shape().elements() * size / step)) {
    return {};
  }
  return builder.apply(
      fmt::format("{}, {}, {}, {}", axis, size, step, dilation),
      [&](const auto& y) { return sliding_window(y, axis, size, step, dilation); }, x);
}

// Both pad the operand first, to a multiple of the block.
Result shuffle_pixels(Builder& builder, const Named& x, bool to_space) {
  if (x.rank() < 3 || !Builder::affordable(4 * x.shape().elements())) return {};
  const int block = builder.random().pick({2, 2, 3});
  const auto order =
      builder.random().pick({BlockOrder::channels_inner, BlockOrder::channels_outer});
  const PerAxis none(std::vector<int>(x.rank()));
  PerAxis extra = none;
  const int multiple = to_space ? block * block : block;
  for (int axis = x.rank() - (to_space ? 3 : 2); axis < x.rank() - (to_space ? 2 : 0); ++axis) {
    extra[axis] = (multiple - (x.shape()[axis] % multiple)) % multiple;
  }
  const auto shuffle = [&](auto y) {
    if (extra != none) y = pad(y, none, extra);
    return to_space ? depth_to_space(y, block, order) : space_to_depth(y, block, order);
  };
  return builder.apply(fmt::format("{}, order {}, after padding the ends by {}", block,
                                   ordinal(order), to_string(extra)),
                       shuffle, x);
}

Result random_depth_to_space(Builder& b, const Named& x) { return shuffle_pixels(b, x, true); }
Result random_space_to_depth(Builder& b, const Named& x) { return shuffle_pixels(b, x, false); }

Result triangle(Builder& builder, const Named& x, bool upper) {
  if (x.rank() < 2) return {};
  const int diagonal = builder.random().pick({0, 0, 1, -1, 5, -20});
  return builder.apply(
      fmt::to_string(diagonal),
      [&](const auto& y) { return upper ? triu(y, diagonal) : tril(y, diagonal); }, x);
}

Result random_tril(Builder& builder, const Named& x) { return triangle(builder, x, false); }
Result random_triu(Builder& builder, const Named& x) { return triangle(builder, x, true); }

// An index expression, in any type with the arithmetic of `Index`. It appends itself to `text`.
template <typename T>
T random_index(Random& random, const std::vector<T>& at, int favourite, int depth,
               std::string& text) {
  const auto operand = [&] { return random_index(random, at, favourite, depth - 1, text); };
  const int constant = random.pick({1, 2, 2, 3, 4, 7, 16, -1, -2, -3});
  const int kind = depth == 0 ? 0 : random.below(11);
  if (kind < 2) {
    const int axis = random.one_in(4) ? random.below(std::ssize(at)) : favourite;
    text += fmt::format("i{}", axis);
    return at[axis];
  }
  constexpr std::array<std::string_view, 9> names = {"add", "add", "mul", "div", "mod",
                                                     "abs", "min", "max", "sub"};
  text += fmt::format("{}(", names[kind - 2]);
  const T a = operand();
  T b = constant;
  if (kind == 3 || (kind > 7 && random.one_in(2))) {
    text += ", ";
    b = operand();
  } else if (kind != 7) {
    text += fmt::format(", {}", constant);
  }
  text += ")";
  switch (kind) {
  case 4: return a * b;
  case 5: return a / b;
  case 6: return a % b;
  case 7: return abs(a);
  case 8: return minimum(a, b);
  case 9: return maximum(a, b);
  case 10: return a - b;
  default: return a + b;
  }
}

Result random_reindex(Builder& builder, const Named& x) {
  Random& random = builder.random();
  const Named fill = builder.scalar(x.dtype());
  const std::uint64_t seed = random.bits();
  PerAxis extents;
  for (const std::int64_t extent : x.shape()) extents.push_back(extent + random.pick({0, 0, 1, 3}));
  if (extents.empty() || (random.one_in(4) && x.rank() < most_axes)) {
    extents.push_back(random.between(1, 4));
  }
  if (!Builder::affordable(8 * Shape(extents).elements())) return {};

  // Each call draws the same expressions again.
  const Random start(seed);
  std::string text;
  const auto map = [&]<typename T>(const std::vector<T>& at) {
    Random own = start;
    std::vector<T> source;
    text.clear();
    for (int axis = 0; axis < x.rank(); ++axis) {
      source.push_back(random_index(own, at, axis, own.below(4), text));
      text += "; ";
    }
    return source;
  };
  map(reference::Coordinates(extents.size()));
  return builder.apply(
      fmt::format("{}, {{{}}}", to_string(extents), text),
      [&](const auto& y, const auto& outside) { return reindex(y, extents, map, outside); }, x,
      fill);
}

// Reads through indices of `shape`, with `read(x, indices, options)`.
template <typename F>
Result indexed(Builder& builder, const Named& x, int axis, const Shape& shape,
               const std::string& parameters, std::int64_t reach, const F& read) {
  Random& random = builder.random();
  const std::int64_t n = x.array.extent(axis);
  OutOfRange policy = random.pick({OutOfRange::error, OutOfRange::clamp, OutOfRange::fill});
  if (n < reach + 1) policy = OutOfRange::fill;
  const DType dtype = random.pick({DType::i64, DType::i64, DType::i32, DType::i8, DType::u8,
                                   DType::u16, DType::u32, DType::u64});
  const bool computed = random.one_in(4) && policy != OutOfRange::error;
  const Named fill = builder.scalar(x.dtype());

  Random own(random.bits());
  std::vector<Real> numbers(shape.elements());
  for (Real& number : numbers) {
    std::int64_t index = own.between(-n - 2, n + 1);
    if (policy == OutOfRange::error)
      index = own.between(0, n - 1 - reach) - (own.one_in(3) ? n : 0);
    if (is_unsigned_integer(dtype) && index < 0) index += n;
    number = static_cast<Real>(index);
    if (number < reference::lowest(dtype) || number > reference::highest(dtype)) number = 0;
    if (policy != OutOfRange::error && own.one_in(16)) number = own.pick(special_values(dtype));
  }
  const Named indices =
      computed && builder.second() != nullptr && builder.second()->shape() == shape
          ? builder.convert(*builder.second(), dtype)
          : builder.input(Array::of(dtype, shape, numbers));
  return builder.apply(
      fmt::format("axis {}{}, policy {}", axis, parameters, ordinal(policy)),
      [&](const auto& y, const auto& at, const auto& outside) {
        return read(y, at, policy, outside);
      },
      x, indices, fill);
}

Result random_gather(Builder& builder, const Named& x) {
  if (x.rank() == 0 || x.rank() >= most_axes) return {};
  const int axis = random_axis(builder.random(), x);
  const auto shape = builder.random().pick<Shape>({{}, {3}, {2, 5}, {37}});
  if (!Builder::affordable(
          with_extent(x.shape(), x.array.axis(axis), shape.elements()).elements())) {
    return {};
  }
  return indexed(builder, x, axis, shape, "", 0,
                 [&](const auto& y, const auto& at, const auto& policy, const auto& fill) {
                   return gather(y, at, axis, {.out_of_range = policy, .fill = fill});
                 });
}

Result random_take_along_axis(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  Random& random = builder.random();
  const int axis = x.array.axis(random_axis(random, x));
  Shape shape = x.shape();
  if (random.one_in(2)) shape = with_extent(shape, axis, random.pick({1, 1, 2, 5}));
  if (!Builder::affordable(shape.elements())) return {};
  if (random.one_in(3)) shape = with_extent(shape, random.below(x.rank()), 1);
  return indexed(builder, x, axis, shape, "", 0,
                 [&](const auto& y, const auto& at, const auto& policy, const auto& fill) {
                   return take_along_axis(y, at, axis, {.out_of_range = policy, .fill = fill});
                 });
}

Result random_dynamic_slice(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  const int axis = random_axis(builder.random(), x);
  const std::int64_t n = x.array.extent(axis);
  const std::int64_t length = builder.random().between((n + 1) / 2, n);
  return indexed(builder, x, axis, {}, fmt::format(", length {}", length),
                 std::max<std::int64_t>(length - 1, 0),
                 [&](const auto& y, const auto& at, const auto& policy, const auto& fill) {
                   return dynamic_slice(y, axis, at, length,
                                        {.out_of_range = policy, .fill = fill});
                 });
}

Result random_pad(Builder& builder, const Named& x) {
  Random& random = builder.random();
  constexpr std::array<std::string_view, 5> modes = {"constant", "edge", "reflect", "symmetric",
                                                     "wrap"};
  const int mode = x.shape().elements() == 0 || random.one_in(4) ? 0 : random.below(modes.size());
  const Named value = builder.scalar(x.dtype());
  PerAxis begin;
  PerAxis end;
  std::int64_t elements = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool padded = axis + 2 >= x.rank() ? !random.one_in(4) : random.one_in(4);
    std::int64_t extent = x.shape()[axis];
    std::int64_t added = 0;
    for (PerAxis* side : {&begin, &end}) {
      const int amount = random.pick({0, 1, 1, 1, 2, 3, 5, 20, -1, -2});
      side->push_back(padded && -amount < extent ? amount : 0);
      (amount < 0 ? extent : added) += (*side)[axis];
    }
    elements *= extent + added;
  }
  if (!Builder::affordable(elements)) return {};
  builder.reached(fmt::format("{} padding", modes[mode]));
  return builder.apply(
      fmt::format("{}, {}, {}", to_string(begin), to_string(end), modes[mode]),
      [&](const auto& y, const auto& fill) {
        if (mode == 0) return pad(y, begin, end, {.value = fill});
        return pad(y, begin, end, {.mode = static_cast<PadMode>(mode)});
      },
      x, value);
}

Result random_resize(Builder& builder, const Named& x) {
  if (x.shape().elements() == 0) return {};
  Random& random = builder.random();
  const bool linear = random.one_in(2) && is_float(x.dtype());
  ResizeOptions options{.mode = linear ? Interpolation::linear : Interpolation::nearest,
                        .coordinates = static_cast<ResizeCoordinates>(random.below(4)),
                        .rounding = static_cast<NearestRounding>(random.below(4))};
  const bool scaled = random.one_in(4);
  PerAxis extents(x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool resized = axis + 3 >= x.rank() && !random.one_in(3);
    const std::int64_t n = extents[axis];
    const double scale = resized && n > 2 ? random.pick({0.5, 0.75, 1.5, 2.0}) : 1;
    if (resized) extents[axis] = random.between(1, 2 * n);
    if (scaled) {
      options.scales.push_back(scale);
      extents[axis] = static_cast<std::int64_t>(static_cast<double>(n) * scale);
    }
  }
  if (!Builder::affordable(2 * Shape(extents).elements())) return {};
  builder.reached(linear ? "linear resize" : "nearest resize");
  return builder.apply(
      fmt::format("{}, {}, coordinates {}, rounding {}, scales [{}]", to_string(extents),
                  linear ? "linear" : "nearest", ordinal(options.coordinates),
                  ordinal(options.rounding), fmt::join(options.scales, ", ")),
      [&](const auto& y) { return resize(y, extents, options); }, x);
}

}  // namespace

std::vector<Operation> view_operations() {
  return {
      {"reshape", Family::view, any_type, random_reshape, 3},
      {"flatten", Family::view, any_type, random_flatten},
      {"squeeze", Family::view, any_type, random_squeeze},
      {"unsqueeze", Family::view, any_type, random_unsqueeze},
      {"permute", Family::view, any_type, random_permute, 2},
      {"transpose", Family::view, any_type, random_transpose, 2},
      {"slice", Family::view, any_type, random_slice, 3},
      {"flip", Family::view, any_type, random_flip},
      {"broadcast", Family::view, any_type, random_broadcast},
      {"tile", Family::view, any_type, random_tile},
      {"split", Family::view, any_type, random_split},
      {"concat", Family::view, any_type, random_concat, 3},
      {"stack", Family::view, any_type, random_stack},
      {"sliding_window", Family::view, any_type, random_sliding_window},
      {"depth_to_space", Family::view, any_type, random_depth_to_space},
      {"space_to_depth", Family::view, any_type, random_space_to_depth},
      {"tril", Family::view, any_type, random_tril},
      {"triu", Family::view, any_type, random_triu},
      {"reindex", Family::view, any_type, random_reindex, 3},
      {"gather", Family::view, any_type, random_gather},
      {"take_along_axis", Family::view, any_type, random_take_along_axis},
      {"dynamic_slice", Family::view, any_type, random_dynamic_slice},
      {"resize", Family::view, any_type, random_resize, 2},
      {"pad", Family::window, any_type, random_pad, 7},
  };
}

}  // namespace braze::test
