#include "codegen/cpu/byte_table.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "codegen/cpu/transpose.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;

/// The shuffle gives zero for an index from here up.
constexpr std::int64_t half_table = 128;

Value bytes_of(VectorBuilder& builder, std::int64_t number) {
  return builder.spread(builder.integer(number, 8), looked_up_lanes);
}

/// Looks up `indices` below `half_table` in the rows from `first` up to `end`. Each row counts for
/// all indices from its own on, and so holds its difference from the row before.
Value look_up_half(VectorBuilder& builder, Value indices, std::int64_t first, std::int64_t end,
                   llvm::function_ref<Value(std::int64_t)> load_row) {
  const auto toggle = [&](Value a, Value b) -> Value {
    return a ? arith::XOrIOp::create(builder, a, b) : b;
  };
  Value found;
  Value before;
  for (std::int64_t start = first; start < end; start += unpack_bytes) {
    const Value half = load_row(start);
    const Value row = builder.concatenate({half, half}, looked_up_lanes);
    const Value change = toggle(std::exchange(before, row), row);
    const Value places = arith::SubIOp::create(builder, indices, bytes_of(builder, start - first));
    found =
        toggle(found, builder.intrinsic("llvm.x86.avx2.pshuf.b", row.getType(), {change, places}));
  }
  return found;
}

}  // namespace

bool fits_registers(const Target& target, const ir::Size& extent) {
  const std::int64_t bytes = extent.as_constant().value_or(0);
  return target.permuted_lanes > 0 && target.register_bytes >= looked_up_lanes && bytes > 0 &&
         bytes <= 2 * half_table && bytes % unpack_bytes == 0;
}

Value look_up_bytes(VectorBuilder& builder, Value indices, std::int64_t extent,
                    llvm::function_ref<Value(std::int64_t)> load_row) {
  const std::int64_t width = width_of(indices);
  const Value narrow =
      arith::TruncIOp::create(builder, mlir::VectorType::get(width, builder.getI8Type()), indices);
  Values registers;
  for (std::int64_t lane = 0; lane < width; lane += looked_up_lanes) {
    const Value part = builder.slice(narrow, lane, looked_up_lanes);
    const Value low = arith::AndIOp::create(builder, part, bytes_of(builder, half_table - 1));
    Value found = look_up_half(builder, low, 0, std::min(extent, half_table), load_row);
    if (extent > half_table) {
      const Value is_high =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, part, bytes_of(builder, 0));
      found =
          builder.select(is_high, look_up_half(builder, low, half_table, extent, load_row), found);
    }
    registers.push_back(found);
  }
  const Value bytes = builder.concatenate(registers, width);
  builder.tag("byte_table");
  return bytes;
}

}  // namespace braze::codegen::cpu
