// Positions that are data: what gathers and updates share.
#pragma once

#include "frontend/graph_builder.h"
#include "ir/dialect/symbols.h"

namespace braze::frontend {

/// The message of a fault, which may mention sizes that only a call knows.
struct Message {
  Message& operator<<(const char* words) {
    text += words;
    return *this;
  }
  Message& operator<<(const Size& size) {
    if (!size.is_constant()) details.push_back(size);
    text += size.is_constant() ? std::to_string(size.example()) : std::string{ir::detail_mark};
    return *this;
  }
  Message& operator<<(Sizes shape) {
    *this << "[";
    llvm::interleave(shape, [&](const Size& extent) { *this << extent; }, [&] { *this << ", "; });
    return *this << "]";
  }
  /// Makes a call fail with this message if an index of `gather` is out of range.
  void attach_to(ir::GatherOp gather, const GraphBuilder& builder) const;

  std::string text;
  Extents details;
};

Message out_of_range(Sizes shape, std::int64_t axis);
Message leaves_axis(Sizes shape, std::int64_t axis, const Size& length);

/// Counts the negative `indices` from the end of an axis of `length`.
Value from_start(GraphBuilder& builder, Value indices, const Size& length);
/// Whether each of `positions` is from 0 up to `extent`.
Value is_below(GraphBuilder& builder, Value positions, const Size& extent);
/// The same positions. A call fails with `fault` unless they are below `extent`.
Value checked(GraphBuilder& builder, Value positions, const Size& extent, const Message& fault);
/// Appends `count` axes of length 1, so that `x` broadcasts against the axes before those.
Value align(GraphBuilder& builder, Value x, std::int64_t count);

/// The operands of a `gather` or an `update` whose other tensor has `shape`.
struct Points {
  Extents shape;
  ir::Coordinates map;
  Value index;
  Size extent = 1;
  /// Where each coordinate was in range, and so did not have to be clamped.
  Value valid;
};

/// The points that the rows of `indices` name in a tensor of `shape`, as for `gather_nd`.
Points locate_points(GraphBuilder& builder, Sizes shape, Value indices, std::int64_t batch_axes,
                     bool faults);

}  // namespace braze::frontend
