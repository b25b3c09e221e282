#include "passes/lower/known_numbers.h"

#include <cmath>

#include "ir/dialect/tensors.h"

namespace braze::passes {

std::optional<double> as_element(double number, mlir::Type element) {
  if (auto type = llvm::dyn_cast<mlir::FloatType>(element)) {
    llvm::APFloat rounded(number);
    bool is_inexact = false;
    rounded.convert(type.getFloatSemantics(), llvm::APFloat::rmNearestTiesToEven, &is_inexact);
    return rounded.isFinite() ? std::optional(rounded.convertToDouble()) : std::nullopt;
  }
  // Past 53 bits, a `double` may stand for any of several integers.
  const int bits = std::min(static_cast<int>(element.getIntOrFloatBitWidth()), 53);
  const double least = element.isSignlessInteger() && bits > 1 ? -std::ldexp(1, bits - 1) : 0;
  const bool fits =
      number == std::trunc(number) && number >= least && number < least + std::ldexp(1, bits);
  // An integer has no negative zero.
  return fits ? std::optional(number + 0.0) : std::nullopt;
}

std::optional<double> number_in(mlir::Value x) {
  if (auto view = x.getDefiningOp<ir::ReindexOp>(); view && !view.getFill())
    return number_in(view.getSource());
  const mlir::Type element = ir::element_of(x);
  if (auto cast = x.getDefiningOp<ir::CastOp>()) {
    const std::optional<double> number = number_in(cast.getX());
    return number ? as_element(*number, element) : std::nullopt;
  }
  auto constant = x.getDefiningOp<ir::ConstantOp>();
  auto splat = constant ? llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue()) : nullptr;
  if (!splat) return std::nullopt;
  const bool is_signed = element.isSignlessInteger() && !element.isInteger(1);
  return as_element(element.isFloat() ? splat.getSplatValue<llvm::APFloat>().convertToDouble()
                                      : splat.getSplatValue<llvm::APInt>().roundToDouble(is_signed),
                    element);
}

}  // namespace braze::passes
