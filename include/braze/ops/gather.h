// Reading at positions that are known only at run time.
//
// Indices may have any integer type. A negative one counts from the end of its axis.
#pragma once

#include <braze/graph.h>

#include <cstdint>

namespace braze {

/// What an index outside its axis does. It is never dereferenced.
enum class OutOfRange : std::uint8_t {
  /// The call throws, naming the operation, and its outputs are unspecified. An index that no
  /// output depends on may go unread, and so unchecked.
  error,
  /// It reads the nearer end.
  clamp,
  /// It gives `GatherOptions::fill`.
  fill,
};

/// How a gather treats its indices.
struct GatherOptions {
  OutOfRange out_of_range = OutOfRange::error;
  /// A number, or an `Expr` with one element.
  Operand fill = 0;
};

/// `numpy.take`: the result has the shape of `x`, with that of `indices` in place of `axis`.
BRAZE_API Expr gather(const Operand& x, const Operand& indices, std::int64_t axis = 0,
                      const GatherOptions& options = {});

/// `numpy.take_along_axis`: each element is the one of `x` at the same position, but with the index
/// as its coordinate along `axis`. The ranks must be equal, and the other axes broadcast.
BRAZE_API Expr take_along_axis(const Operand& x, const Operand& indices, std::int64_t axis,
                               const GatherOptions& options = {});

/// Each row along the last axis of `indices` has coordinates for some leading axes of `x`, and
/// picks what lies there. The first `batch_axes` of both are shared, and have no coordinates.
BRAZE_API Expr gather_nd(const Operand& x, const Operand& indices, std::int64_t batch_axes = 0,
                         const GatherOptions& options = {});

/// The `length` elements of `axis` from `start` on, where `start` has one element. `options` apply
/// to each position that falls outside the axis, on either side.
BRAZE_API Expr dynamic_slice(const Operand& x, std::int64_t axis, const Operand& start,
                             std::int64_t length, const GatherOptions& options = {});

}  // namespace braze
