#include "codegen/cpu/borders.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <cmath>
#include <map>

#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using ir::Interval;
using mlir::Value;
using Kind = IndexExpr::Kind;
namespace arith = mlir::arith;

/// A loop is not cut for a margin that changes sign more often than this, or that takes more
/// bisections to follow.
constexpr std::size_t max_sign_changes = 2 * (max_wraps + 1);
constexpr int max_bisections = 400;
/// The most times that a loop is narrowed to a moving border.
constexpr int max_moving_borders = 8;
/// A border is deep if it has at least one in this many positions.
constexpr std::int64_t least_deep_share = 64;
/// Each clamp in a margin may double its linear pieces, so it may have only this many atoms.
constexpr std::int64_t largest_bent_margin = 7;

/// Whether the border of `margin` lies elsewhere in the loop of `variable` as other loops go on.
bool moves(const IndexExpr& margin, unsigned variable) {
  return !all_variables(margin, [&](unsigned symbol) { return symbol == variable; });
}

/// Expressions in `variable` whose signs decide how the indices of `sites` simplify. Each is
/// oriented so that the interior is where it is not negative.
ir::Coordinates find_margins(const Iteration& iteration, unsigned variable, Sites sites,
                             bool only_clamps) {
  ir::Coordinates margins;
  const auto add = [&](const IndexExpr& margin) {
    if (!margin.depends_on(variable) || llvm::is_contained(margins, margin)) return;
    const Interval range = iteration.domain().range(margin);
    if (range.hi.example() >= 0 && !range.at_least(0)) margins.push_back(margin);
  };
  const auto add_inside = [&](const IndexExpr& atom) {
    if (const auto margin = margin_of(atom)) add(*margin);
    if (only_clamps || (atom.kind() != Kind::mod && atom.kind() != Kind::floor_div)) return;
    const ir::Unrecorded unrecorded;
    const Interval quotients = iteration.domain().range(floor_div(atom.lhs(), atom.divisor()));
    if (nominal(atom.divisor()) < min_wrap_period || quotients.size() > max_wraps + 1) return;
    for (std::int64_t wrap = quotients.lo.example() + 1; wrap <= quotients.hi; ++wrap) {
      add(atom.lhs() - (wrap * atom.divisor()));
    }
  };
  for (const ir::Accesses::Site* site : sites) {
    if (site->value) iteration.in_loops(*site->value).for_each_atom(add_inside);
    if (only_clamps) continue;
    for (const IndexExpr& test : site->tests) {
      const IndexExpr margin = iteration.in_loops(test);
      margin.for_each_atom(add_inside);
      add(margin);
    }
  }
  return margins;
}

/// Finds where a margin changes sign in the call at hand, by bisection.
class SignChanges {
 public:
  SignChanges(ir::Domain domain, unsigned variable, IndexExpr margin)
      : domain_(std::move(domain)), variable_(variable), margin_(std::move(margin)) {}

  /// Empty if the sign changes too often for splitting to pay.
  llvm::SmallVector<std::int64_t> find(const Interval& range) {
    const ir::Unrecorded unrecorded;
    last_ = sign(range.lo.example(), range.lo.example());
    search(range.lo.example(), range.hi.example());
    if (budget_ < 0 || cuts_.size() > max_sign_changes) cuts_.clear();
    return cuts_;
  }

 private:
  enum class Sign : std::uint8_t { negative, unknown, non_negative };

  Sign sign(std::int64_t first, std::int64_t last) {
    domain_.set_range(variable_, {first, last});
    const Interval values = domain_.range(margin_);
    if (values.hi < 0) return Sign::negative;
    return values.lo < 0 ? Sign::unknown : Sign::non_negative;
  }

  void search(std::int64_t first, std::int64_t last) {
    if (--budget_ < 0) return;
    const Sign overall = sign(first, last);
    const std::int64_t middle = first + ((last - first) / 2);
    // If even single positions leave it open, other variables decide it.
    const auto is_dynamic_at = [&](std::int64_t x) { return sign(x, x) == Sign::unknown; };
    if (overall != Sign::unknown ||
        (is_dynamic_at(first) && is_dynamic_at(middle) && is_dynamic_at(last))) {
      if (std::exchange(last_, overall) != overall) cuts_.push_back(first);
    } else if (first < last) {
      search(first, middle);
      search(middle + 1, last);
    }
  }

