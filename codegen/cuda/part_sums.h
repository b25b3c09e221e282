// One thread's sums for a part of a contraction's tile, and how it adds a step's terms to them.
#pragma once

#include "codegen/cuda/product_plan.h"
#include "codegen/iteration.h"

namespace braze::codegen::cuda {

/// A slot of shared memory. It has a step's chunks for each row of a part, and then each column.
struct Slot {
  /// Each pair of lines rotates its chunks one further. So eight neighbouring lines have any one
  /// chunk in different banks, and so do all the chunks of two lines.
  mlir::Value address_of(LaneBuilder& builder, const Iteration& iteration,
                         const ir::IndexExpr& line, const ir::IndexExpr& chunk) const;

  mlir::Value start;
};

class PartSums {
 public:
  /// `thread` is a symbol of the iterations that are passed later.
  static std::unique_ptr<PartSums> make(LaneBuilder& builder, const ProductPlan& plan,
                                        ir::Contraction contraction, const Chip& chip,
                                        const ir::IndexExpr& thread);
  virtual ~PartSums() = default;

  /// The thread has a sum for each of these rows with each of these columns, in row-major order.
  ir::Coordinates rows;
  ir::Coordinates columns;

  /// Every thread of a warp must get here together.
  virtual Values add_step(const Iteration& iteration, const Slot& slot, Values sums) = 0;
};

}  // namespace braze::codegen::cuda
