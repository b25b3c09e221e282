#include "ir/dialect/combiners.h"

namespace braze::ir {

mlir::TypedAttr identity_of(Combiner combiner, mlir::Type element) {
  const bool is_max =
      llvm::is_contained({Combiner::max, Combiner::loose_max, Combiner::argmax}, combiner);
  const bool is_extreme = combiner != Combiner::sum && combiner != Combiner::product;
  const int unit = combiner == Combiner::product ? 1 : 0;
  if (auto type = llvm::dyn_cast<mlir::FloatType>(element)) {
    if (!is_extreme) return mlir::FloatAttr::get(type, unit);
    return mlir::FloatAttr::get(type, llvm::APFloat::getInf(type.getFloatSemantics(), is_max));
  }
  using llvm::APInt;
  const unsigned width = element.getIntOrFloatBitWidth();
  if (!is_extreme) return mlir::IntegerAttr::get(element, APInt(width, unit));
  if (element.isUnsignedInteger() || width == 1) {
    return mlir::IntegerAttr::get(element,
                                  is_max ? APInt::getZero(width) : APInt::getMaxValue(width));
  }
  return mlir::IntegerAttr::get(
      element, is_max ? APInt::getSignedMinValue(width) : APInt::getSignedMaxValue(width));
}

llvm::SmallVector<mlir::TypedAttr, 2> identities_of(FoldOp fold) {
  llvm::SmallVector<mlir::TypedAttr, 2> values = {identity_of(fold.getCombiner(), fold.getType(0))};
  if (finds_position(fold.getCombiner()))
    values.push_back(mlir::IntegerAttr::get(fold.getType(1), 0));
  return values;
}

}  // namespace braze::ir
