#include "codegen/iteration.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/TypeUtilities.h>

#include <numeric>

#include "ir/index/polynomial.h"

namespace braze::codegen {
namespace {

using ir::IndexExpr;
using mlir::Value;
using Kind = IndexExpr::Kind;
namespace arith = mlir::arith;

template <typename Op>
Value apply(LaneBuilder& builder, Value a, Value b) {
  std::array operands{a, b};
  builder.unify(operands);
  return Op::create(builder, operands[0], operands[1]);
}

/// Neither a GPU nor a vector unit divides integers, so this multiplies by `2^62 / divisor`, 32
/// bits at a time. It is exact for an `i32` dividend and a divisor that are both below 2^31.
Value divide_by_formula(LaneBuilder& builder, Value dividend, const ir::Size& divisor) {
  constexpr std::int64_t half = std::int64_t{1} << 32;
  const ir::Size inverse = ceil_div(ir::Size(std::int64_t{1} << 62), divisor);
  const auto widen = [&](Value narrow) {
    mlir::Type type = builder.getI64Type();
    if (is_vector(narrow)) type = mlir::VectorType::get(width_of(narrow), type);
    return arith::ExtUIOp::create(builder, type, narrow);
  };
  const auto times = [&](const ir::Size& factor) {
    return apply<arith::MulIOp>(builder, widen(dividend), widen(builder.size(factor, 32)));
  };
  const Value low = apply<arith::ShRUIOp>(builder, times(mod(inverse, half)), builder.integer(32));
  const Value sum = apply<arith::AddIOp>(builder, times(floor_div(inverse, half)), low);
  return builder.resize(apply<arith::ShRUIOp>(builder, sum, builder.integer(30)), 32);
}

IndexExpr with_atom_replaced(const IndexExpr& e, const IndexExpr& atom, const IndexExpr& value) {
  if (e == atom) return value;
  if (e.kind() == Kind::variable) return e;
  return e.map_operands(
      [&](const IndexExpr& part) { return with_atom_replaced(part, atom, value); });
}

}  // namespace

Loop Loop::whole(unsigned variable, const ir::Size& extent) {
  return {variable, 0, extent, generous_bound(extent), /*varies=*/!extent.is_constant()};
}

std::int64_t generous_bound(const ir::Size& extent) {
  // An offset of a few times this much fits 32 bits.
  constexpr std::int64_t usual_limit = 1 << 22;
  if (const auto constant = extent.as_constant()) return *constant;
  return assume_at_most(extent, usual_limit) ? usual_limit : any_extent_bound;
}

IndexExpr nominal(const IndexExpr& offset) {
  constexpr std::int64_t far = 1024;
  if (!offset.has_symbols()) return offset;
  IndexExpr sum = offset.constant_term().example();
  for (const auto& [atom, coefficient] : offset.terms()) {
    const IndexExpr term = atom.map_sizes(std::mem_fn(&ir::Size::example));
    sum = sum + (term * coefficient.example() * (coefficient.is_constant() ? 1 : far));
  }
  return sum;
}

Iteration::Iteration(ir::Domain variables, bool narrow_scalars)
    : domain_(std::move(variables)),
      variables_(ir::identity_coordinates(domain_.variable_count())),
      narrow_scalars_(narrow_scalars) {}

IndexExpr Iteration::add_symbol(ir::Interval range, Value value, const ir::Size& grain) {
  const unsigned symbol = domain_.add_variable(std::move(range));
  bind(symbol, value);
  if (!grain.is(1)) grains_.emplace_back(IndexExpr::variable(symbol), grain);
  return IndexExpr::variable(symbol);
}

bool Iteration::is_multiple(const IndexExpr& e, const ir::Size& factor) const {
  const auto divides = [&](const auto& term) {
    const auto& [atom, coefficient] = term;
    if (always_divides(factor, coefficient)) return true;
    if (atom.kind() == IndexExpr::Kind::min || atom.kind() == IndexExpr::Kind::max) {
      return is_multiple(atom.lhs() * coefficient, factor) &&
             is_multiple(atom.rhs() * coefficient, factor);
    }
    return llvm::any_of(grains_, [&](const auto& known) {
      return known.first == atom && always_divides(factor, known.second * coefficient);
    });
  };
  return always_divides(factor, e.constant_term()) && llvm::all_of(e.terms(), divides);
}

IndexExpr Iteration::add_counter(ir::Interval range, Value value) {
  return counters_.emplace_back(add_symbol(std::move(range), value));
}

void Iteration::bind(unsigned symbol, Value value) {
  if (symbol >= values_.size()) values_.resize(symbol + 1);
  values_[symbol] = value;
}

void Iteration::replace(unsigned symbol, const IndexExpr& e) {
  for (IndexExpr& variable : variables_) variable = variable.substitute(symbol, e);
}

void Iteration::vectorize(unsigned variable, const IndexExpr& first, std::int64_t count,
                          llvm::ArrayRef<Loop> inner, std::int64_t register_lanes,
                          std::size_t planar) {
  const unsigned step = domain_.add_variable({0, count - 1});
  vectorized_ = variable;
  scalar_plus_lane_ = first + IndexExpr::variable(step);

  register_lanes_ = register_lanes;
  active_ = count;
  for (const Loop& loop : inner) active_ *= loop.extent;
  width_ = active_ < register_lanes ? llvm::PowerOf2Ceil(active_)
                                    : llvm::alignTo(active_, register_lanes);

  std::int64_t period = active_;
  const auto add_lanes = [&](unsigned symbol, std::int64_t begin, std::int64_t extent) {
    period /= extent;
    Offsets& values = lanes_.emplace_back(LaneSymbol{symbol}).values;
    for (const std::int64_t lane : llvm::seq(width_)) {
      values.push_back(begin + (std::min(lane, active_ - 1) / period % extent));
    }
  };
  const auto add_loops = [&](llvm::ArrayRef<Loop> loops) {
    for (const Loop& loop : loops)
      add_lanes(loop.variable, loop.begin.constant_term().fixed(), loop.extent);
  };
  add_loops(inner.take_front(planar));
  add_lanes(step, 0, count);
  add_loops(inner.drop_front(planar));
}

void Iteration::overlap_last_register() {
  Offsets& steps = lanes_.front().values;
  std::iota(steps.end() - register_lanes_, steps.end(), active_ - register_lanes_);
  active_ = width_;
}

void Iteration::keep_lanes(std::int64_t first, std::int64_t count) {
  for (LaneSymbol& lane : lanes_)
    lane.values = Offsets(llvm::ArrayRef(lane.values).slice(first, count));
  width_ = count;
  active_ = std::min(active_ - first, count);
}

Value Iteration::mask(LaneBuilder& builder) const {
  return builder.both(mask_, active_ < width_ ? builder.first_lanes(active_, width_) : Value());
}

IndexExpr Iteration::in_loops(const IndexExpr& e) const {
  IndexExpr result = domain_.simplify(e.substitute(variables_));
  for (const auto& [symbol, value] : refinements_) {
    if (result.depends_on(symbol)) result = domain_.simplify(result.substitute(symbol, value));
  }
  return result;
}

IndexExpr Iteration::in_lanes(const IndexExpr& e) const {
  // Simplify before the variable is split as well as after: the domain's facts about the variable
  // say nothing of its scalar and its lane.
  IndexExpr whole = in_loops(e);
  if (lanes_.empty() || !whole.depends_on(vectorized_)) return whole;
  const IndexExpr parts = domain_.simplify(whole.substitute(vectorized_, scalar_plus_lane_));
  const bool is_at_a_formula = scalar_plus_lane_.size() == 1 && scalar_plus_lane_.has_symbols();
  return is_at_a_formula ? with_known_lanes(parts) : parts;
}

IndexExpr Iteration::with_known_lanes(const IndexExpr& whole) const {
  IndexExpr e =
      whole.kind() == Kind::variable
          ? whole
          : whole.map_operands([&](const IndexExpr& part) { return with_known_lanes(part); });
  if (e.kind() != Kind::min && e.kind() != Kind::max && e.kind() != Kind::abs) return e;
  const IndexExpr distance = e.kind() == Kind::abs ? e.lhs() : e.lhs() - e.rhs();
  const IndexExpr lanes = distance - distance.constant_term();
  if (!lanes.has_variables() || !is_lane_constant(lanes)) return e;
  const IndexExpr known = lanes + distance.constant_term().fixed();
  if (e.kind() == Kind::abs) return abs(known);
  // One operand is the other plus `known`, and this keeps the one that the lanes share.
  const bool is_right = is_uniform(e.rhs());
  const IndexExpr rest = is_right ? known : -known;
  return (is_right ? e.rhs() : e.lhs()) + (e.kind() == Kind::min ? min(rest, 0) : max(rest, 0));
}

IndexExpr Iteration::counted_part(const IndexExpr& e) const {
  IndexExpr part;
  for (const IndexExpr& counter : counters_)
    part = add_multiple(part, counter, e.coefficient(counter));
  return part;
}

bool Iteration::is_uniform(const IndexExpr& e) const {
  return all_variables(e, [&](unsigned symbol) {
    return symbol < values_.size() && values_[symbol] && !is_vector(values_[symbol]);
  });
}

IndexExpr Iteration::uniform_part(const IndexExpr& e) const {
  IndexExpr part = e.constant_term();
  for (const auto& [atom, coefficient] : e.terms()) {
    if (is_uniform(atom)) part = part + (atom * coefficient);
  }
  return part;
}

bool Iteration::lanes_agree_on(const IndexExpr& margin) const {
  return is_vectorized() && !agreed_.empty() &&
         (llvm::is_contained(agreed_, margin) || llvm::is_contained(agreed_, -margin - 1));
}

std::optional<Bend> Iteration::agreed_bend(const IndexExpr& e) const {
  std::optional<Bend> first;
  if (agreed_.empty()) return first;
  const IndexExpr whole = in_loops(e);
  whole.for_each_atom([&](const IndexExpr& atom) {
    if (const auto margin = margin_of(atom); !first && margin && lanes_agree_on(*margin))
      first = bend_at(whole, atom);
  });
  return first;
}

bool Iteration::is_lane_constant(const IndexExpr& e) const {
  return !e.has_symbols() && all_variables(e, [&](unsigned symbol) {
    return llvm::any_of(lanes_, [&](const LaneSymbol& lane) { return lane.symbol == symbol; });
  });
}

Offsets Iteration::in_each_lane(const IndexExpr& e, std::int64_t lanes) const {
  Offsets point(domain_.variable_count());
  Offsets result;
  for (const std::int64_t lane : llvm::seq(lanes)) {
    for (const auto& [symbol, values] : lanes_) point[symbol] = values[lane];
    result.push_back(e.example_at(point));
  }
  return result;
}

std::optional<LanePattern> Iteration::pattern(const IndexExpr& e) const {
  IndexExpr base;
  // A number goes into the lanes' offsets, where it becomes part of an instruction. A formula
  // cannot.
  if (!e.constant_term().is_constant()) base = e.constant_term() - constant_part(e.constant_term());
  for (const auto& [atom, coefficient] : e.terms()) {
    if (is_uniform(atom)) {
      base = base + atom * coefficient;
    } else if (!is_lane_constant(atom) || !coefficient.is_constant()) {
      return std::nullopt;
    }
  }
  return LanePattern{base, in_each_lane(e - base, active_)};
}

Value Iteration::emit(LaneBuilder& builder, const IndexExpr& e) const {
  // Sums may wrap on the way, so only the result and the atoms' operands have to fit.
  const ir::Interval narrow{-(1 << 29), 1 << 29};
  bool fits = (narrow_scalars_ || !is_uniform(e)) && domain_.range(e).within(narrow);
  e.for_each_atom([&](const IndexExpr& atom) {
    fits = fits && domain_.range(atom.lhs()).within(narrow) &&
           domain_.range(atom.rhs()).within(narrow);
  });
  return emit_sum(builder, e, fits ? 32 : 64);
}

Value Iteration::emit_sum(LaneBuilder& builder, const IndexExpr& e, unsigned bits) const {
  const unsigned scalar_bits = narrow_scalars_ ? bits : 64;
  Value scalar;
  Value vector;
  const ir::Size formula = e.constant_term() - constant_part(e.constant_term());
  IndexExpr constant = e.constant_term() - formula;
  const auto accumulate = [&](Value& total, Value term) {
    total = total ? apply<arith::AddIOp>(builder, total, term) : term;
  };
  for (const auto& [atom, coefficient] : e.terms()) {
    if (is_lane_constant(atom) && coefficient.is_constant()) {
      constant = constant + atom * coefficient;
      continue;
    }
    const bool uniform = is_uniform(atom);
    const unsigned term_bits = uniform ? scalar_bits : bits;
    Value term = is_lane_constant(atom) ? emit_sum(builder, atom, term_bits)
                                        : emit_atom(builder, atom, term_bits);
    if (!coefficient.is(1))
      term = apply<arith::MulIOp>(builder, term, builder.size(coefficient, term_bits));
    accumulate(uniform ? scalar : vector, term);
  }
  if (!formula.is(0)) accumulate(scalar, builder.size(formula, scalar_bits));

  const std::optional<std::int64_t> shared = constant.as_constant();
  if (!shared && width_ > 1) {
    accumulate(vector, builder.integers(in_each_lane(constant, width_), bits));
  } else if (const std::int64_t value = shared ? *shared : in_each_lane(constant, 1).front();
             value != 0 || (!scalar && !vector)) {
    accumulate(scalar, builder.integer(value, scalar_bits));
  }
  if (scalar) accumulate(vector, builder.resize(scalar, bits));
  return vector;
}

Value Iteration::emit_atom(LaneBuilder& builder, const IndexExpr& atom, unsigned bits) const {
  const auto operand = [&](const IndexExpr& e) { return emit_sum(builder, e, bits); };
  switch (atom.kind()) {
  case Kind::min: return apply<arith::MinSIOp>(builder, operand(atom.lhs()), operand(atom.rhs()));
  case Kind::max: return apply<arith::MaxSIOp>(builder, operand(atom.lhs()), operand(atom.rhs()));
  case Kind::abs: {
    const Value value = operand(atom.lhs());
    return apply<arith::MaxSIOp>(builder, value, apply<arith::SubIOp>(builder, operand(0), value));
  }
  case Kind::floor_div:
  case Kind::mod: return emit_division(builder, atom, bits);
  default: return builder.resize(values_[atom.id()], bits);
  }
}

Value Iteration::emit_division(LaneBuilder& builder, const IndexExpr& atom, unsigned bits) const {
  const ir::Size& divisor = atom.divisor();
  // Unsigned division rounds down, so first add enough multiples to clear the sign.
  const ir::Interval range = domain_.range(atom.lhs());
  const ir::Size multiples = range.at_least(0) ? 0 : max(-floor_div(range.lo, divisor), 0);
  const Value shifted = emit_sum(builder, atom.lhs() + (multiples * divisor), bits);
  const Value by = builder.size(divisor, bits);
  Value quotient;
  if (divisor.is_constant() || bits > 32) {
    if (atom.kind() == Kind::mod) return apply<arith::RemUIOp>(builder, shifted, by);
    quotient = apply<arith::DivUIOp>(builder, shifted, by);
  } else {
    quotient = divide_by_formula(builder, shifted, divisor);
    if (atom.kind() == Kind::mod)
      return apply<arith::SubIOp>(builder, shifted, apply<arith::MulIOp>(builder, quotient, by));
  }
  if (multiples.is(0)) return quotient;
  return apply<arith::SubIOp>(builder, quotient, builder.size(multiples, bits));
}

Value Iteration::compare_as_bytes(LaneBuilder& builder, const IndexExpr& e) const {
  constexpr std::int64_t least_byte_lanes = 32;
  if (register_lanes_ < least_byte_lanes || width_ == 1 || is_uniform(e)) return {};
  std::optional<LanePattern> lanes = pattern(e);
  if (!lanes || lanes->base == 0) return {};
  const auto [least, most] = std::ranges::minmax(lanes->offsets);
  if (most - least >= UINT8_MAX) return {};
  const std::int64_t shift = INT8_MIN - least;
  for (std::int64_t& offset : lanes->offsets) offset += shift;
  lanes->offsets.resize(width_, lanes->offsets.back());
  const Value bound =
      arith::TruncIOp::create(builder, builder.getI8Type(),
                              emit(builder, ir::clamp(shift - lanes->base, INT8_MIN, INT8_MAX)));
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                               builder.integers(lanes->offsets, 8), builder.spread(bound, width_));
}

