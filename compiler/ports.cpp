#include "compiler/ports.h"

#include <set>

#include "compiler/dtypes.h"
#include "ir/dialect/tensors.h"

namespace braze::compiler {
namespace {

std::vector<DType> exact_uses(mlir::Value input) {
  std::set<DType> types;
  for (mlir::Operation* user : input.getUsers()) {
    if (llvm::isa<ir::CastOp>(user) && user->hasAttr(exact_attribute))
      types.insert(to_dtype(ir::element_of(user->getResult(0))));
  }
  return {types.begin(), types.end()};
}

runtime::Port port_for(llvm::StringRef name, mlir::Value tensor, FormulaWriter& formulas) {
  return {.name = name.str(),
          .dtype = to_dtype(ir::element_of(tensor)),
          .extents = formulas.write(ir::shape_of(tensor)),
          .layout = Layout::dense(example_shape(tensor)),
          .partly_written = static_cast<bool>(tensor.getDefiningOp<ir::ScatterOp>())};
}

}  // namespace

void describe_ports(ir::GraphOp graph, FormulaWriter& formulas, runtime::Interface& interface) {
  for (auto input : graph.getOps<ir::InputOp>())
    interface.inputs.emplace_back(port_for(input.getName(), input, formulas)).used_as =
        exact_uses(input);
  for (auto output : graph.getOps<ir::OutputOp>())
    interface.outputs.push_back(port_for(output.getName(), output.getValue(), formulas));
}

}  // namespace braze::compiler
