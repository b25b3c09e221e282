#include "codegen/iteration.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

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

}  // namespace

Iteration::Iteration(ir::Domain variables, bool narrow_scalars)
    : domain_(std::move(variables)),
      variables_(ir::identity_coordinates(domain_.variable_count())),
      narrow_scalars_(narrow_scalars) {}

IndexExpr Iteration::add_symbol(ir::Interval range, Value value) {
  const unsigned symbol = domain_.add_variable(range);
  bind(symbol, value);
  return IndexExpr::variable(symbol);
}

IndexExpr Iteration::add_counter(ir::Interval range, Value value) {
  return counters_.emplace_back(add_symbol(range, value));
}

void Iteration::bind(unsigned symbol, Value value) {
  if (symbol >= values_.size()) values_.resize(symbol + 1);
  values_[symbol] = value;
}

void Iteration::replace(unsigned symbol, const IndexExpr& e) {
  for (IndexExpr& variable : variables_) variable = variable.substitute(symbol, e);
}

void Iteration::vectorize(unsigned variable, const IndexExpr& first, std::int64_t count,
                          llvm::ArrayRef<Loop> inner, std::int64_t register_lanes, bool planar) {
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
  if (!planar) add_lanes(step, 0, count);
  for (const Loop& loop : inner) add_lanes(loop.variable, loop.begin.constant_term(), loop.extent);
  if (planar) add_lanes(step, 0, count);
}

Value Iteration::mask(LaneBuilder& builder) const {
  return builder.both(mask_, active_ < width_ ? builder.first_lanes(active_, width_) : Value());
}

IndexExpr Iteration::in_loops(const IndexExpr& e) const {
  return domain_.simplify(e.substitute(variables_));
}

IndexExpr Iteration::in_lanes(const IndexExpr& e) const {
  // In two steps, since what is known of the variable is not known of its parts.
  IndexExpr whole = in_loops(e);
  if (lanes_.empty() || !whole.depends_on(vectorized_)) return whole;
  return domain_.simplify(whole.substitute(vectorized_, scalar_plus_lane_));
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

bool Iteration::is_lane_constant(const IndexExpr& e) const {
  return all_variables(e, [&](unsigned symbol) {
    return llvm::any_of(lanes_, [&](const LaneSymbol& lane) { return lane.symbol == symbol; });
  });
}

Offsets Iteration::in_each_lane(const IndexExpr& e, std::int64_t lanes) const {
  Offsets point(domain_.variable_count());
  Offsets result;
  for (const std::int64_t lane : llvm::seq(lanes)) {
    for (const auto& [symbol, values] : lanes_) point[symbol] = values[lane];
    result.push_back(e.evaluate(point));
  }
  return result;
}

std::optional<LanePattern> Iteration::pattern(const IndexExpr& e) const {
  IndexExpr base;
  for (const auto& [atom, coefficient] : e.terms()) {
    if (is_uniform(atom)) {
      base = base + atom * coefficient;
    } else if (!is_lane_constant(atom)) {
      return std::nullopt;
    }
  }
  return LanePattern{base, in_each_lane(e - base, active_)};
}

void Iteration::move_constant_to_base(LanePattern& pattern, const IndexExpr& offset) const {
  const std::int64_t shift = in_loops(offset).constant_term();
  pattern.base = pattern.base + shift;
  for (std::int64_t& lane : pattern.offsets) lane -= shift;
}

Value Iteration::emit(LaneBuilder& builder, const IndexExpr& e) const {
  // Sums may wrap on the way, so only the result and the atoms' operands have to fit.
  constexpr ir::Interval narrow{-(1 << 29), 1 << 29};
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
  IndexExpr constant = e.constant_term();
  const auto accumulate = [&](Value& total, Value term) {
    total = total ? apply<arith::AddIOp>(builder, total, term) : term;
  };
  for (const auto& [atom, coefficient] : e.terms()) {
    if (is_lane_constant(atom)) {
      constant = constant + atom * coefficient;
      continue;
    }
    const bool uniform = is_uniform(atom);
    const unsigned term_bits = uniform ? scalar_bits : bits;
    Value term = emit_atom(builder, atom, term_bits);
    if (coefficient != 1) {
      const Value factor = llvm::is_contained(counters_, atom)
                               ? builder.integer(coefficient, term_bits)
                               : builder.size(coefficient, term_bits);
      term = apply<arith::MulIOp>(builder, term, factor);
    }
    accumulate(uniform ? scalar : vector, term);
  }

  const std::optional<std::int64_t> shared = constant.as_constant();
  if (!shared && width_ > 1) {
    const std::int64_t apart = builder.takes_sizes() ? constant.constant_term() : 0;
    accumulate(vector, builder.integers(in_each_lane(constant - apart, width_), bits));
    if (apart != 0) accumulate(scalar, builder.size(apart, scalar_bits));
  } else if (const std::int64_t value = shared ? *shared : in_each_lane(constant, 1).front();
             value != 0 || (!scalar && !vector)) {
    accumulate(scalar,
               value == 0 ? builder.integer(0, scalar_bits) : builder.size(value, scalar_bits));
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
  case Kind::mod: {
    // Unsigned division rounds down, so first add enough multiples to clear the sign.
    const std::int64_t lowest = std::min<std::int64_t>(domain_.range(atom.lhs()).lo, 0);
    const std::int64_t multiples = -llvm::divideFloorSigned(lowest, atom.divisor());
    const Value shifted = operand(atom.lhs() + (multiples * atom.divisor()));
    const Value divisor = builder.integer(atom.divisor(), bits);
    if (atom.kind() == Kind::mod) return apply<arith::RemUIOp>(builder, shifted, divisor);
    const Value quotient = apply<arith::DivUIOp>(builder, shifted, divisor);
    return multiples == 0 ? quotient : apply<arith::SubIOp>(builder, quotient, operand(multiples));
  }
  default: return builder.resize(values_[atom.id()], bits);
  }
}

Value Iteration::emit_condition(LaneBuilder& builder, llvm::ArrayRef<IndexExpr> condition) const {
  Value all;
  for (const IndexExpr& margin : condition) {
    const ir::Interval range = domain_.range(in_loops(margin));
    if (range.lo >= 0) continue;
    if (range.hi < 0) return builder.integer(0, 1);
    const Value value = emit(builder, in_lanes(margin));
    all = builder.both(all, builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge, value,
                                                                builder.zero(value.getType())));
  }
  return all;
}

bool narrow(Loop& loop, Iteration& iteration, const IndexExpr& margin) {
  const IndexExpr variable = IndexExpr::variable(loop.variable);
  const std::int64_t slope = margin.coefficient(variable);
  const IndexExpr rest = margin - variable * slope;
  if (slope == 0 || !iteration.is_uniform(rest)) return false;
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
