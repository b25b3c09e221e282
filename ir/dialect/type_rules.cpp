#include "ir/dialect/type_rules.h"

#include <mlir/IR/TypeUtilities.h>

#include <cmath>

#include "ir/index/conditions.h"
#include "ir/index/domain.h"

namespace braze::ir {

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

std::string describe(ArrayRef<std::int64_t> values) {
  return llvm::formatv("[{0}]", llvm::make_range(values.begin(), values.end()));
}

std::string describe(Sizes values) { return describe(llvm::ArrayRef(examples_of(values))); }

std::string describe(mlir::Type element) {
  if (element.isInteger(1)) return "bool";
  if (element.isBF16()) return "bf16";
  const char* letter = element.isUnsignedInteger() ? "u" : "i";
  return llvm::formatv("{0}{1}", element.isFloat() ? "f" : letter, element.getIntOrFloatBitWidth());
}

bool contains(Elements family, mlir::Type element) {
  switch (family) {
  case Elements::numbers: return !element.isInteger(1);
  case Elements::floats: return element.isFloat();
  case Elements::integers: return element.isInteger() && !element.isInteger(1);
  case Elements::bits: return element.isInteger();
  case Elements::booleans: return element.isInteger(1);
  case Elements::any: break;
  }
  return true;
}

Error check_element(mlir::Type element, Elements accepted) {
  if (contains(accepted, element)) return Error::success();
  constexpr std::array names = {"",
                                "a float or integer type",
                                "a float type",
                                "an integer type",
                                "an integer type or bool",
                                "bool"};
  return refuse("expected {0}, not {1}; convert it with cast",
                names.at(llvm::to_underlying(accepted)), describe(element));
}

Error check_same_element(mlir::Type a, mlir::Type b) {
  if (a == b) return Error::success();
  return refuse("types {0} and {1} differ; convert one with cast", describe(a), describe(b));
}

Error check_size(Sizes shape) {
  std::uint64_t example = 1;
  for (const Size& extent : shape) {
    if (extent < 0) return refuse("shape {0} has a negative extent", describe(shape));
    if (extent.example() > 0)
      example = llvm::SaturatingMultiply<std::uint64_t>(example, extent.example());
  }
  if (std::cmp_greater(example, element_limit))
    return refuse("shape {0} is past the limit of 2^46 elements", describe(shape));
  if (are_constant(shape)) return Error::success();
  Size count = 1;
  for (const Size& extent : shape) count *= max(extent, 1);
  assume_at_most(count, element_limit);
  return Error::success();
}

Expected<std::int64_t> resolve_axis(std::int64_t axis, std::int64_t rank, Sizes shape) {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  if (rank == 0) return refuse("axis {0} is out of range for shape [], which has no axes", axis);
  return refuse("axis {0} is out of range for shape {1}; expected {2} to {3}", axis,
                describe(shape), -rank, rank - 1);
}

Size magnitude(const IndexExpr& e, Sizes shape) {
  constexpr std::int64_t too_large = index_limit + 1;
  const auto size_of = [](const Size& size) {
    return std::cmp_greater(llvm::AbsoluteValue(size.example()), index_limit) ? Size(too_large)
                                                                              : max(size, -size);
  };
  Size total = size_of(e.constant_term());
  for (const auto& [atom, coefficient] : e.terms()) {
    Size bound;
    if (atom.kind() == IndexExpr::Kind::variable) {
      bound = shape[atom.id()] - 1;
    } else {
      const Size lhs = magnitude(atom.lhs(), shape);
      const Size rhs = magnitude(atom.rhs(), shape);
      bound = max(lhs, rhs);
      // Dividing shrinks the value, but does not excuse an operand that is already too large.
      if (bound > index_limit) return too_large;
      if (atom.kind() == IndexExpr::Kind::floor_div) bound = ceil_div(lhs, rhs);
      if (atom.kind() == IndexExpr::Kind::mod) bound = rhs - 1;
    }
    bound = max(bound, 1);
    const Size factor = size_of(coefficient);
    if (factor.example() > (too_large - total.example()) / bound.example()) return too_large;
    total += bound * factor;
  }
  return total;
}

Error check_map(ArrayRef<IndexExpr> map, Sizes shape, std::size_t count) {
  if (map.size() != count) {
    return refuse("the map gives {0} coordinates; expected {1}", map.size(), count);
  }
  for (const auto& [axis, e] : llvm::enumerate(map)) {
    if (e.size() > atom_limit) {
      return refuse("coordinate {0} of the map is past the limit of {1} terms", axis, atom_limit);
    }
    std::size_t needed = 0;
    e.for_each_atom([&](const IndexExpr& atom) {
      if (atom.kind() != IndexExpr::Kind::variable) return;
      needed = std::max<std::size_t>(needed, atom.id() + 1);
    });
    if (needed > shape.size()) {
      return refuse("the map uses axis {0}, which shape {1} does not have", needed - 1,
                    describe(shape));
    }
    if (magnitude(e, shape) > index_limit) {
      return refuse("coordinate {0} of the map can pass the limit of 2^56 over shape {1}", axis,
                    describe(shape));
    }
  }
  return Error::success();
}

Expected<Extents> broadcast_shape(Sizes a, Sizes b) {
  Extents result(a.size() >= b.size() ? a : b);
  const Sizes shorter = a.size() >= b.size() ? b : a;
  for (auto [extent, other] : llvm::zip(llvm::reverse(result), llvm::reverse(shorter))) {
    if (other.is(1) || same(extent, other)) continue;
    if (extent.is(1) || assume_equal(extent, other)) {
      if (extent.is(1) || other.is_constant()) extent = other;
    } else if (extent == 1) {
      extent = other;
    } else if (other != 1) {
      // An export goes on to the sizes at which this does not happen.
      Conditions::record(extent, Relation::not_equal, other);
      return refuse(
          "shapes {0} and {1} do not broadcast; counting from the last axis, extents must be "
          "equal or 1",
          describe(a), describe(b));
    }
  }
  if (same(result, a) || same(result, b)) return result;
  if (Error error = check_size(result)) return error;
  return result;
}

Expected<Extents> broadcast_shape(mlir::ValueRange tensors) {
  Extents result;
  for (const mlir::Value tensor : tensors) {
    Expected<Extents> joined = broadcast_shape(result, shape_of(tensor));
    if (!joined) return joined;
    result = std::move(*joined);
  }
  return result;
}

Error check_broadcast(Sizes shape, Sizes target) {
  const auto stretches = [](const Size& from, const Size& to) {
    if (from.is(1) || assume_equal(from, to) || from == 1) return true;
    Conditions::record(from, Relation::not_equal, to);
    return false;
  };
  if (shape.size() <= target.size() &&
      std::ranges::equal(shape, target.take_back(shape.size()), stretches)) {
    return Error::success();
  }
  return refuse(
      "shape {0} does not broadcast to {1}; counting from the last axis, each extent must be "
      "equal or 1",
      describe(shape), describe(target));
}

Expected<Extents> reduced_shape(Sizes shape, ArrayRef<std::int64_t> axes) {
  Extents result;
  ArrayRef<std::int64_t> left = axes;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!left.empty() && left.front() == axis) {
      left = left.drop_front();
    } else {
      result.push_back(shape[axis]);
    }
  }
  if (left.empty()) return result;
  return refuse("{0} are not ascending axes of shape {1}", describe(axes), describe(shape));
}

