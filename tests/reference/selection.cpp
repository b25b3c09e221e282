// Operations that keep as many elements as their data says. What they decide by is known exactly.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Box = std::array<Real, 4>;

Real overlap(const Box& a, const Box& b) {
  const auto common = [&](int axis) {
    const auto [a_low, a_high] = std::minmax(a.at(axis), a.at(axis + 2));
    const auto [b_low, b_high] = std::minmax(b.at(axis), b.at(axis + 2));
    return std::max<Real>(std::min(a_high, b_high) - std::max(a_low, b_low), 0);
  };
  const auto area = [](const Box& box) { return std::fabs((box[2] - box[0]) * (box[3] - box[1])); };
  const Real shared = common(0) * common(1);
  return shared / (area(a) + area(b) - shared);
}

}  // namespace

Array nonzero(const Array& x) {
  std::vector<Real> coordinates;
  for_each_position(x.shape(), [&](const Position& at) {
    if (x.at(at).low != 0) coordinates.insert(coordinates.end(), at.begin(), at.end());
  });
  return transpose(
      Array::of(DType::i64, {std::ssize(coordinates) / x.rank(), x.rank()}, coordinates));
}

Array compress(const Array& x, const Array& keep, std::int64_t axis) {
  return gather(x, squeeze(nonzero(keep), 0), axis);
}

Array non_max_suppression(const Array& boxes, const Array& scores) {
  const Array order = argsort(scores, -1, SortOrder::descending);
  std::vector<Real> rows;
  std::vector<Box> kept;
  for_each_position(scores.shape(), [&](const Position& at) {
    if (at[2] == 0) kept.clear();
    const std::int64_t which = std::llrint(order.at(at).low);
    Box box;
    for (int corner = 0; corner < 4; ++corner)
      box.at(corner) = boxes.at({at[0], which, corner}).low;
    if (std::ranges::any_of(kept, [&](const Box& other) { return overlap(box, other) > 0.5L; }))
      return;
    kept.push_back(box);
    for (const std::int64_t number : {at[0], at[1], which})
      rows.push_back(static_cast<Real>(number));
  });
  return Array::of(DType::i64, {std::ssize(rows) / 3, 3}, rows);
}

}  // namespace braze::reference
