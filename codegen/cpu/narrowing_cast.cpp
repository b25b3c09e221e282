#include "codegen/cpu/narrowing_cast.h"

#include "codegen/math/lanes.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;

/// The instructions that pack work within each 128 bits of a register, which hold this many floats.
constexpr std::int64_t lanes_in_a_part = 4;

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

/// `floats` fill a register. NaN becomes the least `i32`, as does whatever else that cannot hold.
Value convert(VectorBuilder& builder, Value floats, bool rounds) {
  const auto type = mlir::VectorType::get(width_of(floats), builder.getI32Type());
  const char* name = rounds ? "cvt" : "cvtt";
  if (width_of(floats) == 8)
    return builder.intrinsic(llvm::Twine("llvm.x86.avx.") + name + ".ps2dq.256", type, floats);
  constexpr int current_rounding_mode = 4;
  return builder.intrinsic(llvm::Twine("llvm.x86.avx512.mask.") + name + "ps2dq.512", type,
                           {floats, builder.spread(builder.integer(0, 32), width_of(floats)),
                            builder.integer(-1, 16), builder.integer(current_rounding_mode, 32)});
}

/// Packs each two of `registers` into one, whose elements have half the bits.
Values pack_pairs(VectorBuilder& builder, const Values& registers, bool is_signed) {
  const auto wide = llvm::cast<mlir::VectorType>(registers[0].getType());
  const unsigned bits = wide.getElementTypeBitWidth() / 2;
  const auto type = mlir::VectorType::get(2 * wide.getNumElements(), builder.getIntegerType(bits));
  const std::string pack =
      std::string("pack") + (is_signed ? "ss" : "us") + (bits == 16 ? "dw" : "wb");
  const std::string name = builder.target().register_bytes == 64
                               ? "llvm.x86.avx512." + pack + ".512"
                               : "llvm.x86.avx2." + pack;
  Values packed;
  for (std::size_t i = 0; i < registers.size(); i += 2) {
    packed.push_back(builder.intrinsic(
        name, type, {registers[i], registers[std::min(i + 1, registers.size() - 1)]}));
  }
  return packed;
}

/// Each part of a packed register has that part of each of its sources, which had `lanes` floats.
Value in_order(VectorBuilder& builder, Value packed, std::int64_t lanes) {
  const std::int64_t sources = width_of(packed) / lanes;
  const auto places = llvm::map_to_vector(llvm::seq(width_of(packed)), [&](std::int64_t lane) {
    const std::int64_t part = lane % lanes / lanes_in_a_part;
    return (((part * sources) + (lane / lanes)) * lanes_in_a_part) + (lane % lanes_in_a_part);
  });
  return builder.shuffle(packed, packed, places);
}

}  // namespace

Value cast_by_packing(VectorBuilder& builder, ir::CastOp cast,
                      llvm::function_ref<Value(Value)> code_of) {
  const Target& target = builder.target();
  const mlir::Type element = cast.getType();
  const std::int64_t lanes = target.register_bytes / 4;
  if (lanes < 8 || lanes > target.pair_lanes || !cast.getX().getType().isF32() ||
      !(element.isInteger(8) || element.isInteger(16)))
    return {};
  const unsigned bits = element.getIntOrFloatBitWidth();
  const bool is_signed = element.isSignlessInteger();
  const auto lowest = static_cast<double>(is_signed ? llvm::minIntN(bits) : 0);
  const double highest = lowest + static_cast<double>(llvm::maxUIntN(bits));
  const Source source = source_of(cast.getX(), lowest, highest);
  const std::int64_t width = width_of(code_of(source.scalar));
  if (width % lanes != 0) return {};

  math::Lanes x({&builder, target.arithmetic}, code_of(source.scalar), builder.getF32Type());
  x = at_most(x, highest);
  if (is_signed) x = select(is_nan(x), 0, x);
  Values registers;
  for (std::int64_t lane = 0; lane < width; lane += lanes)
    registers.push_back(convert(builder, builder.slice(x.value(), lane, lanes), source.is_rounded));
  if (bits == 8) registers = pack_pairs(builder, registers, /*is_signed=*/true);
  registers = pack_pairs(builder, registers, is_signed);
  for (Value& packed : registers) packed = in_order(builder, packed, lanes);
  const Value result = builder.concatenate(registers, width);
  builder.tag("packed");
  return result;
}

}  // namespace braze::codegen::cpu
