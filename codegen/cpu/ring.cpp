#include "codegen/cpu/ring.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Matchers.h>

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// LLVM makes one instruction of this, where the CPU has it.
Value permute(LaneBuilder& builder, Value vector, Value indices) {
  if (mlir::matchPattern(vector, mlir::m_Constant())) return vector;  // Only ever a splat.
  Value result = vector;
  for (const std::int64_t lane : llvm::seq(width_of(vector))) {
    const Value place = builder.integer(lane, 32);
    const Value index = LLVM::ExtractElementOp::create(builder, indices, place);
    result = LLVM::InsertElementOp::create(
        builder, result, LLVM::ExtractElementOp::create(builder, vector, index), place);
  }
  return result;
}

}  // namespace

Value add_to_ring(LaneBuilder& builder, Value ring, Value terms, std::int64_t count,
                  llvm::function_ref<Value(Value, Value)> join) {
  const std::int64_t width = width_of(ring);
  for (std::int64_t first = 0; first < count; first += width) {
    const std::int64_t taken = std::min(width, width_of(terms) - first);
    const Value sums = join(builder.slice(ring, 0, taken), builder.slice(terms, first, taken));
    ring = builder.overlay(ring, sums);
  }
  return ring;
}

Value turn_ring(LaneBuilder& builder, Value ring, std::int64_t count) {
  return builder.slice(ring, count, width_of(ring));
}

Value turn_ring(LaneBuilder& builder, Value ring, Value count, std::int64_t lanes) {
  llvm::SmallVector<Value> registers;
  for (std::int64_t first = 0; first < width_of(ring); first += lanes) {
    registers.push_back(shift_lanes(builder, builder.slice(ring, first, lanes),
                                    builder.slice(ring, first + lanes, lanes), count));
  }
  return builder.concatenate(registers, width_of(ring));
}

Value shift_lanes(LaneBuilder& builder, Value low, Value high, Value count) {
  const std::int64_t width = width_of(low);
  const auto splat = [&](Value number) { return builder.spread(number, width); };
  const Value places =
      arith::AddIOp::create(builder, builder.integers(llvm::to_vector(llvm::seq(width)), 32),
                            splat(builder.resize(count, 32)));
  const Value indices =
      arith::AndIOp::create(builder, places, splat(builder.integer(width - 1, 32)));
  const Value is_low = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, places, indices);
  const Value from_low = permute(builder, low, indices);
  return builder.select(is_low, from_low, permute(builder, high, indices));
}

}  // namespace braze::codegen::cpu
