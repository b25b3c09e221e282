#include "ir/analysis/stages.h"

#include <llvm/ADT/TypeSwitch.h>

namespace braze::ir {

Domain domain_of(StageOp stage) {
  Domain domain(stage.getShape());
  stage.walk([&](mlir::Operation* op) {
    if (auto bind = llvm::dyn_cast<BindOp>(op)) {
      domain.set_range(bind.getVariable(), {0, static_cast<std::int64_t>(bind.getExtent()) - 1});
    } else if (auto fold = llvm::dyn_cast<FoldOp>(op)) {
      for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
        domain.set_range(fold.getFirst() + axis, {0, extent - 1});
      }
    }
  });
  return domain;
}

double runs_per_position(mlir::Operation* op) {
  double runs = 1;
  for (op = op->getParentOp(); !llvm::isa<StageOp>(op); op = op->getParentOp()) {
    if (auto fold = llvm::dyn_cast<FoldOp>(op)) {
      runs *= static_cast<double>(element_count(fold.getShape()));
    } else {
      runs /= op->getNumRegions();  // One arm of a switch.
    }
  }
  return runs;
}

double instruction_count(mlir::Operation* op) {
  return llvm::TypeSwitch<mlir::Operation*, double>(op)
      .Case([](Elementwise elementwise) { return elementwise.cost(); })
      .Case<LoadOp, StoreOp, FetchOp, YieldOp, IotaOp>([](auto) { return 1; })
      .Case<BindOp, GatherOp>([](auto) { return 4; })
      .Default(0.0);
}

IndexExpr dense_offset(llvm::ArrayRef<IndexExpr> at, llvm::ArrayRef<std::int64_t> shape,
                       llvm::ArrayRef<std::int64_t> order) {
  IndexExpr offset;
  for (const std::int64_t axis : order) offset = add_multiple(at[axis], offset, shape[axis]);
  return offset;
}

IndexExpr memory_offset(mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  if (StageOp stage = producer_of(tensor); stage && stage.getOrder()) {
    return dense_offset(at, stage.getShape(), *stage.getOrder());
  }
  const auto layout = llvm::TypeSwitch<mlir::Operation*, IndexMapAttr>(tensor.getDefiningOp())
                          .Case<InputOp, DestinationOp>([](auto op) { return op.getLayoutAttr(); })
                          .Default(IndexMapAttr());
  return layout ? layout.getExprs().front().substitute(at) : linearize(at, shape_of(tensor));
}

StageOp producer_of(mlir::Value tensor) {
  if (auto kernel = tensor.getDefiningOp<KernelOp>()) {
    const unsigned position = llvm::cast<mlir::OpResult>(tensor).getResultNumber();
    tensor = kernel.getBody()->getTerminator()->getOperand(position);
  }
  return tensor.getDefiningOp<StageOp>();
}

bool is_scratch(mlir::Value tensor) {
  return tensor.getDefiningOp<StageOp>() &&
         llvm::none_of(tensor.getUsers(), llvm::IsaPred<YieldOp>);
}

bool feeds(StageOp producer, StageOp user) {
  return llvm::any_of(producer->getUsers(), [&](auto* op) { return user->isAncestor(op); });
}

bool is_own_position(StageOp stage, mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  const llvm::ArrayRef<std::int64_t> shape = stage.getShape();
  return shape_of(tensor) == shape &&
         llvm::equal(at, Domain(shape).simplify(identity_coordinates(shape.size())));
}

llvm::SmallVector<std::int64_t> periods(const IndexExpr& e, unsigned variable) {
  llvm::SmallVector<std::int64_t> result;
  if (!e.depends_on(variable)) return result;
  e.for_each_atom([&](const IndexExpr& atom) {
    if ((atom.kind() == IndexExpr::Kind::floor_div || atom.kind() == IndexExpr::Kind::mod) &&
        atom.depends_on(variable)) {
      result.push_back(atom.divisor());
    }
  });
  return result;
}

double finest_stride(const IndexExpr& offset, unsigned variable) {
  if (!offset.depends_on(variable)) return 0;
  double finest = 0;
  const auto consider = [&](double stride) {
    if (stride > 0 && (finest == 0 || stride < finest)) finest = stride;
  };
  switch (offset.kind()) {
  case IndexExpr::Kind::variable: return 1;
  case IndexExpr::Kind::floor_div:
    return finest_stride(offset.lhs(), variable) / static_cast<double>(offset.divisor());
  case IndexExpr::Kind::sum:
    for (const auto& [atom, coefficient] : offset.terms()) {
      consider(finest_stride(atom, variable) * std::abs(static_cast<double>(coefficient)));
    }
    return finest;
  default:
    consider(finest_stride(offset.lhs(), variable));
    consider(finest_stride(offset.rhs(), variable));
    return finest;
  }
}

}  // namespace braze::ir
