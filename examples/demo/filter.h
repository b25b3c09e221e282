#pragma once

#include <braze/graph.h>

namespace demo {

/// How many pixels `filter` mirrors on each side.
inline constexpr int border = 16;

/// Mirrors the edges of an image, raises its contrast and softens it. Takes and gives bytes, as
/// `[height, width, channels]`. The last of two or four channels is alpha, whose contrast stays.
braze::Expr filter(const braze::Expr& image);

}  // namespace demo
