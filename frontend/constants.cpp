#include "frontend/constants.h"

#include <mlir/IR/DialectResourceBlobManager.h>

#include "compiler/dense_bytes.h"
#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"
#include "runtime/fail.h"

namespace braze::frontend {
namespace {

/// A constant of up to this many elements stays in the IR, where it fits on one line of a dump.
constexpr std::int64_t most_inline_elements = 16;

mlir::RankedTensorType type_of(GraphState& state, const View& values) {
  return mlir::RankedTensorType::get({values.shape().begin(), values.shape().end()},
                                     to_type(values.dtype(), &state.context));
}

/// `bytes` holds every element, or one that stands for all.
mlir::TypedAttr dense_elements(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes) {
  if (!type.getElementType().isInteger(1)) {
    return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
  }
  llvm::SmallVector<bool> flags;
  for (const char byte : bytes) flags.push_back(byte != 0);
  return mlir::DenseElementsAttr::get(type, llvm::ArrayRef(flags));
}

mlir::TypedAttr constant_value(GraphState& state, const View& values,
                               llvm::function_ref<runtime::Weight()> make_weight) {
  const mlir::RankedTensorType type = type_of(state, values);
  if (values.shape().elements() <= most_inline_elements) {
    const Tensor dense = Tensor::copy_of(values);
    return dense_elements(type, compiler::dense_bytes(dense));
  }
  const runtime::Weight weight = make_weight();
  // A splat becomes a number in the kernels, which then have nothing to load.
  const llvm::ArrayRef<char> bytes = compiler::dense_bytes(weight.values);
  const std::size_t step = size_of(values.dtype());
  if (bytes.drop_front(step) == bytes.drop_back(step)) {
    return dense_elements(type, bytes.take_front(step));
  }
  if (state.weight_names.insert(weight.name).second) state.weights.push_back(weight);
  return ir::weight_reference(type, weight.name);
}

mlir::LogicalResult adopt_constant(ir::ConstantOp constant, GraphState& state) {
  const auto copy_from = [&](const void* data) {
    const View values(data, to_dtype(ir::element_of(constant)),
                      Layout::dense(example_shape(constant)));
    constant.setValueAttr(copied_constant(state, values));
    return mlir::success();
  };
  const std::int64_t count = ir::element_count(constant).example();
  const auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(constant.getValue());
  if (dense && (dense.isSplat() || count <= most_inline_elements)) return mlir::success();
  if (ir::shape_of(constant).size() > max_rank) {
    return constant.emitOpError() << "is past the limit of " << max_rank << " axes";
  }
  if (dense) {
    // MLIR packs booleans into bits.
    if (!dense.getElementType().isInteger(1)) return copy_from(dense.getRawData().data());
    return copy_from(llvm::to_vector(dense.getValues<bool>()).data());
  }

  const auto handle =
      llvm::cast<mlir::DenseResourceElementsAttr>(constant.getValue()).getRawHandle();
  const mlir::AsmResourceBlob* blob = handle.getBlob();
  if (blob == nullptr) {
    return constant.emitOpError("refers to " + quote(handle.getKey()) +
                                ", but the text has no data for it");
  }
  const std::size_t bytes = count * ir::element_bytes(constant.getType());
  if (blob->getData().size() != bytes) {
    return constant.emitOpError("refers to " + quote(handle.getKey()))
           << ", which has " << blob->getData().size() << " bytes; expected " << bytes;
  }
  return copy_from(blob->getData().data());
}

}  // namespace

mlir::TypedAttr splat_constant(GraphState& state, Scalar element, ir::Sizes shape) {
  return dense_elements(ir::tensor_type(shape, to_type(element.dtype(), &state.context)),
                        {static_cast<const char*>(element.data()), size_of(element.dtype())});
}

mlir::TypedAttr copied_constant(GraphState& state, const View& values) {
  return constant_value(state, values, [&] { return state.store->copy_of(values); });
}

mlir::TypedAttr shared_constant(GraphState& state, const Tensor& values) {
  return constant_value(state, values, [&] { return state.store->share(values); });
}

mlir::LogicalResult adopt_constants(ir::GraphOp graph, GraphState& state) {
  llvm::SmallVector<mlir::DenseResourceElementsHandle> parsed;
  for (auto constant : graph.getOps<ir::ConstantOp>()) {
    if (auto reference = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue())) {
      parsed.push_back(reference.getRawHandle());
    }
    if (failed(adopt_constant(constant, state))) return mlir::failure();
  }
  // The store has its own copies now, and the context would keep the parser's for ever.
  for (mlir::DenseResourceElementsHandle handle : parsed) handle.getResource()->setBlob({});
  return mlir::success();
}

}  // namespace braze::frontend
