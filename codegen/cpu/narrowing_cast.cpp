#include "codegen/cpu/narrowing_cast.h"

#include "codegen/math/lanes.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;

constexpr std::int64_t register_bits = 256;
constexpr std::int64_t float_lanes = 8;

/// What a cast needs of its operand. The conversion can do a rounding, and the saturation does any
/// clamp that leaves the whole range of the result.
struct Source {
  Value scalar;
  bool is_rounded = false;
};

Source source_of(Value scalar, double lowest, double highest) {
  Source source{scalar};
  while (mlir::Operation* op = source.scalar.getDefiningOp()) {
    auto bound =
        op->getNumOperands() == 2 ? op->getOperand(1).getDefiningOp<ir::ConstantOp>() : nullptr;
    const auto number = bound ? llvm::dyn_cast<mlir::FloatAttr>(bound.getValue()) : nullptr;
    const bool is_idle =
        number && ((llvm::isa<ir::MaximumOp>(op) && number.getValueAsDouble() <= lowest) ||
                   (llvm::isa<ir::MinimumOp>(op) && number.getValueAsDouble() >= highest));
    if (!is_idle && !llvm::isa<ir::RoundOp>(op)) break;
    source = {op->getOperand(0), source.is_rounded || !is_idle};
  }
  return source;
}

/// Packs each two of `registers` into one, whose elements have half the bits.
Values pack_pairs(VectorBuilder& builder, const Values& registers, bool is_signed) {
  const unsigned bits =
      llvm::cast<mlir::VectorType>(registers[0].getType()).getElementTypeBitWidth() / 2;
  const auto type = mlir::VectorType::get(register_bits / bits, builder.getIntegerType(bits));
  Values packed;
  for (std::size_t i = 0; i < registers.size(); i += 2) {
    packed.push_back(builder.intrinsic(
        llvm::Twine("llvm.x86.avx2.pack") + (is_signed ? "ss" : "us") + (bits == 16 ? "dw" : "wb"),
        type, {registers[i], registers[std::min(i + 1, registers.size() - 1)]}));
  }
  return packed;
}

/// Each half of a packed register has that half of each of its sources.
Value in_order(VectorBuilder& builder, Value packed) {
  constexpr std::int64_t run = float_lanes / 2;
  const std::int64_t half = width_of(packed) / 2;
  const auto places = llvm::map_to_vector(llvm::seq(2 * half), [&](std::int64_t lane) {
    return (lane / run % 2 * half) + (lane / float_lanes * run) + (lane % run);
  });
  return builder.shuffle(packed, packed, places);
}

}  // namespace

Value cast_by_packing(VectorBuilder& builder, ir::CastOp cast,
                      llvm::function_ref<Value(Value)> code_of) {
  const Target& target = builder.target();
  const mlir::Type element = cast.getType();
  if (target.permuted_lanes == 0 || 8 * target.register_bytes != register_bits ||
      !cast.getX().getType().isF32() || !(element.isInteger(8) || element.isInteger(16)))
    return {};
  const unsigned bits = element.getIntOrFloatBitWidth();
  const bool is_signed = element.isSignlessInteger();
  const auto lowest = static_cast<double>(is_signed ? llvm::minIntN(bits) : 0);
  const double highest = lowest + static_cast<double>(llvm::maxUIntN(bits));
  const Source source = source_of(cast.getX(), lowest, highest);
  const std::int64_t width = width_of(code_of(source.scalar));
  if (width % float_lanes != 0) return {};

  // The conversion makes the least integer of NaN, and of whatever else it cannot hold.
  math::Lanes x({&builder, target.arithmetic}, code_of(source.scalar), builder.getF32Type());
  x = at_most(x, highest);
  if (is_signed) x = select(is_nan(x), 0, x);
  Values registers;
  for (std::int64_t lane = 0; lane < width; lane += float_lanes) {
    registers.push_back(builder.intrinsic(
        source.is_rounded ? "llvm.x86.avx.cvt.ps2dq.256" : "llvm.x86.avx.cvtt.ps2dq.256",
        mlir::VectorType::get(float_lanes, builder.getI32Type()),
        builder.slice(x.value(), lane, float_lanes)));
  }
  if (bits == 8) registers = pack_pairs(builder, registers, /*is_signed=*/true);
  registers = pack_pairs(builder, registers, is_signed);
  for (Value& packed : registers) packed = in_order(builder, packed);
  const Value result = builder.concatenate(registers, width);
  builder.tag("packed");
  return result;
}

}  // namespace braze::codegen::cpu