  ir::Domain domain_;
  unsigned variable_;
  IndexExpr margin_;
  Sign last_ = Sign::unknown;
  int budget_ = max_bisections;
  llvm::SmallVector<std::int64_t> cuts_;
};

/// A formula for `cut`, a place where `margin` changes sign. A wrong guess costs only speed, since
/// what follows from it is checked.
ir::Size as_formula(std::int64_t cut, const IndexExpr& margin, unsigned variable,
                    const Interval& range) {
  const ir::Size slope = margin.coefficient(IndexExpr::variable(variable));
  const auto rest = (margin - (IndexExpr::variable(variable) * slope)).as_size();
  if (rest && slope.is_constant())
    return slope > 0 ? ceil_div(-*rest, slope) : floor_div(*rest, -slope) + 1;
  const ir::Size& end = cut - range.lo.example() <= range.hi.example() - cut ? range.lo : range.hi;
  return margin.has_symbols() ? end + (cut - end.example()) : cut;
}

/// Adds the linear expressions that `margin` is made of: one for each way that its clamps can go.
/// Returns false if it has other parts that move with `variable`, or that are not known yet.
bool add_linear_pieces(const Iteration& iteration, unsigned variable, const IndexExpr& margin,
                       ir::Coordinates& pieces) {
  const auto terms = margin.terms();
  const auto* bent = llvm::find_if(terms, [&](const IndexExpr::Term& term) {
    return term.atom.kind() != Kind::variable && term.atom.depends_on(variable);
  });
  if (bent == terms.end()) {
    const ir::Size slope = margin.coefficient(IndexExpr::variable(variable));
    if (slope.is(0)) return true;
    if (!slope.is_constant() || !iteration.is_uniform(margin.substitute(variable, 0))) return false;
    const IndexExpr rising = slope > 0 ? margin : -margin - 1;
    if (!llvm::is_contained(pieces, rising)) pieces.push_back(rising);
    return true;
  }
  if (!margin_of(bent->atom)) return false;
  const Bend bend = bend_at(margin, bent->atom);
  return add_linear_pieces(iteration, variable, bend.inside, pieces) &&
         add_linear_pieces(iteration, variable, bend.outside, pieces);
}

}  // namespace

llvm::SmallVector<const ir::Accesses::Site*> live_sites(const ir::Accesses& accesses,
                                                        mlir::Block& block,
                                                        const Iteration& iteration) {
  llvm::SmallVector<const ir::Accesses::Site*> sites;
  for (mlir::Operation& op : block) {
    const ir::Accesses::Site* site = accesses.find(&op);
    if (site != nullptr) sites.push_back(site);
    // A switch tests whether each arm after the first has begun.
    const auto begun = [&](std::size_t arm) {
      return iteration.domain().range(iteration.in_loops(site->tests[arm - 1]));
    };
    for (const auto [arm, region] : llvm::enumerate(op.getRegions())) {
      const bool is_dead = llvm::isa<ir::SwitchOp>(op) &&
                           ((arm > 0 && begun(arm).at_most(-1)) ||
                            (arm + 1 < op.getNumRegions() && begun(arm + 1).at_least(0)));
      if (!is_dead) llvm::append_range(sites, live_sites(accesses, region.front(), iteration));
    }
  }
  return sites;
}

