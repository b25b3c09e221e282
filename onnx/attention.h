// What the standard operators of attention share with ONNX Runtime's. Their tensors are
// `[batch, heads, steps, depth]`.
#pragma once

#include "node_context.h"

namespace braze::importer {

/// A tensor of three axes has its `heads` side by side in the last. One of four stays as it is.
Expr split_heads(const Expr& x, std::int64_t heads);
Expr join_heads(const Expr& x);
/// Neighbouring heads of `rows` share one of `matrices`.
Expr grouped_product(const Expr& rows, const Expr& matrices);
/// The scale of the scores where a node gives none: one over the square root of the depth.
double default_scale(const Expr& queries);
/// Turns the first pairs of each row of `x`. `cosines` and `sines` are `[batch, steps, pairs]`.
Expr rotate(const Expr& x, const Expr& cosines, const Expr& sines, bool is_interleaved);

}  // namespace braze::importer
