// Resizing by kernels that reach further than two neighbours.
#pragma once

#include "frontend/composition.h"

namespace braze::frontend {

/// The weight of an element at a `distance` that is not negative, by Keys's kernel with slope `a`.
Expr cubic_weight(const Expr& distance, double a);

/// `resize` in a mode that blends. The shape and the scales have been checked, and nothing is
/// empty.
Expr resize_by_filter(const Composition& c, const Expr& x, const Dims& shape,
                      const ResizeOptions& options);

/// The float type that elements of `dtype` are blended in, and a blend as that type again.
DType blending_type(DType dtype);
Expr from_blend(const Expr& blend, DType dtype);

}  // namespace braze::frontend
