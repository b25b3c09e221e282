#include "passes/graph_pass.h"

#include "ir/dialect/tensors.h"

namespace braze::passes {
namespace {

class GraphPass : public mlir::PassWrapper<GraphPass, mlir::OperationPass<ir::GraphOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GraphPass)

  GraphPass(llvm::StringRef argument, llvm::StringRef description,
            std::function<void(ir::GraphOp)> run, bool (*accepts)(mlir::Operation*))
      : argument_(argument), description_(description), run_(std::move(run)), accepts_(accepts) {}

  llvm::StringRef getName() const override { return argument_; }
  llvm::StringRef getArgument() const override { return argument_; }
  llvm::StringRef getDescription() const override { return description_; }
  void runOnOperation() override {
    for (mlir::Operation& op : *getOperation().getBody()) {
      if (accepts_ == nullptr || accepts_(&op)) continue;
      op.emitOpError() << "should have been lowered before " << argument_;
      return signalPassFailure();
    }
    run_(getOperation());
  }

 private:
  llvm::StringRef argument_;
  llvm::StringRef description_;
  std::function<void(ir::GraphOp)> run_;
  bool (*accepts_)(mlir::Operation*);
};

}  // namespace

std::unique_ptr<mlir::Pass> make_graph_pass(llvm::StringRef argument, llvm::StringRef description,
                                            std::function<void(ir::GraphOp)> run,
                                            bool (*accepts)(mlir::Operation*)) {
  return std::make_unique<GraphPass>(argument, description, std::move(run), accepts);
}

bool is_selection(mlir::Operation* op) {
  const auto count = [](mlir::Value tensor) { return ir::element_count(tensor).example(); };
  return op->hasTrait<ir::MovesElements>() && op->getNumOperands() > 0 && op->getNumResults() > 0 &&
         count(op->getResult(0)) < count(op->getOperand(0));
}

void erase_unused(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(*graph.getBody()))) {
    if (mlir::isOpTriviallyDead(&op)) op.erase();
  }
}

}  // namespace braze::passes
