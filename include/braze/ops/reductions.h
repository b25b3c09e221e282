// Reductions over any axes. NaN propagates, and results have the type of `x` except as noted.
#pragma once

#include <braze/graph.h>
#include <braze/ops/axes.h>

#include <optional>

namespace braze {

/// The shape of a reduction's result.
struct ReduceOptions {
  /// Leaves the reduced axes in place, with length 1.
  bool keep_dims = false;
};

/// Of numbers; integers wrap. Over nothing, 0. The error of a float sum grows as a pairwise sum's.
BRAZE_API Expr sum(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// Of numbers; integers wrap. Over nothing, 1.
BRAZE_API Expr product(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// Of every type. Over nothing, minus infinity or the type's lowest value.
BRAZE_API Expr reduce_max(const Operand& x, const Axes& axes = Axes::all(),
                          const ReduceOptions& options = {});

/// Of every type. Over nothing, infinity or the type's highest value.
BRAZE_API Expr reduce_min(const Operand& x, const Axes& axes = Axes::all(),
                          const ReduceOptions& options = {});

/// Of `bool`. Over nothing, false.
BRAZE_API Expr any(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// Of `bool`. Over nothing, true.
BRAZE_API Expr all(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// `sum(abs(x))`, of numbers.
BRAZE_API Expr l1_norm(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// `sqrt(sum(x * x))`, of floats. The squares are not scaled, so in `f32` those of elements beyond
/// about 1e19 overflow, and those below 1e-19 lose digits.
BRAZE_API Expr l2_norm(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// `log(sum(exp(x)))`, of floats, without overflow. Over nothing, minus infinity.
BRAZE_API Expr logsumexp(const Operand& x, const Axes& axes = Axes::all(),
                         const ReduceOptions& options = {});

/// The options of `mean`.
struct MeanOptions {
  bool keep_dims = false;
  /// A `bool` that broadcasts to the shape of `x`. Where it is false an element is ignored, even
  /// NaN. A mean of no true elements is 0.
  std::optional<Expr> mask = {};
};

/// Of numbers. Integers are summed in 64 bits, and the quotient truncates. Over nothing, NaN or 0.
BRAZE_API Expr mean(const Operand& x, const Axes& axes = Axes::all(),
                    const MeanOptions& options = {});

/// The options of `variance`.
struct VarianceOptions {
  bool keep_dims = false;
  /// As for `mean`.
  std::optional<Expr> mask = {};
  /// The divisor is `max(count - correction, 0)`: 1 gives the sample variance.
  double correction = 0;
};

/// The mean of the squared distances from the mean, of floats.
BRAZE_API Expr variance(const Operand& x, const Axes& axes = Axes::all(),
                        const VarianceOptions& options = {});

/// The options of `argmax` and `argmin`.
struct ArgOptions {
  bool keep_dims = false;
  /// Picks the last of equal elements, or of NaNs, in place of the first.
  bool last = false;
};

/// The `i64` position of the first NaN, or else of the first greatest element. Over several axes it
/// is the row-major position among them. Over nothing it is an error.
BRAZE_API Expr argmax(const Operand& x, const Axes& axes = Axes::all(),
                      const ArgOptions& options = {});

/// As `argmax`, for the least element.
BRAZE_API Expr argmin(const Operand& x, const Axes& axes = Axes::all(),
                      const ArgOptions& options = {});

}  // namespace braze
