#include "codegen/cpu/periods.h"

#include "codegen/cpu/loop_nest.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {

using ir::IndexExpr;

/// In a shorter loop, most periods would be partial and fill no register.
constexpr std::int64_t least_registers = 2;

bool is_periodic(const Iteration& iteration, unsigned variable, Sites sites) {
  return llvm::any_of(sites, [&](const ir::Accesses::Site* site) {
    return site->value && !ir::periods(iteration.in_loops(*site->value), variable).empty();
  });
}

std::int64_t least_period_for_a_loop(const LanePlan& lanes) {
  return std::max(lanes.steps_to_fill(), max_inner_lanes + 1);
}

std::optional<Period> long_period(const Iteration& iteration, const LanePlan& lanes, Sites sites) {
  const unsigned variable = lanes.loop.variable;
  std::optional<Period> shortest;
  if (lanes.loop.extent < least_registers * lanes.steps_to_fill()) return shortest;
  const auto consider = [&](const IndexExpr& atom) {
    if (atom.kind() != IndexExpr::Kind::mod && atom.kind() != IndexExpr::Kind::floor_div) return;
    const IndexExpr position = IndexExpr::variable(variable);
    const ir::Size& length = atom.divisor();
    // An index that runs backwards starts a period just after each multiple.
    const bool descends = atom.lhs().coefficient(position).is(-1);
    const IndexExpr phase = (descends ? (length - 1) - atom.lhs() : atom.lhs()) - position;
    if (phase.depends_on(variable) || !iteration.is_uniform(phase) ||
        nominal(length) < least_period_for_a_loop(lanes) ||
        (length.is_constant() && lanes.group % length.fixed() == 0))
      return;
    if (!shortest || length.example() < shortest->length.example()) shortest = {phase, length};
  };
  for (const ir::Accesses::Site* site : sites) {
    if (site->value) iteration.in_loops(*site->value).for_each_atom(consider);
  }
  return shortest;
}

Values for_each_period(LaneBuilder& builder, const Iteration& iteration, const Loop& loop,
                       const Period& period, const Values& carried, PartOfLoop body) {
  const auto& [phase, length] = period;
  const ir::Interval numbers =
      iteration.domain().range(floor_div(IndexExpr::variable(loop.variable) + phase, length));
  const auto step = [&](mlir::Value index, const Values& so_far) {
    Iteration inside = iteration;
    const IndexExpr start = (inside.add_symbol(numbers, index) * period.length) - period.phase;
    const auto place_of = [&](const IndexExpr& position) {
      return inside.add_symbol({0, period.length},
                               inside.emit(builder, clamp(position - start, 0, period.length)));
    };
    Loop part = Loop::whole(inside.domain().add_variable({0, period.length - 1}), period.length);
    part.begin = place_of(loop.begin);
    part.end = place_of(loop.end);
    inside.refine(loop.variable, start + IndexExpr::variable(part.variable));
    return body(inside, part, so_far);
  };
  // An empty loop would still meet one period.
  const IndexExpr first = floor_div(loop.begin + phase, length);
  const IndexExpr count = min(ceil_div(loop.end + phase, length) - first, loop.end - loop.begin);
  return builder.guarded_loop(iteration.emit(builder, first),
                              iteration.emit(builder, first + count), carried, step);
}

}  // namespace braze::codegen::cpu
