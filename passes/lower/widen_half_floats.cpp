// Carries `f16` and `bf16` arithmetic in `f32`. A value is rounded at a cast to a half type, at a
// bitcast, and where it is an output; then its other users see it rounded too.
//
//   %s = braze.add %x, %x : f16          %w = braze.cast %x : f32
//   braze.output "s" %s            =>    %0 = braze.add %w, %w : f32
//                                        %s = braze.cast %0 : f16
//                                        braze.output "s" %s
//
// Afterwards only inputs, constants, fetches, casts and data movement have half types, and no
// `carry` is left.

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::element_of;
using mlir::Value;

mlir::RankedTensorType with_element(Value tensor, mlir::Type element) {
  return ir::tensor_type(ir::shape_of(tensor), element);
}

/// `x` as a constant of the float type `element`, if it is one number and that type holds it.
Value convert_exactly(ir::TensorBuilder& builder, Value x, mlir::Type element) {
  auto constant = x.getDefiningOp<ir::ConstantOp>();
  if (!constant || !llvm::isa<mlir::SplatElementsAttr>(constant.getValue())) return {};
  auto value =
      llvm::cast<mlir::SplatElementsAttr>(constant.getValue()).getSplatValue<llvm::APFloat>();
  bool loses = false;
  value.convert(llvm::cast<mlir::FloatType>(element).getFloatSemantics(),
                llvm::APFloat::rmNearestTiesToEven, &loses);
  return loses ? nullptr : builder.splat(builder.getFloatAttr(element, value), ir::shape_of(x));
}

/// Makes the rounding of outputs explicit, as casts from a half type to itself.
void round_outputs(ir::GraphOp graph) {
  mlir::OpBuilder builder(graph.getContext());
  for (ir::OutputOp output : graph.getOps<ir::OutputOp>()) {
    Value value = output.getValue();
    if (!ir::is_half(element_of(value)) || value.getDefiningOp<ir::CastOp>()) continue;
    if (auto scatter = value.getDefiningOp<ir::ScatterOp>()) {
      builder.setInsertionPoint(scatter);
      const Value source = scatter.getSource();
      scatter.getSourceMutable().assign(
          ir::CastOp::create(builder, value.getLoc(), source.getType(), source));
    } else {
      builder.setInsertionPointAfterValue(value);
      auto rounded = ir::CastOp::create(builder, value.getLoc(), value.getType(), value);
      value.replaceAllUsesExcept(rounded, rounded);
    }
  }
}

/// Whether `op` can leave its half elements as they are: it only moves them, and they have not been
/// computed.
bool stays_narrow(mlir::Operation& op) {
  return op.hasTrait<ir::MovesElements>() &&
         llvm::none_of(op.getOperands(), [](Value x) { return element_of(x).isF32(); });
}

void replace(mlir::Operation& op, Value value) {
  op.getResult(0).replaceAllUsesWith(value);
  op.erase();
}

void widen_half_floats(ir::GraphOp graph) {
  round_outputs(graph);
  llvm::DenseMap<mlir::Operation*, mlir::Type> narrow_sources;
  for (auto bitcast : graph.getOps<ir::BitcastOp>()) {
    if (ir::is_half(element_of(bitcast.getX())))
      narrow_sources[bitcast] = element_of(bitcast.getX());
  }
  llvm::DenseMap<Value, Value> widened;
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    ir::TensorBuilder builder(op.getLoc(), &op);
    if (auto carry = llvm::dyn_cast<ir::CarryOp>(op)) {
      // A fill that the half type holds must not widen the data that it is moved with.
      const Value narrow = convert_exactly(builder, carry.getX(), element_of(carry));
      replace(op, narrow ? narrow : carry.getX());
    } else if (auto cast = llvm::dyn_cast<ir::CastOp>(op)) {
      if (cast.getX().getType() == cast.getType()) replace(op, cast.getX());
    } else if (auto bitcast = llvm::dyn_cast<ir::BitcastOp>(op)) {
      const Value x = bitcast.getX();
      if (const mlir::Type half = narrow_sources.lookup(bitcast))
        bitcast.getXMutable().assign(builder.cast(x, half));
    } else if (!stays_narrow(op)) {
      for (mlir::OpOperand& operand : op.getOpOperands()) {
        if (!ir::is_half(element_of(operand.get()))) continue;
        Value& wide = widened[operand.get()];
        if (!wide) wide = convert_exactly(builder, operand.get(), builder.getF32Type());
        if (!wide) wide = builder.widen(operand.get());
        operand.set(wide);
      }
      for (Value result : op.getResults()) {
        if (!ir::is_half(element_of(result))) continue;
        result.setType(with_element(result, builder.getF32Type()));
      }
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_widen_half_floats() {
  return make_graph_pass("braze-widen-half-floats", "Carry f16 and bf16 arithmetic in f32",
                         widen_half_floats);
}

}  // namespace braze::passes
