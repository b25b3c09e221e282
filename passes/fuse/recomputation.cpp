#include "passes/fuse/recomputation.h"

#include <llvm/Support/FormatVariadic.h>

#include "ir/analysis/stages.h"
#include "passes/graph_pass.h"

namespace braze::passes {
namespace {

// Costs are in vector instructions for each element.
constexpr double store_cost = 3;
constexpr double reload_cost = 0.5;
/// Recomputation that adds no more than this to each of the user's elements is not worth a stage.
constexpr double negligible_cost = 0.25;
constexpr double stage_cost = 64;
/// The most code that further copies of one computation may add.
constexpr double max_duplicated_size = 256;
constexpr double least_parallel_positions = 256;
constexpr double work_worth_threads = 1e6;
/// The most atoms in an element's coordinates.
constexpr std::int64_t max_index_size = 64;

double count(mlir::Value tensor) {
  return static_cast<double>(ir::element_count(ir::shape_of(tensor)));
}

/// Views are free, so the place to store is their source. The exception is a view that wraps
/// around without growing much: a tile of it needs the whole of its source.
bool is_place_to_store(mlir::Operation* op) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  if (!view) return true;
  bool wraps = false;
  for (const ir::IndexExpr& e : view.getMap()) {
    e.for_each_atom([&](const auto& atom) { wraps |= atom.kind() == ir::IndexExpr::Kind::mod; });
  }
  return wraps && count(view) <= 2 * count(view.getSource());
}

bool varies_in_innermost_loop(const Element* element) {
  // A later variable is an index that is data, which may vary with anything.
  const auto is_outer = [&](unsigned variable) { return variable < element->scope->innermost; };
  return !llvm::all_of(element->at, [&](auto& e) { return all_variables(e, is_outer); });
}

}  // namespace

RecomputationModel::RecomputationModel(ir::GraphOp graph, const StagingPolicy& policy)
    : policy_(policy) {
  for (mlir::Operation& op : *graph.getBody()) {
    if (op.getNumResults() == 1) work_.insert({op.getResult(0), work_of(&op)});
  }
}

RecomputationModel::Work RecomputationModel::work_of(mlir::Operation* op) const {
  if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) {
    if (llvm::cast<mlir::DenseElementsAttr>(constant.getValue()).isSplat()) return {};
  }
  if (llvm::isa<ir::InputOp, ir::ConstantOp>(op)) return {.instructions = 1, .reads_memory = true};

  const bool reduces = llvm::isa<ir::ReduceOp>(op);
  Work work{.instructions = ir::instruction_count(op),
            .computes = !llvm::isa<ir::ReindexOp, ir::ConcatOp>(op),
            .reads_memory = llvm::isa<ir::FetchOp>(op),
            .reduces = reduces};
  for (const mlir::Value operand : op->getOperands()) {
    const Work from = work_.lookup(operand);
    // An operand with fewer elements is shared, and gets its own turn to be stored. One that is
    // used twice counts twice, which errs toward storing.
    const double share = count(operand) / std::max(count(op->getResult(0)), 1.0);
    work.instructions += reduces ? (std::max(from.instructions, 1.0) + 2) * share
                                 : from.instructions * std::min(share, 1.0);
    work.computes |= from.computes;
    work.reads_memory |= from.reads_memory;
    work.reduces |= from.reduces;
  }
  // A mask of coordinates alone, such as a triangle's, is as much a view as padding is.
  if (auto mask = llvm::dyn_cast<ir::WhereOp>(op);
      mask && !work_.lookup(mask.getCondition()).reads_memory) {
    work.computes = work_.lookup(mask.getA()).computes || work_.lookup(mask.getB()).computes;
  }
  work.instructions = std::min(work.instructions, 1e12);
  return work;
}

std::string RecomputationModel::reason_to_store(mlir::Operation* op,
                                                llvm::ArrayRef<Element*> demands) const {
  if (op->hasAttr(barrier_attribute)) return "fusion is off";
  if (op->getNumOperands() == 0) return "";

  const mlir::Value tensor = op->getResult(0);
  const Work work = work_.lookup(tensor);
  double evaluations = 0;
  double user_runs = 0;
  for (const Element* element : demands) {
    std::int64_t index_size = 0;
    for (const ir::IndexExpr& e : element->at) index_size += e.size();
    if (index_size > max_index_size) return "its users' index maps are too complex to extend";

    const Scope& scope = *element->scope;
    if (work.computes && scope.nest->size > max_stage_size) return "its user's loop is full";
    if (scope.is_nested && llvm::isa<ir::ReduceOp>(op) &&
        count(op->getOperand(0)) / count(tensor) >
            static_cast<double>(policy_.longest_nested_fold)) {
      return "threads could not share it inside its user's loop";
    }

    if (llvm::isa<ir::ReduceOp>(op) && scope.nest->positions < least_parallel_positions &&
        scope.runs > scope.nest->positions && scope.runs * work.instructions > work_worth_threads) {
      return "its user has too few elements to share among threads";
    }

    // What does not vary in the innermost loop is hoisted out of it, unless it is a loop itself.
    double runs = scope.runs;
    if (scope.innermost && !work.reduces && !varies_in_innermost_loop(element)) {
      const ir::Interval range =
          scope.nest->domain.range(ir::IndexExpr::variable(*scope.innermost));
      runs /= static_cast<double>(range.size());
    }
    evaluations += runs;
    user_runs = std::max(user_runs, scope.runs);
  }
  // Arithmetic on coordinates alone mostly disappears once loops are split at their borders.
  const bool disappears = !work.reads_memory && work.instructions < 32;
  if (!work.computes || disappears || !is_place_to_store(op)) return "";

  const double recomputing = (evaluations - count(tensor)) * work.instructions;
  const double storing = (count(tensor) * store_cost) + (evaluations * reload_cost) +
                         (user_runs * negligible_cost) + stage_cost;
  if (recomputing * policy_.recomputing_weight > storing) {
    return llvm::formatv("recomputing would cost {0:f1}x", evaluations / count(tensor));
  }
  const double copy_size = std::min(work.instructions, max_duplicated_size / 2);
  if (static_cast<double>(demands.size() - 1) * copy_size > max_duplicated_size) {
    return llvm::formatv("recomputing would take {0} copies of its code", demands.size());
  }
  return "";
}

}  // namespace braze::passes
