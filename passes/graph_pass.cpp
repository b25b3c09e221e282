#include "passes/graph_pass.h"

namespace braze::passes {
namespace {

class GraphPass : public mlir::PassWrapper<GraphPass, mlir::OperationPass<ir::GraphOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GraphPass)

  GraphPass(llvm::StringRef argument, llvm::StringRef description,
            std::function<void(ir::GraphOp)> run)
      : argument_(argument), description_(description), run_(std::move(run)) {}

  llvm::StringRef getName() const override { return argument_; }
  llvm::StringRef getArgument() const override { return argument_; }
  llvm::StringRef getDescription() const override { return description_; }
  void runOnOperation() override { run_(getOperation()); }

 private:
  llvm::StringRef argument_;
  llvm::StringRef description_;
  std::function<void(ir::GraphOp)> run_;
};

}  // namespace

std::unique_ptr<mlir::Pass> make_graph_pass(llvm::StringRef argument, llvm::StringRef description,
                                            std::function<void(ir::GraphOp)> run) {
  return std::make_unique<GraphPass>(argument, description, std::move(run));
}

}  // namespace braze::passes
