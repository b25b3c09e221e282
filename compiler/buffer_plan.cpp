#include "compiler/buffer_plan.h"

#include "codegen/arena.h"
#include "ir/analysis/stages.h"

namespace braze::compiler {

using Kind = runtime::BufferRef::Kind;

BufferPlan::BufferPlan(ir::GraphOp graph, const Weights& weights, FormulaWriter& formulas,
                       runtime::Plan& plan)
    : formulas_(formulas) {
  for (auto [position, input] : llvm::enumerate(graph.getOps<ir::InputOp>())) {
    buffers_[input->getResult(0)] = {Kind::input, position};
  }
  for (auto [position, destination] : llvm::enumerate(graph.getOps<ir::DestinationOp>())) {
    buffers_[destination->getResult(0)] = {Kind::output, position};
    if (const auto inputs = destination.getOverwrites())
      plan.outputs[position].overwrites.assign(inputs->begin(), inputs->end());
  }
  for (auto constant : graph.getOps<ir::ConstantOp>()) {
    buffers_[constant] = {Kind::constant, plan.constants.size()};
    plan.constants.push_back(tensor_of(constant, weights));
  }
  plan.temporary_bytes = formulas.write(place_temporaries(graph));
}

/// Returns the size of the block that holds them.
ir::Size BufferPlan::place_temporaries(ir::GraphOp graph) {
  llvm::DenseMap<mlir::Value, mlir::Operation*> last_user;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    for (const mlir::Value result : kernel.getResults()) last_user[result] = kernel;
    kernel.walk([&](ir::ElementAccess access) {
      last_user[ir::place_of(access.tensor()).buffer] = kernel;
    });
  }

  codegen::Arena arena;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    for (const mlir::Value result : kernel.getResults()) {
      if (ir::place_of(result).buffer != result) continue;
      const ir::Size bytes =
          ir::element_count(ir::shape_of(result)) * ir::element_bytes(result.getType());
      buffers_[result] = {Kind::temporary, 0, arena.place(result, bytes)};
    }
    arena.release_if([&](mlir::Value tensor) { return last_user.at(tensor) == kernel; });
  }
  return arena.size();
}

runtime::BufferRef BufferPlan::locate(mlir::Value tensor) const {
  const auto [buffer, byte_offset] = ir::place_of(tensor);
  const auto& [kind, index, start] = buffers_.at(buffer);
  return {kind, index, formulas_.write(start + byte_offset)};
}

}  // namespace braze::compiler
