// Resize's cubic mode, as four weighted gathers along each axis.
#pragma once

#include "node_context.h"

namespace braze::importer {

struct Cubic {
  /// The kernel's slope at a distance of 1.
  double coefficient = 0;
  /// Whether taps outside the input are dropped, and the others scaled up. Otherwise they repeat
  /// the edge.
  bool excludes_outside = false;
};

/// `x` has a float type. Of `options`, it takes the coordinates and the scales.
Expr resize_cubically(const Expr& x, const Dims& shape, const ResizeOptions& options,
                      const Cubic& cubic);

}  // namespace braze::importer
