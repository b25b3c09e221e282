#include "compiler/buffer_plan.h"

#include "codegen/arena.h"
#include "compiler/dtypes.h"
#include "ir/analysis/stages.h"

namespace braze::compiler {
namespace {

using Kind = runtime::BufferRef::Kind;

Tensor tensor_of(ir::ConstantOp constant) {
  const auto values = llvm::cast<mlir::DenseElementsAttr>(constant.getValue());
  Tensor tensor(to_dtype(values.getElementType()), Shape(ir::shape_of(constant)));
  if (values.getElementType().isInteger(1)) {
    llvm::copy(values.getValues<bool>(), static_cast<bool*>(tensor.data()));
  } else {
    llvm::copy(values.getRawData(), static_cast<char*>(tensor.data()));
  }
  return tensor;
}

/// Returns the size of the block that holds the kernels' results.
std::size_t plan_temporaries(ir::GraphOp graph, BufferPlan& plan) {
  codegen::Arena arena;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    for (const mlir::Value result : kernel.getResults()) {
      const std::size_t bytes =
          ir::element_count(ir::shape_of(result)) * ir::element_bytes(result.getType());
      plan[result] = {Kind::temporary, arena.place(result, bytes)};
    }
    arena.release_if([&](mlir::Value tensor) {
      return llvm::none_of(tensor.getUsers(), [&](mlir::Operation* user) {
        return kernel->isBeforeInBlock(user->getParentOfType<ir::KernelOp>());
      });
    });
  }
  return arena.size();
}

/// Whether each element of `input` is read for the last time just before `store` writes the
/// element at the same position.
bool can_overwrite(ir::StoreOp store, ir::InputOp input) {
  auto stage = store->getParentOfType<ir::StageOp>();
  auto kernel = store->getParentOfType<ir::KernelOp>();
  return ir::is_own_position(stage, store.getDestination(), store.getAt()) &&
         ir::shape_of(input) == stage.getShape() &&
         llvm::all_of(input->getUsers(), [&](mlir::Operation* user) {
           auto load = llvm::cast<ir::LoadOp>(user);
           return load->getParentOfType<ir::KernelOp>()->isBeforeInBlock(kernel) ||
                  (stage->isAncestor(load) && ir::is_own_position(stage, input, load.getAt()));
         });
}

}  // namespace

BufferPlan plan_buffers(ir::GraphOp graph, runtime::Plan& program) {
  BufferPlan plan;
  const auto inputs = llvm::to_vector(graph.getOps<ir::InputOp>());
  for (auto [position, input] : llvm::enumerate(inputs)) {
    plan[input->getResult(0)] = {Kind::input, position};
  }
  for (auto [position, destination] : llvm::enumerate(graph.getOps<ir::DestinationOp>())) {
    plan[destination->getResult(0)] = {Kind::output, position};
    if (!destination->hasOneUse()) continue;
    const auto store = llvm::cast<ir::StoreOp>(*destination->user_begin());
    for (const auto [source, input] : llvm::enumerate(inputs)) {
      if (can_overwrite(store, input)) program.in_place.emplace_back(source, position);
    }
  }
  for (auto constant : graph.getOps<ir::ConstantOp>()) {
    plan[constant] = {Kind::constant, program.constants.size()};
    program.constants.push_back(tensor_of(constant));
  }
  program.temporary_bytes = plan_temporaries(graph, plan);
  return plan;
}

}  // namespace braze::compiler
