// Fuses primitives into stages: loop nests whose bodies compute one element. Index maps compose on
// the way, and a tensor gets a stage of its own only where recomputing it would cost more. Outputs
// of one shape share a stage, and an output that gets a stage of its own is written straight into
// its destination.
//
//   %a = braze.exp %x                      %y = braze.destination "y"
//   %b = braze.reindex %a [d1, d0]    =>   braze.stage over [8, 4] {
//   braze.output "y" %b                      %0 = braze.load %x [d1, d0]
//                                            %1 = braze.exp %0
//                                            braze.store %1, %y [d0, d1]
//                                          }
//
// Expects only primitives, none of them on empty tensors.

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/stages.h"
#include "passes/fuse/crossings.h"
#include "passes/fuse/elements.h"
#include "passes/fuse/recomputation.h"
#include "passes/fuse/stores.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// A nested graph is fused when it is compiled.
bool can_fuse(mlir::Operation* op) {
  return op->hasTrait<ir::Primitive>() || llvm::isa<ir::GraphOp>(op);
}

/// The graph's operations, each before its operands, so that each knows all that is asked of it.
///
/// The order is depth first, and takes the cheaper operand first. A stage then fills up with whole
/// branches, and not with the joins between a thousand branches that would each need a stage.
llvm::SmallVector<mlir::Operation*> users_first(ir::GraphOp graph,
                                                const RecomputationModel& model) {
  llvm::SmallVector<mlir::Operation*> order;
  llvm::SmallVector<mlir::Operation*> ready;
  llvm::DenseMap<mlir::Operation*, std::size_t> uses_left;
  for (mlir::Operation& op : *graph.getBody()) {
    if (!op.hasTrait<ir::Primitive>()) continue;
    uses_left[&op] = llvm::range_size(op.getUses());
    if (op.use_empty()) ready.push_back(&op);
  }
  while (!ready.empty()) {
    mlir::Operation* op = order.emplace_back(ready.pop_back_val());
    const std::size_t first = ready.size();
    for (const mlir::Value operand : op->getOperands()) {
      if (--uses_left[operand.getDefiningOp()] == 0) ready.push_back(operand.getDefiningOp());
    }
    std::ranges::sort(ready.begin() + first, ready.end(), std::greater(),
                      [&](auto* next) { return model.instructions(next->getResult(0)); });
  }
  return order;
}

/// Puts all that exists before any stage runs first in the graph, in the order that it has.
void move_stages_last(ir::GraphOp graph) {
  for (auto stage : llvm::to_vector(graph.getOps<ir::StageOp>()))
    stage->moveBefore(graph.getBody(), graph.getBody()->end());
}

/// Moves each of `sinks` up to the first tensor's stage that it does not depend on, so that what it
/// reads need not outlive that. A sink that reads only inputs stays last, where an output in place
/// is least likely to overwrite an input that is still needed.
void move_sinks_early(ir::GraphOp graph, llvm::ArrayRef<ir::StageOp> sinks) {
  const auto stages = llvm::to_vector(graph.getOps<ir::StageOp>());
  llvm::DenseMap<mlir::Operation*, std::size_t> successor;
  for (auto [position, stage] : llvm::enumerate(stages)) {
    ir::PutOp put = ir::put_of(stage);
    successor[put ? put.getTarget().getDefiningOp() : stage] = position + 1;
  }
  for (ir::StageOp sink : sinks) {
    std::size_t place = 0;
    sink.walk([&](ir::LoadOp load) {
      place = std::max(place, successor.lookup(load.getSource().getDefiningOp()));
    });
    if (place > 0 && place < stages.size() - sinks.size()) sink->moveBefore(stages[place]);
  }
}

class StageFormer {
 public:
  StageFormer(ir::GraphOp graph, const StagingPolicy& policy)
      : graph_(graph), policy_(policy), model_(graph, policy), stores_(graph, elements_, model_) {}

  void run() {
    const auto primitives = users_first(graph_, model_);
    for (mlir::Operation* op : primitives) {
      if (op->getNumResults() == 1) place(op);
    }
    for (Draft& draft : drafts_) finish(draft);
    const auto sinks = stores_.build_sinks();
    for (mlir::Operation* op : primitives) {
      if (op->use_empty() && !llvm::isa<ir::InputOp>(op)) op->erase();
    }
    move_stages_last(graph_);
    move_sinks_early(graph_, sinks);
  }

 private:
  /// A stage without its body, and the element that it will yield.
  struct Draft {
    ir::StageOp op;
    Element* result;
  };

  void place(mlir::Operation* op) {
    const mlir::Value tensor = op->getResult(0);
    const auto reason_to_store = [&] {
      return model_.reason_to_store(op, elements_.demands_of(tensor));
    };
    const std::size_t users = elements_.demands_of(tensor).size();
    if (users == 0) stores_.pass_on(tensor);
    if (users == 0 && !stores_.has_pieces(tensor)) return;

    std::string reason = reason_to_store();
    if (reason.empty() && users > 0 && stores_.would_save_a_copy(tensor))
      reason = "it is an output";
    if (reason.empty()) stores_.pass_on(tensor);
    const bool fits_an_output = !reason.empty() && !llvm::isa<ir::SortOp>(op) &&
                                !op->hasAttr(innermost_attribute) &&
                                (policy_.scans_in_outputs || !llvm::isa<ir::ScanOp>(op));
    const mlir::Value into = fits_an_output ? stores_.take_memory_for(tensor) : nullptr;
    stores_.store_in_sinks(tensor);
    if (reason.empty() && elements_.demands_of(tensor).size() > users) reason = reason_to_store();

    if (auto update = llvm::dyn_cast<ir::UpdateOp>(op)) return add_updates(update, into);
    if (auto sort = llvm::dyn_cast<ir::SortOp>(op)) return add_sort(sort, reason);
    if (!reason.empty()) add_stage(op, reason, into);
    for (Element* element : elements_.take_demands(tensor)) elements_.expand(op, element);
  }

