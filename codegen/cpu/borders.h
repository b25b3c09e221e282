// Finds the parts of a loop in which clamps, reflections and conditions always go the same way.
#pragma once

#include "codegen/iteration.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cpu {

/// The places where a remainder wraps count as borders if they are at most this many, and at least
/// this far apart. Other remainders are patterns that repeat in the lanes.
inline constexpr std::int64_t max_wraps = 4;
inline constexpr std::int64_t min_wrap_period = 9;

using Sites = llvm::ArrayRef<const ir::Accesses::Site*>;

/// Emits a part of a loop, and returns the next values of what the loop carries.
using PartOfLoop = llvm::function_ref<Values(const Iteration&, const Loop&, const Values& carried)>;

/// The sites of `block`, but for those in the arms of a switch that `iteration` never takes.
llvm::SmallVector<const ir::Accesses::Site*> live_sites(const ir::Accesses& accesses,
                                                        mlir::Block& block,
                                                        const Iteration& iteration);

/// Cuts the range of `variable` at every border that does not move with other loops. The parts
/// ascend in the call at hand.
llvm::SmallVector<ir::Interval> segments_of(const Iteration& iteration, unsigned variable,
                                            Sites sites);

/// Margins that rise with `variable`, between whose zeros every clamp and test goes one way. It
/// gives no list if some border cannot be computed before the loop.
std::optional<ir::Coordinates> linear_borders(const Iteration& iteration, unsigned variable,
                                              Sites sites);

/// A loop over the runs of `loop` that lie between those `borders`. It threads `carried` through
/// `body`, in whose iteration the lanes agree on them all.
Values for_each_run(LaneBuilder& builder, const Iteration& iteration, const Loop& loop,
                    llvm::ArrayRef<ir::IndexExpr> borders, Values carried, PartOfLoop body);

/// Whether a good part of the work, in runs of at least `depth` steps, lies outside a border that
/// moves with outer loops. That is so where those cut a concatenation into blocks.
bool has_deep_moving_border(const Iteration& iteration, unsigned variable, Sites sites,
                            std::int64_t depth);

/// Narrows `loop` to the inside of the borders that move with outer loops, as those of a window do.
/// Returns whether there are any.
bool narrow_to_moving_borders(Loop& loop, Iteration& iteration, Sites sites);

}  // namespace braze::codegen::cpu
