#include <braze/ops/resize.h>

#include <cmath>
#include <numeric>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

__extension__ using Wide = __int128;

/// Tables have an entry for each output of an axis.
constexpr std::int64_t length_limit = std::int64_t{1} << 24;

/// Where each of `m` outputs lies among `n` inputs.
class Positions {
 public:
  Positions(std::int64_t n, std::int64_t m, double scale, ResizeCoordinates coordinates)
      : n_(n), m_(m) {
    const double length = scale == 0 ? static_cast<double>(m) : static_cast<double>(n) * scale;
    const bool aligns = coordinates == ResizeCoordinates::align_corners;
    if (m == 1 && (aligns || coordinates == ResizeCoordinates::pytorch_half_pixel)) return;
    const bool centres = !aligns && coordinates != ResizeCoordinates::asymmetric;
    if (length == static_cast<double>(m)) {
      slope_ = 2 * (aligns ? n - 1 : n);
      offset_ = centres ? n - m : 0;
      denominator_ = 2 * (aligns ? m - 1 : m);
    } else if (!aligns) {
      inexact_ = Inexact{.outputs = scale, .shift = centres ? 0.5 : 0};
    } else if (n > 1 && length > 1) {
      inexact_ = Inexact{.outputs = (static_cast<long double>(n) * scale) - 1,
                         .inputs = static_cast<long double>(n - 1)};
    }
  }

  /// The input that output `i` rounds to.
  std::int64_t source(std::int64_t i, NearestRounding rounding) const {
    if (!inexact_) {
      // Negative positions truncate toward 0, where they would be clamped anyway.
      const Wide whole = (numerator(i) + bias(rounding)) / denominator_;
      return static_cast<std::int64_t>(std::clamp<Wide>(whole, 0, n_ - 1));
    }
    const double at = inexact_position(i);
    switch (rounding) {
    case NearestRounding::half_down: return std::llround(std::ceil(at - 0.5));
    case NearestRounding::half_up: return std::llround(at);
    case NearestRounding::floor: return std::llround(std::floor(at));
    default: return std::llround(std::ceil(at));
    }
  }

  /// How far output `i` is past the input below it, if it lies between two.
  double fraction(std::int64_t i) const {
    if (inexact_) {
      // A far position has too few bits left for its fraction, so the whole part comes off first.
      const auto [outputs, inputs, shift] = *inexact_;
      const std::int64_t below = source(i, NearestRounding::floor);
      const long double rest = std::fma(-(static_cast<long double>(below) + shift), outputs,
                                        (static_cast<long double>(i) + shift) * inputs);
      return std::clamp(static_cast<double>(rest / outputs), 0.0, 1.0);
    }
    return static_cast<double>(numerator(i) % denominator_) / static_cast<double>(denominator_);
  }

  /// `source`, but for its clamp, as a function of `i`. There is none unless the length changes by
  /// a whole factor: a table is faster than any other division.
  std::optional<IndexExpr> formula(const IndexExpr& i, NearestRounding rounding) const {
    const std::int64_t common = std::gcd(slope_, denominator_);
    if (inexact_ || (slope_ > common && denominator_ > common)) return std::nullopt;
    return floor_div(
        (i * (slope_ / common)) + llvm::divideFloorSigned(offset_ + bias(rounding), common),
        denominator_ / common);
  }

  std::int64_t inputs() const { return n_; }
  std::int64_t outputs() const { return m_; }

 private:
  /// `(i + shift) * inputs / outputs - shift`.
  struct Inexact {
    long double outputs = 1;
    long double inputs = 1;
    double shift = 0;
  };

  Wide numerator(std::int64_t i) const { return (Wide{slope_} * i) + offset_; }

  /// What to add to a numerator so that rounding its quotient down rounds as asked.
  std::int64_t bias(NearestRounding rounding) const {
    switch (rounding) {
    case NearestRounding::half_down: return (denominator_ / 2) - 1;
    case NearestRounding::half_up: return denominator_ / 2;
    case NearestRounding::floor: return 0;
    default: return denominator_ - 1;
    }
  }

  double inexact_position(std::int64_t i) const {
    const auto [outputs, inputs, shift] = *inexact_;
    const double scale = static_cast<double>(outputs) / static_cast<double>(inputs);
    return std::clamp(((static_cast<double>(i) + shift) / scale) - shift, 0.0,
                      static_cast<double>(n_ - 1));
  }

