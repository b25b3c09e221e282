// Fuses primitives into stages: loop nests whose bodies compute one element. Index maps compose on
// the way, and a tensor gets a stage of its own only where recomputing it would cost more. Outputs
// of one shape share a stage.
//
//   %a = braze.exp %x                      %y = braze.destination "y"
//   %b = braze.reindex %a [d1, d0]    =>   braze.stage over [8, 4] {
//   braze.output "y" %b                      %0 = braze.load %x [d1, d0]
//                                            %1 = braze.exp %0
//                                            braze.store %1, %y [d0, d1]
//                                          }
//
// Expects only primitives, none of them on empty tensors.

#include "ir/analysis/stages.h"
#include "passes/fuse/elements.h"
#include "passes/fuse/recomputation.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

constexpr std::size_t max_stores_in_a_stage = 64;

bool is_primitive(mlir::Operation* op) {
  return llvm::isa<ir::Elementwise, ir::InputOp, ir::OutputOp, ir::ConstantOp, ir::ReindexOp,
                   ir::ReduceOp, ir::ConcatOp, ir::GatherOp, ir::IotaOp, ir::ScatterOp,
                   ir::FetchOp>(op);
}

/// Whether to store each part of an output's concatenation by itself. The parts then share one
/// loop, and whatever work they have in common, at the price of a stream of stores each.
bool should_store_parts(ir::ConcatOp concat) {
  const auto parts = concat.getParts();
  const auto is_computed = [](mlir::Value part) {
    return part.getDefiningOp()->getNumOperands() > 0;
  };
  const std::int64_t run = ir::element_count(ir::shape_of(parts[0]).drop_front(concat.getAxis()));
  return llvm::all_equal(parts.getTypes()) && parts.size() <= 16 && run >= 16 &&
         llvm::any_of(parts, is_computed);
}

class StageFormer {
 public:
  StageFormer(ir::GraphOp graph, const StagingPolicy& policy)
      : graph_(graph), builder_(graph.getContext()), model_(graph, policy) {}

  void run() {
    const auto primitives = llvm::to_vector(llvm::make_pointer_range(*graph_.getBody()));
    for (mlir::Operation* op : primitives) {
      if (auto output = llvm::dyn_cast<ir::OutputOp>(op)) add_output(output);
    }
    // Users come first, so that each operation knows all that is asked of it.
    for (mlir::Operation* op : llvm::reverse(primitives)) {
      if (op->getNumResults() == 1) place(op);
    }
    for (Draft& draft : drafts_) finish(draft);
    for (mlir::Operation* op : llvm::reverse(primitives)) {
      if (op->use_empty() && !llvm::isa<ir::InputOp>(op)) op->erase();
    }
  }

 private:
  struct Store {
    Element* element;
    mlir::Value destination;
    ir::Coordinates at;
    ir::Coordinates condition;
  };

  /// A stage without its body. It has a `result` or `stores`.
  struct Draft {
    ir::StageOp op;
    Scope* scope = nullptr;
    Element* result = nullptr;
    llvm::SmallVector<Store, 1> stores;
  };

  void add_output(ir::OutputOp output) {
    const mlir::Value value = output.getValue();
    builder_.setInsertionPoint(output);
    const mlir::Value destination = ir::DestinationOp::create(
        builder_, output.getLoc(), value.getType(), output.getNameAttr(), output.getLayoutAttr());
    if (ir::element_count(ir::shape_of(value)) == 0) return;
    if (output->hasAttr(barrier_attribute)) sinks_.clear();

    ir::Coordinates at = ir::identity_coordinates(ir::shape_of(value).size());
    if (auto scatter = value.getDefiningOp<ir::ScatterOp>()) {
      add_store(scatter.getSource(), destination, scatter.getMap());
    } else if (auto concat = value.getDefiningOp<ir::ConcatOp>();
               concat && should_store_parts(concat)) {
      for (const mlir::Value part : concat.getParts()) {
        add_store(part, destination, at);
        at[concat.getAxis()] = at[concat.getAxis()] + ir::shape_of(part)[concat.getAxis()];
      }
    } else {
      add_store(value, destination, at);
    }
  }

