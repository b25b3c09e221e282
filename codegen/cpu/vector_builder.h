#pragma once

#include "codegen/cpu/target.h"
#include "codegen/lane_builder.h"

namespace braze::codegen::cpu {

/// What a prefetch is for. On most CPUs, only what is read `soon` goes to the first cache.
enum class Use : std::uint8_t { later, soon, writing };

/// A `LaneBuilder` for one CPU.
class VectorBuilder : public LaneBuilder {
 public:
  VectorBuilder(mlir::MLIRContext* context, const Target& target)
      : LaneBuilder(context), target_(target) {}

  const Target& target() const { return target_; }

  /// The address `count` elements of type `unit` after `address`.
  mlir::Value past(mlir::Value address, mlir::Type unit, mlir::Value count);
  mlir::Value bytes_past(mlir::Value address, mlir::Value count) {
    return past(address, getI8Type(), count);
  }
  /// Brings the line at `address` into a cache. Any address is allowed.
  void prefetch(mlir::Value address, Use use = Use::later);
  /// Calls the LLVM intrinsic `name`, which must have no side effects.
  mlir::Value intrinsic(const llvm::Twine& name, mlir::Type result, mlir::ValueRange operands);
  /// `vector`, in a form that LLVM cannot look through. Its bits must be a multiple of 32.
  mlir::Value fence(mlir::Value vector);

 private:
  const Target& target_;
};

}  // namespace braze::codegen::cpu