  /// A stage in front of `place` that yields the elements of `source`. What was demanded of
  /// `tensor` becomes loads from it.
  ir::StageOp store(mlir::Value tensor, mlir::Value source, mlir::Operation* place,
                    llvm::StringRef reason, mlir::Value into) {
    const auto shape = ir::shape_of(tensor);
    mlir::OpBuilder builder(place);
    auto stage = ir::StageOp::create(builder, tensor.getLoc(), tensor.getType(), shape,
                                     builder.getStringAttr(reason));
    if (into) stage.getIntoMutable().assign(into);
    const bool has_order = llvm::isa<ir::ContractOp>(place) || is_packed(tensor) ||
                           llvm::any_of(elements_.demands_of(tensor), [&](const Element* element) {
                             return needs_its_own_order(place, element);
                           });
    if (!into && has_order) fix_order(stage);
    const auto innermost = place->getAttrOfType<mlir::IntegerAttr>(innermost_attribute);
    if (innermost) fix_order(stage, innermost.getInt());
    for (Element* element : elements_.take_demands(tensor))
      Elements::load(stage.getResult(), element);
    Scope* scope = elements_.open_stage(shape);
    // The loops of a stage follow the memory that it writes.
    for (const std::int64_t axis : into ? ir::memory_order(into) : ir::Axes()) {
      if (!shape[axis].is(1)) scope->innermost = axis;
    }
    if (innermost) scope->innermost = innermost.getInt();
    drafts_.push_back(
        {stage, elements_.demand(source, scope, ir::identity_coordinates(shape.size()))});
    return stage;
  }

  /// Lays out the stage's tensor in the order of its axes, but with `innermost` last.
  static void fix_order(ir::StageOp stage, std::optional<std::int64_t> innermost = {}) {
    auto order = llvm::to_vector(llvm::seq(std::ssize(stage.getShape())));
    if (innermost)
      std::rotate(order.begin() + *innermost, order.begin() + *innermost + 1, order.end());
    stage.setOrder(order);
  }

  /// The new stage makes the only demand of `op` or, for a scan, of its terms.
  void add_stage(mlir::Operation* op, llvm::StringRef reason, mlir::Value into) {
    const mlir::Value tensor = op->getResult(0);
    auto scan = llvm::dyn_cast<ir::ScanOp>(op);
    ir::StageOp stage = store(tensor, scan ? scan.getSource() : tensor, op, reason, into);
    if (scan) stage.setScans(scan.getCombiner());
    if (op->hasAttr(barrier_attribute))
      stage->setAttr(barrier_attribute, mlir::UnitAttr::get(op->getContext()));
  }

  void add_sort(ir::SortOp sort, llvm::StringRef reason) {
    ir::Extents shape(ir::shape_of(sort));
    shape.insert(shape.end() - 1, 2);
    mlir::OpBuilder builder(sort);
    auto stage =
        ir::StageOp::create(builder, sort.getLoc(), ir::tensor_type(shape, ir::element_of(sort)),
                            shape, builder.getStringAttr(reason));
    stage.setSorts(true);
    fix_order(stage);
    for (Element* element : elements_.take_demands(sort)) {
      element->at.insert(element->at.end() - 1, 0);
      Elements::load(stage.getResult(), element);
    }
    ir::Coordinates at = ir::identity_coordinates(shape.size());
    at.erase(at.end() - 2);
    drafts_.push_back({stage, elements_.demand(sort.getSource(), elements_.open_stage(shape), at)});
  }

  /// One stage stores the base, and a further one for each update in a chain changes it there.
  void add_updates(ir::UpdateOp last, mlir::Value into) {
    llvm::SmallVector<ir::UpdateOp> chain = {last};
    for (ir::UpdateOp earlier;
         (earlier = chain.back().getBase().getDefiningOp<ir::UpdateOp>()) && earlier->hasOneUse();)
      chain.push_back(earlier);
    ir::StageOp base = store(last, chain.back().getBase(), chain.back(), "it is updated", into);
    base->setAttr(barrier_attribute, mlir::UnitAttr::get(last.getContext()));
    for (ir::UpdateOp update : chain) {
      mlir::OpBuilder builder(update);
      auto stage = ir::StageOp::create(builder, update.getLoc(), /*result=*/nullptr,
                                       ir::shape_of(update.getValues()), /*reason=*/nullptr);
      fix_order(stage);
      drafts_.push_back({stage, elements_.put(update, base.getResult())});
    }
  }

  void finish(Draft& draft) {
    const mlir::Value element = Elements::build(draft.result, graph_.getContext());
    draft.op.getRegion().push_back(draft.result->scope->block.release());
    auto builder = mlir::OpBuilder::atBlockEnd(draft.op.getBody());
    ir::YieldOp::create(builder, draft.op.getLoc(),
                        mlir::ValueRange(element).take_front(draft.op->getNumResults()));
  }

  ir::GraphOp graph_;
  const StagingPolicy& policy_;
  RecomputationModel model_;
  Elements elements_;
  Stores stores_;
  std::vector<Draft> drafts_;
};

}  // namespace

std::unique_ptr<mlir::Pass> create_form_stages(const StagingPolicy& policy) {
  return make_graph_pass(
      "braze-form-stages", "Fuse primitives into loop nests",
      [=](ir::GraphOp graph) { StageFormer(graph, policy).run(); }, can_fuse);
}

}  // namespace braze::passes
