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

/// Adds numbers. Integers wrap, and float error grows as in a pairwise sum. An empty sum is 0.
BRAZE_API Expr sum(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// Multiplies numbers. Integers wrap. An empty product is 1.
BRAZE_API Expr product(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// The greatest element, for any type. With no elements it is minus infinity, or the lowest value.
BRAZE_API Expr reduce_max(const Operand& x, const Axes& axes = Axes::all(),
                          const ReduceOptions& options = {});

/// The least element, for any type. With no elements it is infinity, or the highest value.
BRAZE_API Expr reduce_min(const Operand& x, const Axes& axes = Axes::all(),
                          const ReduceOptions& options = {});

/// Whether any element of a `bool` tensor is true. With no elements it is false.
BRAZE_API Expr any(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// Whether every element of a `bool` tensor is true. With no elements it is true.
BRAZE_API Expr all(const Operand& x, const Axes& axes = Axes::all(),
                   const ReduceOptions& options = {});

/// `sum(abs(x))`, of numbers.
BRAZE_API Expr l1_norm(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// `sqrt(sum(x * x))`, of floats. The squares are not scaled, so in `f32` those of elements beyond
/// about 1e19 overflow, and those below 1e-19 lose digits.
BRAZE_API Expr l2_norm(const Operand& x, const Axes& axes = Axes::all(),
                       const ReduceOptions& options = {});

/// `log(sum(exp(x)))`, of floats, without overflow. With no elements it is minus infinity.
BRAZE_API Expr logsumexp(const Operand& x, const Axes& axes = Axes::all(),
                         const ReduceOptions& options = {});

/// The options of `mean`.
struct MeanOptions {
  bool keep_dims = false;
  /// A `bool` that broadcasts to the shape of `x`. Where it is false an element is ignored, even
  /// NaN. A mean of no true elements is 0.
  std::optional<Expr> mask = {};
};

/// Averages numbers. Integers add in 64 bits, and the quotient truncates. Empty means are NaN or 0.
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
/// is the row-major position among them. An empty axis is an error.
BRAZE_API Expr argmax(const Operand& x, const Axes& axes = Axes::all(),
                      const ArgOptions& options = {});

/// As `argmax`, for the least element.
BRAZE_API Expr argmin(const Operand& x, const Axes& axes = Axes::all(),
                      const ArgOptions& options = {});

/// The options of `cumsum` and `cumprod`.
struct CumulativeOptions {
  /// Whether a result leaves out its own element.
  bool exclusive = false;
  /// Whether to run from the end of the axis.
  bool reverse = false;
};

/// The sum, or the product, of each element and all before it. The running value of `f32` is an
/// `f64`.
BRAZE_API Expr cumsum(const Operand& x, std::int64_t axis = -1,
                      const CumulativeOptions& options = {});
BRAZE_API Expr cumprod(const Operand& x, std::int64_t axis = -1,
                       const CumulativeOptions& options = {});

}  // namespace braze