Expected<Extents> concatenated_shape(mlir::ValueRange parts, std::int64_t axis) {
  if (parts.empty()) return refuse("expected at least one tensor");
  const Sizes first = shape_of(parts[0]);
  if (axis < 0 || axis >= std::ssize(first)) {
    return refuse("shape {0} has no axis {1}", describe(first), axis);
  }
  Extents result(first);
  result[axis] = 0;
  for (const auto& [position, part] : llvm::enumerate(parts)) {
    if (Error error = check_same_element(element_of(parts[0]), element_of(part))) return error;
    const Sizes shape = shape_of(part);
    if (shape.size() != first.size() || shape.take_front(axis) != first.take_front(axis) ||
        shape.drop_front(axis + 1) != first.drop_front(axis + 1)) {
      return refuse("tensor {0} has shape {1}, and tensor 0 has {2}; only axis {3} may differ",
                    position, describe(shape), describe(first), axis);
    }
    if (Error error = check_size(shape)) return error;
    result[axis] += shape[axis];
    if (Error error = check_size(result)) return error;
  }
  return result;
}

Expected<Extents> padded_shape(Sizes shape, PadMode mode, Sizes begin, Sizes end) {
  if (begin.size() != shape.size() || end.size() != shape.size()) {
    return refuse("amounts {0} and {1} do not match shape {2}; expected {3} in each list",
                  describe(begin), describe(end), describe(shape), shape.size());
  }
  Extents result;
  for (const auto& [axis, length, before, after] : llvm::enumerate(shape, begin, end)) {
    if (min(before, after) < -element_limit || max(before, after) > element_limit) {
      return refuse("amounts {0} and {1} are past the limit of 2^46 elements", before, after);
    }
    const Size cropped = max(-before, 0) + max(-after, 0);
    // A constant border may be cropped too, as long as the result has a length.
    if (mode == PadMode::constant ? length + before + after < 0 : cropped > length) {
      return refuse("cannot crop {0} elements from axis {1} of shape {2}", cropped, axis,
                    describe(shape));
    }
    result.push_back(length + before + after);
    if (mode != PadMode::constant && cropped == length && result.back() > 0) {
      return refuse("axis {0} of shape {1} has no elements{2} for mode {3}; use mode constant",
                    axis, describe(shape), cropped > 0 ? " left" : "", stringifyPadMode(mode));
    }
  }
  if (Error error = check_size(result)) return error;
  return result;
}

Error check_power(double p) {
  if (p > 0 && std::isfinite(p)) return Error::success();
  return refuse("p is {0}; expected a finite, positive number", llvm::format("%g", p));
}

}  // namespace braze::ir
