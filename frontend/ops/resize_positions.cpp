#include "frontend/ops/resize_positions.h"

#include <cmath>
#include <numeric>

namespace braze::frontend {
namespace {

__extension__ using Wide = __int128;

/// Doubles hold every integer up to here.
constexpr std::int64_t exact_limit = std::int64_t{1} << 53;

/// `n` and `m` in lowest terms, if those are numbers. `m` is positive.
///
/// A resize by a whole factor is a view, and any other is a gather. The order of a later sum
/// depends on which it is, so a whole factor must be found even where the lengths are symbols.
std::pair<Size, Size> ratio_of(GraphBuilder& builder, const Size& n, const Size& m) {
  const std::int64_t common = std::gcd(n.example(), m.example());
  const Size p = n.example() / common;
  const Size q = m.example() / common;
  if (same(n * q, m * p)) return {p, q};
  const bool is_whole = builder.is_retraced() && (mod(n, m) == 0 || mod(m, n) == 0);
  return is_whole && n * q == m * p ? std::pair(p, q) : std::pair(n, m);
}

}  // namespace

Positions::Positions(GraphBuilder& builder, const Size& n, const Size& m, std::size_t trailing,
                     double scale, ResizeCoordinates coordinates)
    : builder_(builder), n_(n), m_(m), trailing_(trailing) {
  const bool aligns = coordinates == ResizeCoordinates::align_corners;
  const bool centres = !aligns && coordinates != ResizeCoordinates::asymmetric;
  if (aligns && builder.is(m, 1)) return;
  if (coordinates == ResizeCoordinates::pytorch_half_pixel && m == 1) return;
  if (is_whole_length(scale)) {
    const auto [p, q] =
        aligns ? ratio_of(builder, n - 1, builder.most(m - 1, 1)) : ratio_of(builder, n, m);
    slope_ = 2 * p;
    offset_ = centres ? p - q : 0;
    half_ = q;
    // Past this, the numerators need the wider integers that only the tables are made with.
    if (is_constant() || n <= ir::index_limit / 4 / max_resized_length) return;
    n_ = n.fixed();
    m_ = m.fixed();
    for (Size* size : {&slope_, &offset_, &half_}) *size = size->example();
  } else if (!aligns) {
    inexact_ = Inexact{.outputs = scale, .shift = centres ? 0.5 : 0};
  } else {
    n_ = n.fixed();
    m_ = m.fixed();
    if (n_ > 1 && m_ > 1 && n_.estimate() * scale > 1) {
      inexact_ = Inexact{.outputs = (static_cast<long double>(n_.example()) * scale) - 1,
                         .inputs = static_cast<long double>(n_.example() - 1)};
    }
  }
}

/// Whether `n * scale`, as a double, is `m`.
bool Positions::is_whole_length(double scale) const {
  if (scale == 0) return true;
  // Most scales are short fractions of a power of two, as every `f32` is. The product is then
  // exact.
  for (int bits = 0; !is_constant() && bits <= 32; ++bits) {
    const double numerator = std::ldexp(scale, bits);
    if (numerator != std::floor(numerator) || numerator > 0x1p32) continue;
    const auto p = static_cast<std::int64_t>(numerator);
    if (assume_at_most(n_, exact_limit / p)) return n_ * p == m_ * (std::int64_t{1} << bits);
  }
  return static_cast<double>(n_.fixed()) * scale == static_cast<double>(m_.fixed());
}

/// What to add to a numerator so that rounding its quotient down rounds as asked.
Size Positions::bias(NearestRounding rounding) const {
  switch (rounding) {
  case NearestRounding::half_down: return half_ - 1;
  case NearestRounding::half_up: return half_;
  case NearestRounding::floor: return 0;
  default: return (2 * half_) - 1;
  }
}

Extents Positions::shape() const {
  Extents shape(1 + trailing_, 1);
  shape[0] = m_;
  return shape;
}

std::optional<IndexExpr> Positions::formula(const IndexExpr& i, NearestRounding rounding) const {
  if (inexact_ || !slope_.is_constant() || !half_.is_constant()) return std::nullopt;
  const Size denominator = 2 * half_;
  const Size common = gcd(slope_, denominator);
  if (slope_ > common && denominator > common) return std::nullopt;
  return floor_div((i * floor_div(slope_, common)) + floor_div(offset_ + bias(rounding), common),
                   floor_div(denominator, common));
}

// Tables.

std::int64_t Positions::source(std::int64_t i, NearestRounding rounding) const {
  if (!inexact_) {
    // Negative positions truncate toward 0, where they would be clamped anyway.
    const Wide whole = ((Wide{slope_.example()} * i) + (offset_ + bias(rounding)).example()) /
                       (2 * half_).example();
    return static_cast<std::int64_t>(std::clamp<Wide>(whole, 0, n_.example() - 1));
  }
  const auto [outputs, inputs, shift] = *inexact_;
  const double scale = static_cast<double>(outputs) / static_cast<double>(inputs);
  const double at =
      std::clamp(((static_cast<double>(i) + shift) / scale) - shift, 0.0, (n_ - 1).estimate());
  switch (rounding) {
  case NearestRounding::half_down: return std::llround(std::ceil(at - 0.5));
  case NearestRounding::half_up: return std::llround(at);
  case NearestRounding::floor: return std::llround(std::floor(at));
  default: return std::llround(std::ceil(at));
  }
}

bool Positions::is_between(std::int64_t i) const {
  return source(i, NearestRounding::floor) != source(i, NearestRounding::ceil);
}

/// How far output `i` is past the input below it, if it lies between two.
double Positions::fraction(std::int64_t i) const {
  if (!inexact_) {
    const Wide numerator = (Wide{slope_.example()} * i) + offset_.example();
    return static_cast<double>(numerator % (2 * half_).example()) / (2 * half_).estimate();
  }
  // A far position has too few bits left for its fraction, so the whole part comes off first.
  const auto [outputs, inputs, shift] = *inexact_;
  const double below = static_cast<double>(source(i, NearestRounding::floor)) + shift;
  const double at = static_cast<double>(i) + shift;
  const auto scale = static_cast<double>(outputs);
  const double rest =
      inputs == 1 && outputs == scale
          ? std::fma(-below, scale, at) / scale
          : static_cast<double>(std::fma(-static_cast<long double>(below), outputs, at * inputs) /
                                outputs);
  return std::clamp(rest, 0.0, 1.0);
}

template <class T>
std::optional<Positions::Weights> Positions::weight_tables() const {
  std::vector<T> below;
  std::vector<T> above;
  bool blends = false;
  for (std::int64_t i = 0; i < m_.example(); ++i) {
    const double part = is_between(i) ? fraction(i) : 0.5;
    below.push_back(static_cast<T>(1 - part));
    above.push_back(static_cast<T>(part));
    blends = blends || is_between(i);
  }
  if (!blends) return std::nullopt;
  const Shape table = ir::examples_of(shape());
  return Weights{builder_.constant(View(below, table)), builder_.constant(View(above, table))};
}

// Operations.

Value Positions::real(double number) const {
  return builder_.splat(builder_.getF64FloatAttr(number));
}

Value Positions::numerators(const Size& bias) const {
  return builder_.iota(shape(), (IndexExpr::variable(0) * slope_) + (offset_ + bias));
}

Value Positions::shifted_outputs(double shift) const {
  const Value i =
      builder_.cast(builder_.iota(shape(), IndexExpr::variable(0)), builder_.getF64Type());
  return builder_.apply<ir::AddOp>(i, real(shift));
}

Value Positions::fractions(Value below) const {
  GraphBuilder& b = builder_;
  const mlir::Type f64 = b.getF64Type();
  if (!inexact_) {
    const Value denominator = b.integer(2 * half_);
    const Value rest = b.apply<ir::SubOp>(numerators(0), b.apply<ir::MulOp>(below, denominator));
    return b.apply<ir::DivOp>(b.cast(rest, f64), b.cast(denominator, f64));
  }
  const Value scale = real(static_cast<double>(inexact_->outputs));
  const Value whole = b.apply<ir::AddOp>(b.cast(below, f64), real(inexact_->shift));
  const Value rest =
      b.apply<ir::FmaOp>(b.apply<ir::NegOp>(whole), scale, shifted_outputs(inexact_->shift));
  return b.apply<ir::ClipOp>(b.apply<ir::DivOp>(rest, scale), real(0), real(1));
}

Value Positions::sources(NearestRounding rounding) const {
  Value& known = sources_.at(llvm::to_underlying(rounding));
  if (!known) known = build_sources(rounding);
  return known;
}

Value Positions::build_sources(NearestRounding rounding) const {
  GraphBuilder& b = builder_;
  if (is_constant()) {
    const auto table_of = [&]<class Index>(std::vector<Index> table) {
      for (auto [i, entry] : llvm::enumerate(table))
        entry = static_cast<Index>(source(i, rounding));
      return b.cast(b.constant(View(table, Shape(ir::examples_of(shape())))), b.getI64Type());
    };
    // A kernel clamps narrow, unsigned indices in one instruction.
    return n_ <= INT32_MAX ? table_of(std::vector<std::uint32_t>(m_.example()))
                           : table_of(std::vector<std::int64_t>(m_.example()));
  }
  const Value last = b.integer(n_ - 1);
  if (!inexact_) {
    const Value whole = b.apply<ir::DivOp>(numerators(bias(rounding)), b.integer(2 * half_));
    return b.apply<ir::ClipOp>(whole, b.integer(0), last);
  }
  const Value scaled = b.apply<ir::DivOp>(shifted_outputs(inexact_->shift),
                                          real(static_cast<double>(inexact_->outputs)));
  const Value at = b.apply<ir::ClipOp>(b.apply<ir::SubOp>(scaled, real(inexact_->shift)), real(0),
                                       b.cast(last, b.getF64Type()));
  Value whole = rounding == NearestRounding::half_down
                    ? b.apply<ir::CeilOp>(b.apply<ir::SubOp>(at, real(0.5)))
                : rounding == NearestRounding::ceil ? b.apply<ir::CeilOp>(at)
                                                    : b.apply<ir::FloorOp>(at);
  if (rounding == NearestRounding::half_up) {
    const Value is_up = b.apply<ir::GreaterEqualOp>(b.apply<ir::SubOp>(at, whole), real(0.5));
    whole = b.apply<ir::AddOp>(whole, b.cast(is_up, b.getF64Type()));
  }
  return b.cast(whole, b.getI64Type());
}

std::optional<Positions::Weights> Positions::weights(mlir::Type element) const {
  if (is_constant()) return element.isF64() ? weight_tables<double>() : weight_tables<float>();
  GraphBuilder& b = builder_;
  Value blends;
  if (inexact_) {
    // An output that is between two inputs stays so in any longer axis.
    std::int64_t i = 0;
    while (i < m_.example() && !is_between(i)) ++i;
    if (i == m_ || source(i, NearestRounding::ceil) >= n_) {
      n_.fixed();
      return std::nullopt;
    }
  } else {
    // With two inputs or more, some output is between two unless every numerator divides evenly.
    const Size remainders = (mod(slope_, 2 * half_) + mod(offset_, 2 * half_)) * b.least(n_ - 1, 1);
    if (b.is(remainders, 0)) return std::nullopt;
    if (!b.is_retraced()) blends = b.apply<ir::NotEqualOp>(b.integer(remainders), b.integer(0));
  }
  const Value below = sources(NearestRounding::floor);
  const Value between = b.apply<ir::NotEqualOp>(below, sources(NearestRounding::ceil));
  const Value part = b.apply<ir::WhereOp>(between, fractions(below), real(0.5));
  return Weights{b.cast(b.apply<ir::SubOp>(real(1), part), element), b.cast(part, element), blends};
}

}  // namespace braze::frontend
