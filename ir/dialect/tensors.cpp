#include "ir/dialect/tensors.h"

#include "ir/dialect/ops.h"

namespace braze::ir {

mlir::RankedTensorType tensor_type(Sizes shape, mlir::Type element) {
  return mlir::RankedTensorType::get(
      examples_of(shape), element,
      are_constant(shape) ? nullptr : SizesAttr::get(element.getContext(), shape));
}

Sizes shape_of(mlir::Type tensor) {
  const auto type = llvm::cast<mlir::RankedTensorType>(tensor);
  if (const auto formulas = llvm::dyn_cast_if_present<SizesAttr>(type.getEncoding()))
    return formulas.getSizes();
  mlir::MLIRContext* context = type.getContext();
  const auto [known, is_new] =
      context->getLoadedDialect<BrazeDialect>()->static_shapes.try_emplace(type);
  if (is_new) known->second = SizesAttr::get(context, Extents(type.getShape())).getSizes();
  return known->second;
}

}  // namespace braze::ir
