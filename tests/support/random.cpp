#include "tests/support/random.h"

#include <algorithm>
#include <cmath>

namespace braze::test {

using reference::highest;
using reference::lowest;

std::vector<Real> special_values(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  std::vector<Real> sizes = {0, 1, 2, 3, highest(dtype)};
  if (is_float(dtype)) {
    const Real epsilon = reference::ulp(dtype, 1);
    const Real tiny = reference::ulp(dtype, 0);
    sizes.insert(sizes.end(), {0.5, 1.5, 2.5, 0.5L - (epsilon / 4), 1 + epsilon, 100, 256, 65504,
                               tiny, tiny / epsilon, (1 / epsilon) - 0.5L, (1 / epsilon) + 1,
                               0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L, reference::infinity});
  } else {
    const auto width = static_cast<Real>(8 * size_of(dtype));
    sizes.insert(sizes.end(), {7, width - 1, width, width + 1, highest(dtype) - 1, -lowest(dtype),
                               std::ceil(highest(dtype) / 2), 0x1p24L + 1, 0x1p53L + 1});
  }
  std::vector<Real> values;
  for (const Real size : sizes) {
    for (const Real x : {size, -size}) {
      if (is_float(dtype) || (x >= lowest(dtype) && x <= highest(dtype))) values.push_back(x);
    }
  }
  if (is_float(dtype)) values.push_back(NAN);
  return values;
}

PerAxis Random::permutation(int count) {
  PerAxis order;
  for (int i = 0; i < count; ++i) {
    order.push_back(i);
    std::swap(order[i], order[below(i + 1)]);
  }
  return order;
}

Real Random::number(DType dtype, Fill fill) {
  if (dtype == DType::boolean) return below(2);
  if (fill == Fill::coarse) {
    const Real steps = below(17) - (is_unsigned_integer(dtype) ? 0 : 8);
    return is_float(dtype) ? steps / 4 : steps;
  }
  if (is_float(dtype)) return static_cast<Real>(static_cast<std::int64_t>(bits())) * 0x1p-61L;
  const int spare = 63 - below(8 * static_cast<std::int64_t>(size_of(dtype)));
  const std::uint64_t size = bits() >> spare;
  return reference::wrap(dtype, is_signed_integer(dtype) && one_in(2) ? ~size : size);
}

Array Random::array(DType dtype, const Shape& shape, Fill fill) {
  std::vector<Real> numbers(shape.elements());
  for (Real& x : numbers) x = number(dtype, fill);
  if (fill == Fill::special && !numbers.empty()) {
    // Few enough that most rows and windows hold none, and so have a result worth checking.
    const std::vector<Real> specials = special_values(dtype);
    for (int left = 1 + static_cast<int>(std::cbrt(numbers.size())); left > 0; --left) {
      const int position = below(std::ssize(numbers));
      const Real poison = pick<Real>({NAN, reference::infinity, -reference::infinity});
      numbers[position] = is_float(dtype) && one_in(3) ? poison : pick(specials);
    }
  }
  return Array::of(dtype, shape, numbers);
}

Layout Random::layout(const Shape& shape, LayoutKind kind) {
  const int rank = shape.rank();
  if (kind == LayoutKind::dense || rank == 0) return Layout::dense(shape);
  if (kind == LayoutKind::permuted) return Layout::ordered(shape, permutation(rank));

  // The kind's mark is on this axis, and on some of the others.
  const int marked = below(rank);
  const auto is_marked = [&](int axis) { return axis == marked || one_in(rank + 1); };
  PerAxis steps(shape);
  if (kind == LayoutKind::tiled) {
    for (int axis = 0; axis < rank; ++axis) {
      steps[axis] = is_marked(axis) ? pick({2, 3, 4, 8, rank > 3 ? 5 : 16, rank > 2 ? 8 : 32}) : 1;
    }
    return Layout::tiled(shape, steps);
  }

  const bool row_major = !one_in(4);
  const PerAxis order = permutation(rank);
  std::int64_t stride = kind == LayoutKind::stepped ? pick({2, 2, 3, 4, 7}) : 1;
  for (int k = rank - 1; k >= 0; --k) {
    const int axis = row_major ? k : static_cast<int>(order[k]);
    std::int64_t room = std::max<std::int64_t>(shape[axis], 1);
    steps[axis] = stride;
    if (is_marked(axis)) {
      if (kind == LayoutKind::pitched) room += between(1, 5);
      if (kind == LayoutKind::reversed) steps[axis] = -stride;
      if (kind == LayoutKind::windowed) room = between(1, room);
      if (kind == LayoutKind::broadcast) {
        steps[axis] = 0;
        room = 1;
      }
    }
    stride *= room;
  }
  return Layout::strided(shape, steps);
}

}  // namespace braze::test
