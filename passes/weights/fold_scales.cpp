// Folds a batch norm, or any other chain of constant shifts and scales, into the weights of the
// contraction before it. One shift is left.
//
//   %c = braze.contract %x, %w            %v = braze.mul %w, %scale
//   %0 = braze.sub %c, %mean        =>    %c = braze.contract %x, %v
//   %1 = braze.mul %0, %scale             %s = ...  // %bias - %mean * %scale
//   %y = braze.add %1, %bias              %y = braze.add %c, %s
//
// It does so only where the constants' bounds prove every folded value finite. A scale that is one
// multiply-add as it stands is left alone, and so are weights that are shared or narrow.
//
// Half floats must be widened, and dead and repeated operations gone.

#include "ir/dialect/tensors.h"
#include "passes/contractions.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"
#include "passes/weights/weight_facts.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// A longer chain is folded only this far.
constexpr std::size_t most_steps = 4;

mlir::Operation* sole_user(Value tensor) {
  return tensor.hasOneUse() ? *tensor.user_begin() : nullptr;
}

bool is_shared(Value tensor) {
  while (tensor.hasOneUse()) {
    auto view = tensor.getDefiningOp<ir::ReindexOp>();
    if (!view) return false;
    tensor = view.getSource();
  }
  return true;
}

class Folder {
 public:
  Folder(ir::ContractOp op, WeightFacts& facts) : op_(op), facts_(facts), result_(op) {}

  void fold() {
    ir::Coordinates at = ir::identity_coordinates(ir::shape_of(op_).size());
    if (auto view = llvm::dyn_cast_or_null<ir::ReindexOp>(sole_user(op_));
        view && !view.getFill()) {
      at.assign(view.getMap().begin(), view.getMap().end());
      result_ = view;
    }
    follow_chain();
    const auto scales = [](const Step& step) { return llvm::isa<ir::MulOp>(step.op); };
    if (llvm::count_if(steps_, scales) != 1 || scales(steps_.front())) return;
    const Value scale = llvm::find_if(steps_, scales)->constant;

    const Product p = Product::of(op_);
    for (const auto& [weights, operand] :
         {std::pair(p.b, &op_.getBMutable()), std::pair(p.a, &op_.getAMutable())}) {
      if (is_shared(weights.tensor) || !stays_finite(weights.tensor, scale) ||
          facts_.narrowest_type(weights.tensor) != ir::element_of(op_))
        continue;
      if (const auto map = scale_map(scale, weights, at)) return rewrite(*operand, scale, *map);
    }
  }

 private:
  struct Step {
    mlir::Operation* op;
    Value constant;
  };

  void follow_chain() {
    for (Value last = result_; steps_.size() < most_steps; last = steps_.back().op->getResult(0)) {
      mlir::Operation* op = sole_user(last);
      if (!llvm::isa_and_present<ir::AddOp, ir::SubOp, ir::MulOp>(op)) return;
      const bool is_first = op->getOperand(0) == last;
      const Value constant = op->getOperand(is_first ? 1 : 0);
      if ((!is_first && llvm::isa<ir::SubOp>(op)) || !facts_.bounds(constant) ||
          op->getResult(0).getType() != last.getType() ||
          ir::shape_of(constant).size() > ir::shape_of(last).size() ||
          llvm::count_if(ir::shape_of(constant), [](const ir::Size& n) { return !n.is(1); }) > 1)
        return;
      steps_.push_back({op, constant});
    }
  }

  bool stays_finite(Value weights, Value scale) {
    const auto bounds = facts_.bounds(weights);
    if (!bounds) return false;
    double largest = bounds->magnitude();
    for (const Step& step : steps_) largest += facts_.bounds(step.constant)->magnitude();
    return largest * std::max(facts_.bounds(scale)->magnitude(), 1.0) <
           std::numeric_limits<float>::max() / 2;
  }

  /// Where each element of `weights` finds its scale. `at` takes the chain's positions to the
  /// contraction's. There is no such map if one weight would meet several scales.
  std::optional<ir::Coordinates> scale_map(Value scale, const Factor& weights,
                                           llvm::ArrayRef<IndexExpr> at) {
    const ir::Domain domain(ir::shape_of(result_));
    const ir::Coordinates position = domain.simplify(at);
    ir::Coordinates map =
        domain.simplify(ir::broadcast_map(ir::shape_of(scale), ir::shape_of(result_)));
    for (IndexExpr& channel : map) {
      if (!channel.has_variables()) continue;
      // The axes of the contraction that the channel is taken apart into, such as groups.
      ir::Coordinates parts;
      ir::Coordinates in_weights;
      ir::Extents extents;
      for (const auto [axis, e] : llvm::enumerate(position)) {
        if (!e.depends_on(channel.id())) continue;
        const auto* place = llvm::find(weights.map, IndexExpr::variable(axis));
        if (place == weights.map.end()) return std::nullopt;
        parts.push_back(e);
        in_weights.push_back(IndexExpr::variable(place - weights.map.begin()));
        extents.push_back(ir::shape_of(op_)[axis]);
        if (!same(extents.back(), ir::shape_of(weights.tensor)[in_weights.back().id()]))
          return std::nullopt;
      }
      if (!same(ir::element_count(extents), ir::shape_of(result_)[channel.id()]) ||
          parts != domain.simplify(ir::delinearize(channel, extents)))
        return std::nullopt;
      channel = ir::linearize(in_weights, extents);
    }
    return map;
  }

  void rewrite(mlir::OpOperand& weights, Value scale, llvm::ArrayRef<IndexExpr> map) {
    // The constants may be defined after the contraction, so it moves to the end of the chain.
    mlir::Operation* last = steps_.back().op;
    ir::TensorBuilder builder(op_.getLoc(), last);
    weights.set(builder.apply<ir::MulOp>(weights.get(),
                                         builder.reindex(scale, ir::shape_of(weights.get()), map)));
    op_->moveBefore(last);
    if (result_ != op_) result_.getDefiningOp()->moveBefore(last);

    builder.setLoc(last->getLoc());
    Value shift = builder.number(0, scale);
    for (const auto& [op, constant] : steps_) {
      shift = llvm::isa<ir::MulOp>(op)   ? builder.apply<ir::MulOp>(shift, constant)
              : llvm::isa<ir::SubOp>(op) ? builder.apply<ir::SubOp>(shift, constant)
                                         : builder.apply<ir::AddOp>(shift, constant);
    }
    last->getResult(0).replaceAllUsesWith(builder.apply<ir::AddOp>(result_, shift));
    for (const Step& step : llvm::reverse(steps_)) step.op->erase();
  }

  ir::ContractOp op_;
  WeightFacts& facts_;
  /// The contraction, or the one view of it.
  Value result_;
  llvm::SmallVector<Step, most_steps> steps_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_fold_scales(std::shared_ptr<WeightFacts> facts) {
  return make_graph_pass("braze-fold-scales", "Fold constant scales into weights",
                         [facts = std::move(facts)](ir::GraphOp graph) {
                           for (auto op : llvm::to_vector(graph.getOps<ir::ContractOp>())) {
                             if (!ir::is_empty(op.extents())) Folder(op, *facts).fold();
                           }
                         });
}

}  // namespace braze::passes
