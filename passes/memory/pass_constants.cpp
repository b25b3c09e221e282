// Where kernels differ only in some constants, as the layers of a model do in a scale, makes those
// arguments. The kernels then share their code.
//
//   %c = braze.constant 0.25 : f32   =>   %c = braze.number 1048576000 : f32

#include <map>

#include "ir/dialect/symbols.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using Constants = llvm::SmallVector<ir::ConstantOp, 0>;

/// Knowing that a bound is not NaN changes which of two zeros a maximum gives.
bool may_be_an_argument(ir::ConstantOp constant) {
  return constant.getType().isFloat() &&
         llvm::none_of(constant->getUsers(), llvm::IsaPred<ir::MaximumOp, ir::MinimumOp>);
}

void make_argument(ir::ConstantOp constant) {
  mlir::OpBuilder builder(constant);
  constant.replaceAllUsesWith(ir::NumberOp::create(builder, constant.getLoc(), constant.getType(),
                                                   ir::bits_of(constant.getValue()))
                                  .getResult());
  constant.erase();
}

void pass_constants(ir::GraphOp graph) {
  if (llvm::hasSingleElement(graph.getOps<ir::KernelOp>())) return;
  // Kernels with the same operations and shapes, each as the list of its constants.
  std::map<std::size_t, llvm::SmallVector<Constants, 1>> families;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    Constants constants;
    llvm::hash_code kind = 0;
    kernel.walk([&](mlir::Operation* op) {
      auto constant = llvm::dyn_cast<ir::ConstantOp>(op);
      if (constant && may_be_an_argument(constant)) constants.push_back(constant);
      kind = llvm::hash_combine(kind, op->getName(), constants.size());
      if (auto stage = llvm::dyn_cast<ir::StageOp>(op))
        kind = llvm::hash_combine(kind, stage.getShapeAttr());
    });
    families[kind].push_back(std::move(constants));
  }

  for (auto& [kind, kernels] : families) {
    for (const std::size_t i : llvm::seq(kernels.front().size())) {
      const auto value = [&](Constants& constants) { return constants[i].getValue(); };
      if (llvm::all_equal(llvm::map_range(kernels, value))) continue;
      for (const Constants& constants : kernels) make_argument(constants[i]);
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_pass_constants() {
  return make_graph_pass("braze-pass-constants", "Pass the constants that tell kernels apart",
                         pass_constants);
}

}  // namespace braze::passes
