#include "codegen/cpu/join_lanes.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "codegen/cpu/transpose.h"
#include "ir/dialect/tensors.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace LLVM = mlir::LLVM;

Value parts_at(VectorBuilder& builder, Value row, Value column) {
  const auto parts = LLVM::LLVMArrayType::get(builder.getI8Type(), unpack_bytes);
  return builder.past(row, parts, column);
}

}  // namespace

Value join_lanes(VectorBuilder& builder, ir::Combiner combiner, mlir::Type element, Value vector,
                 std::int64_t left) {
  const auto part = [&](std::int64_t first, std::int64_t count) -> Value {
    if (count > 1) return builder.slice(vector, first, count);
    return mlir::vector::ExtractOp::create(builder, vector, first);
  };
  for (std::int64_t half = width_of(vector) / 2; half >= left; half /= 2) {
    const Value low = part(0, half);
    const Value high = part(half, half);
    vector = emit_combine(builder, builder.target().arithmetic, combiner, element, low, high,
                          TermOrder::unknown)
                 .front();
  }
  return vector;
}

std::int64_t parts_of(ir::FoldOp fold) { return unpack_bytes / ir::element_bytes(fold.getType(0)); }

void store_parts(VectorBuilder& builder, ir::FoldOp fold, llvm::ArrayRef<Value> folds, Value row,
                 Value column) {
  const mlir::Type element = fold.getType(0);
  const std::int64_t each = std::min(width_of(folds.front()),
                                     builder.target().register_bytes / ir::element_bytes(element));
  const auto registers = llvm::map_to_vector(folds, [&](Value lanes) {
    return join_lanes(builder, fold.getCombiner(), element, lanes, each);
  });
  // From here on, the halves of several folds fill a register.
  Value all = builder.concatenate(registers, each * std::ssize(folds));
  for (std::int64_t half = each / 2; half >= parts_of(fold); half /= 2) {
    const auto halves = [&](std::int64_t which) {
      const auto place = [&](std::int64_t lane) { return lane + (((lane / half) + which) * half); };
      return builder.shuffle(all, all, llvm::map_to_vector(llvm::seq(width_of(all) / 2), place));
    };
    const Value low = halves(0);
    all = emit_combine(builder, builder.target().arithmetic, fold.getCombiner(), element, low,
                       halves(1), TermOrder::unknown)
              .front();
  }
  LLVM::StoreOp::create(builder, all, parts_at(builder, row, column), unpack_bytes);
}

Value join_together(VectorBuilder& builder, ir::FoldOp fold, Value row, const ir::IndexExpr& column,
                    const Iteration& iteration) {
  const std::int64_t parts = parts_of(fold);
  const LanePattern places = *iteration.pattern(iteration.in_lanes(column));
  const Value first = parts_at(builder, row, iteration.emit(builder, places.base));
  const auto type =
      mlir::VectorType::get(parts, register_type(fold.getType(0), builder.getContext()));
  const auto load_parts = [&](std::int64_t lane) -> Value {
    const Value place = builder.integer(places.offsets[std::min(lane, iteration.active() - 1)]);
    return LLVM::LoadOp::create(builder, type, parts_at(builder, first, place), unpack_bytes);
  };
  const std::int64_t width = iteration.width();
  if (width == 1) return join_lanes(builder, fold.getCombiner(), fold.getType(0), load_parts(0));

  const std::int64_t columns = std::max<std::int64_t>(llvm::PowerOf2Ceil(width), parts);
  const std::int64_t register_lanes = builder.target().register_bytes / unpack_bytes * parts;
  const Value all = load_transposed(builder, parts, columns, register_lanes, load_parts);
  const Value totals = join_lanes(builder, fold.getCombiner(), fold.getType(0), all, columns);
  builder.tag("joined_together");
  return builder.slice(totals, 0, width);
}

}  // namespace braze::codegen::cpu
