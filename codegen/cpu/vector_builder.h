#pragma once

#include "codegen/cpu/target.h"
#include "codegen/lane_builder.h"

namespace braze::codegen::cpu {

class VectorBuilder : public LaneBuilder {
 public:
  VectorBuilder(mlir::MLIRContext* context, const Target& target)
      : LaneBuilder(context), target_(target) {}

  const Target& target() const { return target_; }

 private:
  const Target& target_;
};

}  // namespace braze::codegen::cpu