  std::int64_t n_;
  std::int64_t m_;
  // `(slope * i + offset) / denominator`, with an even denominator, unless a scale rules it out.
  std::int64_t slope_ = 0;
  std::int64_t offset_ = 0;
  std::int64_t denominator_ = 2;
  std::optional<Inexact> inexact_;
};

/// A constant that broadcasts against `x`, with `values` along `axis`.
template <class T>
Value table(GraphBuilder& builder, const std::vector<T>& values, Value x, unsigned axis) {
  Extents shape(rank_of(x) - axis, 1);
  shape[0] = std::ssize(values);
  return builder.constant(View(values, Shape(shape)));
}

Value sample(GraphBuilder& builder, Value x, unsigned axis, const Positions& positions,
             NearestRounding rounding) {
  if (const auto at = positions.formula(IndexExpr::variable(axis), rounding)) {
    return builder.reindex_axis(x, axis, positions.outputs(), *at);
  }
  std::vector<std::int64_t> sources(positions.outputs());
  for (auto [i, source] : llvm::enumerate(sources)) source = positions.source(i, rounding);
  Extents shape(shape_of(x));
  shape[axis] = positions.outputs();
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  map[axis] = IndexExpr::variable(shape.size());
  return ir::GatherOp::create(builder, mlir::RankedTensorType::get(shape, element_of(x)), x, map,
                              table(builder, sources, x, axis), positions.inputs(),
                              /*fault=*/nullptr);
}

/// An output that falls on an input takes half of it twice, because a weight of 0 would make NaN of
/// an infinity.
template <class T>
Value blend(GraphBuilder& builder, Value x, unsigned axis, const Positions& positions) {
  std::vector<T> below_weights;
  std::vector<T> above_weights;
  bool blends = false;
  for (std::int64_t i = 0; i < positions.outputs(); ++i) {
    const bool is_between =
        positions.source(i, NearestRounding::floor) != positions.source(i, NearestRounding::ceil);
    const double fraction = is_between ? positions.fraction(i) : 0.5;
    below_weights.push_back(static_cast<T>(1 - fraction));
    above_weights.push_back(static_cast<T>(fraction));
    blends = blends || is_between;
  }
  const Value below = sample(builder, x, axis, positions, NearestRounding::floor);
  if (!blends) return below;
  const Value above = sample(builder, x, axis, positions, NearestRounding::ceil);
  const Value part = builder.apply<ir::MulOp>(below, table(builder, below_weights, x, axis));
  return builder.apply<ir::FmaOp>(above, table(builder, above_weights, x, axis), part);
}

void check_scales(GraphBuilder& builder, const std::vector<double>& scales, std::size_t rank) {
  const auto is_valid = [](double scale) { return scale > 0 && std::isfinite(scale); };
  if (scales.empty() || (scales.size() == rank && std::ranges::all_of(scales, is_valid))) return;
  builder.fail("the scales are [{}]; expected none, or {} that are finite and positive",
               fmt::join(scales, ", "), rank);
}

}  // namespace

Expr resize(const Operand& x, const Shape& shape, const ResizeOptions& options) {
  GraphBuilder builder("resize", x);
  const bool is_linear = options.mode == Interpolation::linear;
  const Value source = builder.tensor(x, is_linear ? Elements::floats : Elements::any);
  const Shape from = shape_of(source);
  if (from.rank() != shape.rank()) {
    builder.fail("cannot resize shape {} to {}; expected the same rank", from, shape);
  }
  check_scales(builder, options.scales, shape.rank());
  if (shape.elements() == 0) {
    return builder.finish(builder.reindex(source, as_array(shape), ir::Coordinates(shape.rank())));
  }
  if (from.elements() == 0)
    builder.fail("cannot resize shape {}, which is empty, to {}", from, shape);

  Value result = is_linear ? builder.widen(source) : source;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const double scale = options.scales.empty() ? 0 : options.scales[axis];
    if (from[axis] == shape[axis] && (scale == 0 || scale == 1)) continue;
    if (shape[axis] > length_limit) {
      builder.fail("axis {} of shape {} is past the limit of 2^24 for a resized axis", axis, shape);
    }
    Extents step(shape_of(result));
    step[axis] = shape[axis];
    builder.check(ir::check_size(step));
    const Positions positions(from[axis], shape[axis], scale, options.coordinates);
    if (!is_linear) {
      result = sample(builder, result, axis, positions, options.rounding);
    } else {
      result = element_of(result).isF64() ? blend<double>(builder, result, axis, positions)
                                          : blend<float>(builder, result, axis, positions);
    }
  }
  return builder.finish(is_linear ? builder.carry(result, element_of(source)) : result);
}

}  // namespace braze
