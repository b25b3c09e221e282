// Finds the parts of a loop in which clamps, reflections and conditions always go the same way.
#pragma once

#include "codegen/iteration.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cpu {

using Sites = llvm::ArrayRef<const ir::Accesses::Site*>;

/// The sites of `block`, but for those in the arms of a switch that `iteration` never takes.
llvm::SmallVector<const ir::Accesses::Site*> live_sites(const ir::Accesses& accesses,
                                                        mlir::Block& block,
                                                        const Iteration& iteration);

/// Cuts the range of `variable` at every border that does not move with other loops. The parts
/// ascend in the call at hand.
llvm::SmallVector<ir::Interval> segments_of(const Iteration& iteration, unsigned variable,
                                            Sites sites);

/// Narrows `loop` to the inside of the borders that move with outer loops, as those of a window do.
/// Returns whether there are any.
bool narrow_to_moving_borders(Loop& loop, Iteration& iteration, Sites sites);

}  // namespace braze::codegen::cpu
