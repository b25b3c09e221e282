// The steps of a formula on whole ranges of sizes at once.
#pragma once

#include "steps.h"

namespace braze::runtime {

/// A range of integers that includes both its ends.
struct Interval {
  bool is_point() const { return least == most; }
  bool contains(int64_t value) const { return least <= value && value <= most; }

  int64_t least = 0;
  int64_t most = 0;
};

inline Interval hull(Interval a, Interval b) {
  return {lesser(a.least, b.least), greater(a.most, b.most)};
}

inline bool read(Number number, const Interval* values, Interval& result) {
  return !__builtin_add_overflow(number.constant, values[number.slot].least, &result.least) &&
         !__builtin_add_overflow(number.constant, values[number.slot].most, &result.most);
}

/// For an operation whose extremes lie at the ends of its operands.
inline bool apply_at_corners(Operation operation, Interval a, Interval b, Interval& result) {
  result = {INT64_MAX, INT64_MIN};
  for (int corner = 0; corner < 4; ++corner) {
    int64_t value = 0;
    if (!apply(operation, corner < 2 ? a.least : a.most, corner % 2 == 0 ? b.least : b.most, value))
      return false;
    result = hull(result, {value, value});
  }
  return true;
}

/// Bounds the result. Returns false if it may overflow, or if a test may fail. It is exact where
/// both operands are points.
inline bool apply(Operation operation, Interval a, Interval b, Interval& result) {
  if (a.is_point() && b.is_point()) return apply_at_corners(operation, a, b, result);
  switch (operation) {
  case Operation::mod:
    if (b.is_point() && apply_at_corners(Operation::floor_div, a, b, result) && result.is_point())
      break;
    result = {0, greater(b.most, 1) - 1};
    return true;
  case Operation::gcd:
    if (lesser(a.least, b.least) == INT64_MIN) return false;
    result = {0, greater(hull(a, b).most, -hull(a, b).least)};
    if (a.least > 0) result = {1, a.most};
    if (b.least > 0) result = {1, lesser(result.most, b.most)};
    return true;
  case Operation::not_equal: return a.most < b.least || b.most < a.least;
  default: break;
  }
  return apply_at_corners(operation, a, b, result);
}

}  // namespace braze::runtime
