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

runtime::Port port_for(llvm::StringRef name, mlir::Value tensor) {
  return {.name = name.str(),
          .dtype = to_dtype(ir::element_of(tensor)),
          .layout = Layout::dense(Shape(ir::shape_of(tensor))),
          .partly_written = static_cast<bool>(tensor.getDefiningOp<ir::ScatterOp>())};
}

}  // namespace

std::vector<runtime::Port> inputs_of(ir::GraphOp graph) {
  std::vector<runtime::Port> ports;
  for (auto input : graph.getOps<ir::InputOp>())
    ports.emplace_back(port_for(input.getName(), input)).used_as = exact_uses(input);
  return ports;
}

std::vector<runtime::Port> outputs_of(ir::GraphOp graph) {
  std::vector<runtime::Port> ports;
  for (auto output : graph.getOps<ir::OutputOp>())
    ports.push_back(port_for(output.getName(), output.getValue()));
  return ports;
}

}  // namespace braze::compiler