llvm::SmallVector<Interval> segments_of(const Iteration& iteration, unsigned variable,
                                        Sites sites) {
  const Interval range = iteration.domain().range(IndexExpr::variable(variable));
  // A loop that takes no step in this call shows no borders, though it may run in others.
  if (range.size().example() <= 0) return {range};
  std::map<std::int64_t, ir::Size> cuts = {{range.lo.example(), range.lo},
                                           {range.hi.example() + 1, range.hi + 1}};
  for (const IndexExpr& margin : find_margins(iteration, variable, sites, /*only_clamps=*/false)) {
    for (const std::int64_t cut : SignChanges(iteration.domain(), variable, margin).find(range))
      cuts.try_emplace(cut, as_formula(cut, margin, variable, range));
    // The last window of a row overhangs it at some lengths, though not at this one.
    if (margin.has_symbols() && iteration.domain().range(margin).lo.example() >= 0)
      cuts.try_emplace(range.hi.example(), range.hi);
  }
  llvm::SmallVector<Interval> segments;
  for (const auto [first, next] : llvm::zip(cuts, llvm::drop_begin(cuts)))
    segments.push_back({first.second, next.second - 1});
  return segments;
}

std::optional<ir::Coordinates> linear_borders(const Iteration& iteration, unsigned variable,
                                              Sites sites) {
  ir::Coordinates borders;
  for (const IndexExpr& margin : find_margins(iteration, variable, sites, /*only_clamps=*/false)) {
    if (margin.size() > largest_bent_margin ||
        !add_linear_pieces(iteration, variable, margin, borders))
      return std::nullopt;
  }
  return borders;
}

Values for_each_run(LaneBuilder& builder, const Iteration& iteration, const Loop& loop,
                    llvm::ArrayRef<IndexExpr> borders, Values carried, PartOfLoop body) {
  const IndexExpr variable = IndexExpr::variable(loop.variable);
  const Interval range = iteration.domain().range(variable);
  const Value end = iteration.emit(builder, loop.end);
  const auto is_before = [&](Value a, Value b) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, a, b);
  };
  const auto emit_run = [&](Value first, const Values& so_far) {
    Value stop = end;
    for (const IndexExpr& margin : borders) {
      const Value zero = iteration.emit(
          builder, ceil_div(-margin.substitute(loop.variable, 0), margin.coefficient(variable)));
      stop =
          arith::MinSIOp::create(builder, stop, builder.select(is_before(first, zero), zero, end));
    }
    Iteration inside = iteration;
    inside.assume_lanes_agree(borders);
    const Loop run{loop.variable, inside.add_symbol(range, first),
                   inside.add_symbol({range.lo + 1, range.hi + 1}, stop), loop.extent,
                   /*varies=*/true};
    Values next = body(inside, run, so_far);
    next.push_back(stop);
    return next;
  };
  // The last value that the loop carries is where the next run begins.
  const auto step = [&](Value, const Values& state) {
    return builder.branch_with(
        is_before(state.back(), end),
        [&] { return emit_run(state.back(), Values(llvm::drop_end(state))); },
        [&] { return state; });
  };
  carried.push_back(iteration.emit(builder, loop.begin));
  carried = builder.loop(builder.integer(0), builder.integer(borders.size() + 1), carried, step);
  builder.tag("between_borders");
  carried.pop_back();
  return carried;
}

bool has_deep_moving_border(const Iteration& iteration, unsigned variable, Sites sites,
                            std::int64_t depth) {
  const ir::Unrecorded unrecorded;
  const auto margins = find_margins(iteration, variable, sites, /*only_clamps=*/true);
  return llvm::any_of(margins, [&](const IndexExpr& margin) {
    const Interval range = iteration.domain().range(margin);
    const std::int64_t slope = std::llround(ir::finest_stride(margin, variable));
    return moves(margin, variable) && slope != 0 &&
           -range.lo.example() >=
               std::max(depth * slope, range.size().example() / least_deep_share);
  });
}

bool narrow_to_moving_borders(Loop& loop, Iteration& iteration, Sites sites) {
  // One border may hide behind another, as in a reflection, so look again after each.
  int found = 0;
  while (found < max_moving_borders &&
         llvm::any_of(
             find_margins(iteration, loop.variable, sites, /*only_clamps=*/true),
             [&](auto& margin) {
               return moves(margin, loop.variable) && narrow(loop, iteration, margin);
             })) {
    ++found;
  }
  return found > 0;
}

}  // namespace braze::codegen::cpu