  void add_store(mlir::Value value, mlir::Value destination, llvm::ArrayRef<ir::IndexExpr> map) {
    const auto shape = ir::shape_of(value);
    if (ir::element_count(shape) == 0) return;
    Draft*& draft = sinks_[shape];
    if (draft == nullptr || draft->stores.size() == max_stores_in_a_stage) {
      builder_.setInsertionPointToEnd(graph_.getBody());
      draft = &add_draft(value.getLoc(), shape, /*type=*/nullptr, /*reason=*/nullptr);
    }
    const ir::Domain& domain = draft->scope->nest->domain;
    const ir::Coordinates at = domain.simplify(map);
    draft->stores.push_back(
        {elements_.demand(value, draft->scope, ir::identity_coordinates(shape.size())), destination,
         at, inside(at, ir::shape_of(destination), domain)});
  }

  Draft& add_draft(mlir::Location location, llvm::ArrayRef<std::int64_t> shape, mlir::Type type,
                   mlir::StringAttr reason) {
    auto op = ir::StageOp::create(builder_, location, type, shape, reason, /*order=*/nullptr,
                                  /*tile=*/nullptr, /*origin=*/nullptr);
    return drafts_.emplace_back(Draft{.op = op, .scope = elements_.open_stage(shape)});
  }

  void place(mlir::Operation* op) {
    const mlir::Value tensor = op->getResult(0);
    auto demands = elements_.take_demands(tensor);
    if (demands.empty()) return;

    if (const std::string reason = model_.reason_to_store(op, demands); !reason.empty()) {
      const auto shape = ir::shape_of(tensor);
      builder_.setInsertionPoint(op);
      Draft& draft =
          add_draft(op->getLoc(), shape, tensor.getType(), builder_.getStringAttr(reason));
      if (op->hasAttr(barrier_attribute)) {
        draft.op->setAttr(barrier_attribute, builder_.getUnitAttr());
      }
      for (Element* element : demands) Elements::load(draft.op.getResult(), element);
      draft.result = elements_.demand(tensor, draft.scope, ir::identity_coordinates(shape.size()));
      demands = elements_.take_demands(tensor);
    }
    for (Element* element : demands) elements_.expand(op, element);
  }

  void finish(Draft& draft) {
    const auto build = [&](Element* element) {
      return Elements::build(element, graph_.getContext());
    };
    llvm::SmallVector<mlir::Value, 1> yielded;
    if (draft.result != nullptr) yielded.push_back(build(draft.result));
    // Every load precedes every store, so an output may be the very memory of an input.
    for (const Store& store : draft.stores) build(store.element);
    builder_.setInsertionPointToEnd(draft.scope->block.get());
    for (const Store& store : draft.stores) {
      ir::StoreOp::create(builder_, store.destination.getLoc(), build(store.element),
                          store.destination, store.at, store.condition);
    }
    ir::YieldOp::create(builder_, draft.op.getLoc(), yielded);
    draft.op.getRegion().push_back(draft.scope->block.release());
  }

  ir::GraphOp graph_;
  mlir::OpBuilder builder_;
  RecomputationModel model_;
  Elements elements_;
  std::deque<Draft> drafts_;
  /// The stage that takes further stores of each shape.
  llvm::DenseMap<llvm::ArrayRef<std::int64_t>, Draft*> sinks_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_form_stages(const StagingPolicy& policy) {
  return make_graph_pass(
      "braze-form-stages", "Fuse primitives into loop nests",
      [=](ir::GraphOp graph) { StageFormer(graph, policy).run(); }, is_primitive);
}

}  // namespace braze::passes
