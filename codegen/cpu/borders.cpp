#include "codegen/cpu/borders.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using ir::Interval;
using Kind = IndexExpr::Kind;

/// A remainder that wraps this often, with a period this long, is a border and not a pattern.
constexpr std::int64_t max_wraps = 4;
constexpr std::int64_t min_wrap_period = 9;

/// Expressions in `variable` whose signs decide how the indices of `sites` simplify. Each is
/// oriented so that the interior is where it is not negative.
ir::Coordinates find_margins(const Iteration& iteration, unsigned variable, Sites sites,
                             bool only_clamps) {
  ir::Coordinates margins;
  const auto add = [&](const IndexExpr& margin) {
    const Interval range = iteration.domain().range(margin);
    if (range.lo < 0 && range.hi >= 0 && margin.depends_on(variable) &&
        !llvm::is_contained(margins, margin)) {
      margins.push_back(margin);
    }
  };
  const auto add_inside = [&](const IndexExpr& atom) {
    if (atom.kind() == Kind::max) add(atom.lhs() - atom.rhs());
    if (atom.kind() == Kind::min) add(atom.rhs() - atom.lhs());
    if (atom.kind() == Kind::abs) add(atom.lhs());
    if (only_clamps || (atom.kind() != Kind::mod && atom.kind() != Kind::floor_div)) return;
    const Interval quotients = iteration.domain().range(floor_div(atom.lhs(), atom.divisor()));
    if (atom.divisor() < min_wrap_period || quotients.size() > max_wraps + 1) return;
    for (std::int64_t wrap = quotients.lo + 1; wrap <= quotients.hi; ++wrap) {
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

/// Finds where a margin changes sign, by bisection.
class SignChanges {
 public:
  SignChanges(ir::Domain domain, unsigned variable, IndexExpr margin)
      : domain_(std::move(domain)), variable_(variable), margin_(std::move(margin)) {}

  /// Empty if the sign changes too often for splitting to pay.
  llvm::SmallVector<std::int64_t> find(Interval range) {
    last_ = sign({range.lo, range.lo});
    search(range);
    if (budget_ < 0 || cuts_.size() > 4) cuts_.clear();
    return cuts_;
  }

 private:
  enum class Sign : std::uint8_t { negative, unknown, other };

  Sign sign(Interval range) {
    domain_.set_range(variable_, range);
    const Interval values = domain_.range(margin_);
    if (values.hi < 0) return Sign::negative;
    return values.lo < 0 ? Sign::unknown : Sign::other;
  }

  void search(Interval range) {
    if (--budget_ < 0) return;
    const Sign overall = sign(range);
    const std::int64_t middle = range.lo + ((range.hi - range.lo) / 2);
    // If even single positions leave it open, other variables decide it.
    const auto is_dynamic_at = [&](std::int64_t x) { return sign({x, x}) == Sign::unknown; };
    if (overall != Sign::unknown ||
        (is_dynamic_at(range.lo) && is_dynamic_at(middle) && is_dynamic_at(range.hi))) {
      if (std::exchange(last_, overall) != overall) cuts_.push_back(range.lo);
    } else if (!range.is_point()) {
      search({range.lo, middle});
      search({middle + 1, range.hi});
    }
  }

  ir::Domain domain_;
  unsigned variable_;
  IndexExpr margin_;
  Sign last_ = Sign::unknown;
  int budget_ = 400;
  llvm::SmallVector<std::int64_t> cuts_;
};

}  // namespace

llvm::SmallVector<Interval> static_segments(const Iteration& iteration, unsigned variable,
                                            Sites sites) {
  const Interval range = iteration.domain().range(IndexExpr::variable(variable));
  llvm::SmallVector<std::int64_t> cuts = {range.lo, range.hi + 1};
  for (const IndexExpr& margin : find_margins(iteration, variable, sites, /*only_clamps=*/false)) {
    llvm::append_range(cuts, SignChanges(iteration.domain(), variable, margin).find(range));
  }
  llvm::sort(cuts);
  llvm::SmallVector<Interval> segments;
  for (const auto [first, next] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
    if (first < next) segments.push_back({first, next - 1});
  }
  return segments;
}

bool narrow_to_moving_borders(Loop& loop, Iteration& iteration, Sites sites) {
  // One border may hide behind another, as in a reflection, so look again after each.
  const auto moves = [&](const IndexExpr& margin) {
    return !all_variables(margin, [&](unsigned symbol) { return symbol == loop.variable; });
  };
  int found = 0;
  while (found < 8 &&
         llvm::any_of(
             find_margins(iteration, loop.variable, sites, /*only_clamps=*/true),
             [&](auto& margin) { return moves(margin) && narrow(loop, iteration, margin); })) {
    ++found;
  }
  return found > 0;
}

}  // namespace braze::codegen::cpu
