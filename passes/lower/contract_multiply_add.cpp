// Joins a float product and the one sum or difference that uses it. Deciding this before fusion
// gives a value the same bits in every kernel that computes it.
//
//   %p = braze.mul %a, %b          %n = braze.neg %a
//   %y = braze.sub %c, %p    =>    %y = braze.fma %n, %b, %c
//
// Dead and repeated operations must be gone, or they would count as uses.

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// A product that is broadcast into its sum is cheaper left as it is.
bool can_contract(Value term, Value sum) {
  return term.getDefiningOp<ir::MulOp>() && term.hasOneUse() &&
         ir::shape_of(term) == ir::shape_of(sum);
}

void contract(mlir::Operation& op) {
  Value sum = op.getResult(0);
  const unsigned side = can_contract(op.getOperand(0), sum) ? 0 : 1;
  if (!can_contract(op.getOperand(side), sum)) return;

  auto product = op.getOperand(side).getDefiningOp<ir::MulOp>();
  Value a = product.getA();
  Value b = product.getB();
  Value c = op.getOperand(1 - side);
  ir::TensorBuilder builder(op.getLoc(), &op);
  if (llvm::isa<ir::SubOp>(op)) {
    const auto size = [](Value x) { return ir::element_count(x).example(); };
    Value& smaller_factor = size(a) <= size(b) ? a : b;
    Value& subtracted = side == 0 ? c : smaller_factor;
    subtracted = builder.apply<ir::NegOp>(subtracted);
  }
  sum.replaceAllUsesWith(builder.apply<ir::FmaOp>(a, b, c));
  op.erase();
  product.erase();
}

void contract_multiply_add(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    if (llvm::isa<ir::AddOp, ir::SubOp>(op) && ir::element_of(op.getResult(0)).isFloat()) {
      contract(op);
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_contract_multiply_add() {
  return make_graph_pass("braze-contract-multiply-add", "Turn a * b + c into one operation",
                         contract_multiply_add);
}

}  // namespace braze::passes
