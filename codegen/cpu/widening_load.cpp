#include "codegen/cpu/widening_load.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <numeric>

#include "codegen/cpu/transpose.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;

constexpr std::int64_t word_bytes = 4;
/// The shuffle moves bytes only within each half of a register, which has this many lanes.
constexpr std::int64_t half_lanes = unpack_bytes / word_bytes;
/// Has the shuffle write a zero.
constexpr std::int64_t no_byte = -1;

/// For each half of a register, the start of a block of `size` elements that holds its `offsets`.
/// Blocks start at a pixel, so that all its channels share them. Empty if a half needs more.
Offsets find_blocks(llvm::ArrayRef<std::int64_t> offsets, std::int64_t size, std::int64_t first,
                    std::int64_t last) {
  Offsets starts;
  for (; !offsets.empty(); offsets = offsets.drop_front(half_lanes)) {
    const auto half = offsets.take_front(half_lanes);
    const auto [lowest, highest] = std::ranges::minmax(half);
    std::int64_t pixel = 0;
    for (const std::int64_t offset : half) pixel = std::gcd(pixel, offset - lowest);
    const std::int64_t channel = pixel == 0 ? 0 : (lowest - first) % pixel;
    const std::int64_t start = std::max(lowest - channel, highest - size + 1);
    if (start > lowest) return {};
    const bool is_in_previous =
        !starts.empty() && start >= starts.back() &&
        highest - channel + std::max<std::int64_t>(pixel, 1) <= starts.back() + size;
    starts.push_back(is_in_previous ? starts.back() : std::min(start, last - size + 1));
  }
  return starts;
}

}  // namespace

Value load_for_widening(VectorBuilder& builder, mlir::IntegerType element,
                        llvm::ArrayRef<std::int64_t> offsets, std::int64_t first, std::int64_t last,
                        LoadBlock load_block) {
  const std::int64_t bytes = element.getWidth() / 8;
  const std::int64_t size = unpack_bytes / bytes;
  const std::int64_t width = std::ssize(offsets);
  if (builder.target().register_bytes != 2 * unpack_bytes || builder.target().permuted_lanes == 0 ||
      width % (2 * half_lanes) != 0 || last - first + 1 < size)
    return {};
  const Offsets starts = find_blocks(offsets, size, first, last);
  if (starts.empty()) return {};

  // A signed element goes to the top of its lane, and is shifted down.
  const std::int64_t place = element.isUnsigned() ? 0 : word_bytes - bytes;
  const auto words = mlir::VectorType::get(2 * half_lanes, builder.getI32Type());
  Values registers;
  for (std::int64_t half = 0; half < std::ssize(starts); half += 2) {
    Offsets pick(2 * unpack_bytes, no_byte);
    for (const std::int64_t lane : llvm::seq(2 * half_lanes)) {
      const std::int64_t from =
          offsets[(half * half_lanes) + lane] - starts[half + (lane / half_lanes)];
      std::iota(&pick[(lane * word_bytes) + place], &pick[(lane * word_bytes) + place] + bytes,
                from * bytes);
    }
    const Value blocks = builder.concatenate(
        {load_block(starts[half]), load_block(starts[half + 1])}, 2 * unpack_bytes);
    const Value picked = builder.intrinsic("llvm.x86.avx2.pshuf.b", blocks.getType(),
                                           {blocks, builder.integers(pick, 8)});
    registers.push_back(mlir::vector::BitCastOp::create(builder, words, picked));
  }
  Value wide = builder.concatenate(registers, width);
  if (place > 0)
    wide = arith::ShRSIOp::create(builder, wide,
                                  builder.spread(builder.integer(8 * place, 32), width));
  return arith::TruncIOp::create(
      builder, mlir::VectorType::get(width, builder.getIntegerType(element.getWidth())), wide,
      place > 0 ? arith::IntegerOverflowFlags::nsw : arith::IntegerOverflowFlags::nuw);
}

}  // namespace braze::codegen::cpu