Value Iteration::emit_condition(LaneBuilder& builder, llvm::ArrayRef<IndexExpr> condition) const {
  Value all;
  for (const IndexExpr& margin : condition) {
    const IndexExpr whole = in_loops(margin);
    const ir::Interval range = domain_.range(whole);
    if (range.at_least(0)) continue;
    if (range.at_most(-1)) return builder.integer(0, 1);
    // The uniform part of a linear margin is its value in the first lane.
    const IndexExpr e = lanes_agree_on(whole) ? uniform_part(in_lanes(margin)) : in_lanes(margin);
    Value holds = compare_as_bytes(builder, e);
    if (!holds) {
      const Value value = emit(builder, e);
      holds = builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge, value,
                                                  builder.zero(value.getType()));
    }
    all = builder.both(all, holds);
  }
  return all;
}

std::optional<IndexExpr> margin_of(const IndexExpr& atom) {
  switch (atom.kind()) {
  case Kind::max: return atom.lhs() - atom.rhs();
  case Kind::min: return atom.rhs() - atom.lhs();
  case Kind::abs: return atom.lhs();
  default: return std::nullopt;
  }
}

Bend bend_at(const IndexExpr& e, const IndexExpr& atom) {
  return {*margin_of(atom), with_atom_replaced(e, atom, atom.lhs()),
          with_atom_replaced(e, atom, atom.kind() == Kind::abs ? -atom.lhs() : atom.rhs())};
}

bool narrow(Loop& loop, Iteration& iteration, const IndexExpr& margin) {
  const IndexExpr variable = IndexExpr::variable(loop.variable);
  const ir::Size slope = margin.coefficient(variable);
  const IndexExpr rest = margin - variable * slope;
  if (slope.is(0) || !iteration.is_uniform(rest)) return false;
  ir::Domain& domain = iteration.domain();
  if (slope > 0) {
    loop.begin = domain.simplify(max(loop.begin, ceil_div(-rest, slope)));
  } else {
    loop.end = domain.simplify(min(loop.end, floor_div(rest, -slope) + 1));
  }
  domain.assume_non_negative(margin);
  return true;
}

}  // namespace braze::codegen
