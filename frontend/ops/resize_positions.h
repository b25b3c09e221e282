// Where each output of a resized axis lies among the inputs.
#pragma once

#include <braze/ops/resize.h>

#include "frontend/graph_builder.h"

namespace braze::frontend {

/// Tables have an entry for each output of an axis.
inline constexpr std::int64_t max_resized_length = std::int64_t{1} << 24;

/// Gives tensors that broadcast against the one being resized. With constant lengths they are
/// tables, made now. With formulas they are operations, which give the same bits when a call runs
/// them.
class Positions {
 public:
  struct Weights {
    Value below;
    Value above;
    /// Whether any output lies between two inputs. It is null if that is known to be so.
    Value blends;
  };

  /// For `m` outputs among `n` inputs, along an axis that `trailing` others follow. `scale` is 0,
  /// or as in `ResizeOptions`.
  Positions(GraphBuilder& builder, const Size& n, const Size& m, std::size_t trailing, double scale,
            ResizeCoordinates coordinates);

  const Size& inputs() const { return n_; }
  const Size& outputs() const { return m_; }

  /// The `i64` input that each output rounds to.
  Value sources(NearestRounding rounding) const;
  /// The same, but for its clamp, as a function of the output `i`. There is none unless the length
  /// changes by a whole factor: a table is faster than any other division.
  std::optional<IndexExpr> formula(const IndexExpr& i, NearestRounding rounding) const;
  /// The weights of the inputs on either side, or nothing if no output is between two. An output
  /// that falls on an input takes half of it twice, since a weight of 0 makes NaN of an infinity.
  std::optional<Weights> weights(mlir::Type element) const;

 private:
  /// `(i + shift) * inputs / outputs - shift`.
  struct Inexact {
    long double outputs = 1;
    long double inputs = 1;
    double shift = 0;
  };

  bool is_whole_length(double scale) const;
  bool is_constant() const { return n_.is_constant() && m_.is_constant(); }
  Size bias(NearestRounding rounding) const;
  Extents shape() const;

  std::int64_t source(std::int64_t i, NearestRounding rounding) const;
  bool is_between(std::int64_t i) const;
  double fraction(std::int64_t i) const;
  template <class T>
  std::optional<Weights> weight_tables() const;

  Value real(double number) const;
  Value numerators(const Size& bias) const;
  Value shifted_outputs(double shift) const;
  Value fractions(Value below) const;
  Value build_sources(NearestRounding rounding) const;

  GraphBuilder& builder_;
  Size n_;
  Size m_;
  std::size_t trailing_;
  // `(slope * i + offset) / (2 * half)`, unless a scale rules it out.
  Size slope_ = 0;
  Size offset_ = 0;
  Size half_ = 1;
  std::optional<Inexact> inexact_;
  /// By rounding, once they have been built.
  mutable std::array<Value, 4> sources_;
};

}  // namespace braze::frontend
