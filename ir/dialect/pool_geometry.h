// Where the windows of a pool lie.
#pragma once

#include "ir/dialect/type_rules.h"

namespace braze::ir {

/// A pool's windows as they were asked for. Empty lists mean ones, or no padding.
struct PoolWindows {
  llvm::ArrayRef<std::int64_t> kernel, strides, dilations;
  AutoPad padding = AutoPad::notset;
  llvm::ArrayRef<std::int64_t> begin, end;
  bool ceil_mode = false;
  bool channels_last = false;
};

template <class PoolOp>
PoolWindows windows_of(PoolOp op) {
  const llvm::ArrayRef<std::int64_t> none;
  return {.kernel = op.getKernel(),
          .strides = op.getStrides().value_or(none),
          .dilations = op.getDilations().value_or(none),
          .padding = op.getPadding(),
          .begin = op.getBegin().value_or(none),
          .end = op.getEnd().value_or(none),
          .ceil_mode = op.getCeilMode(),
          .channels_last = op.getChannelsLast()};
}

/// The windows along one axis. Tap `k` of window `i` is at `i * stride + k * dilation - begin`.
struct PoolAxis {
  unsigned axis = 0;
  Size length;
  Size kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// The padding that was declared, which ceil mode may overhang.
  Size begin;
  Size end;
  Size outputs;

  /// From a window's first tap to its last.
  Size extent() const { return (dilation * (kernel - 1)) + 1; }
  /// From the first tap of the first window to the last of the last.
  Size reach() const { return ((outputs - 1) * stride) + extent(); }
};

struct PoolGeometry {
  /// Outermost first.
  llvm::SmallVector<PoolAxis, 3> axes;
  Extents result;
};

/// The first of the `count` axes of `shape` that a pool acts on.
llvm::Expected<unsigned> first_pooled_axis(Sizes shape, std::size_t count, bool channels_last);

/// On success, every window holds an element of the input.
llvm::Expected<PoolGeometry> pool_geometry(Sizes shape, const PoolWindows& windows);

}  // namespace braze::ir
