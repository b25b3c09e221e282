// Writing at positions that are known only at run time.
//
// Each function gives a changed copy of `x`. Where a call passes the same memory for `x` and for
// the result, only the changed elements are written. Half floats are rounded, since they are
// stored. Indices are as for a gather. Of repeated ones the last wins, or they combine in row-major
// order.
#pragma once

#include <braze/graph.h>

#include <cstdint>

namespace braze {

/// What becomes of an element that values are written to.
enum class CombineMode : std::uint8_t {
  replace,
  add,
  multiply,
  max,
  min,
  /// The mean of the element and all its values. Integers round down.
  mean,
};

/// The options of `scatter_elements` and `scatter_nd`.
struct UpdateOptions {
  CombineMode combine = CombineMode::replace;
  /// A value whose index is outside its axis is never written. Unless this is set, the call throws.
  bool drop_out_of_range = false;
};

/// Replaces the elements of `axis` from `start` on, where `start` has one element. Along the other
/// axes, `values` has the lengths of `x`. The call throws if the slice leaves the axis.
BRAZE_API Expr update_slice(const Operand& x, std::int64_t axis, const Operand& start,
                            const Operand& values);

/// The reverse of `take_along_axis`: each value goes to its own position, but with its index as the
/// coordinate along `axis`. `values` broadcasts to `indices`, which is no longer than `x` along the
/// other axes.
BRAZE_API Expr scatter_elements(const Operand& x, const Operand& indices, const Operand& values,
                                std::int64_t axis, const UpdateOptions& options = {});

/// The reverse of `gather_nd`: `values` broadcasts to the shape that it would give.
BRAZE_API Expr scatter_nd(const Operand& x, const Operand& indices, const Operand& values,
                          const UpdateOptions& options = {});

}  // namespace braze
