#include "ir/dialect/weights.h"

#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>

namespace braze::ir {

mlir::TypedAttr weight_reference(mlir::RankedTensorType type, llvm::StringRef name) {
  using Handle = mlir::DenseResourceElementsHandle;
  mlir::MLIRContext* context = type.getContext();
  mlir::DialectResourceBlobManager& names = Handle::getManagerInterface(context).getBlobManager();
  // Inserting a name for the second time would give it a suffix.
  auto* entry = names.lookup(name);
  if (entry == nullptr) entry = &names.insert(name);
  return mlir::DenseResourceElementsAttr::get(
      type, Handle(entry, context->getLoadedDialect<mlir::BuiltinDialect>()));
}

std::optional<llvm::StringRef> weight_name(ConstantOp constant) {
  const auto reference = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue());
  if (!reference) return std::nullopt;
  return reference.getRawHandle().getKey();
}

}  // namespace braze::ir
