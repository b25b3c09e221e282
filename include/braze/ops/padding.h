// Padding and cropping.
#pragma once

#include <braze/graph.h>

#include <cstdint>

namespace braze {

/// What lies beyond the ends of `a b c`, as in `numpy.pad`.
enum class PadMode : std::uint8_t {
  constant,   ///< `v v | a b c | v v`
  edge,       ///< `a a | a b c | c c`
  reflect,    ///< `c b | a b c | b a`
  symmetric,  ///< `b a | a b c | c b`
  wrap,       ///< `b c | a b c | a b`
};

/// How `pad` fills the border.
struct PadOptions {
  PadMode mode = PadMode::constant;
  /// For `PadMode::constant`: a number, or an `Expr` with one element.
  Operand value = 0;
};

/// Adds `begin[i]` elements before axis `i`, and `end[i]` after it. Each list has an amount for
/// every axis. Negative amounts crop, and crop first. An amount may exceed its axis, but only
/// `PadMode::constant` can pad an empty one, or crop more than it holds.
BRAZE_API Expr pad(const Operand& x, const PerAxis& begin, const PerAxis& end,
                   const PadOptions& options = {});

}  // namespace braze
