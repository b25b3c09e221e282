#include "passes/fuse/ragged_rows.h"

#include <numeric>

#include "ir/analysis/stages.h"
#include "passes/cost_model.h"
#include "passes/fuse/crossings.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

constexpr double least_costly_instructions = 15;
/// With fewer rows, a further stage would cost more than it saves.
constexpr double least_rows = 64;
/// Rows that fill a whole number of up to this many registers can share a vector as they are.
constexpr std::int64_t most_shared_registers = 16;

/// Beside this many terms, storing their total costs little.
constexpr double many_terms = 16;
/// A reduction down columns runs at full speed with this many of them side by side.
constexpr double long_row = 128;

/// Costly functions compute in `f32` or `f64`.
std::int64_t lanes_for(mlir::Operation* op, std::int64_t register_bytes) {
  return register_bytes / std::max<std::int64_t>(ir::element_bytes(op->getResult(0).getType()), 4);
}

/// Whether `row` ends inside a register, and is too short for a full vector as well.
bool is_ragged(std::int64_t row, std::int64_t lanes, const Scope& scope) {
  return row % lanes != 0 && row < registers_in_flight * lanes &&
         scope.runs >= least_rows * static_cast<double>(row);
}

/// Whether the scope of `element` takes each element of `op` once, in order.
bool is_taken_in_order(mlir::Operation* op, const Element* element) {
  const Scope& scope = *element->scope;
  const ir::IndexExpr offset = ir::linearize(element->at, ir::shape_of(op->getResult(0)));
  return scope.innermost && scope.runs == estimated_count(op->getResult(0)) &&
         offset.coefficient(ir::IndexExpr::variable(*scope.innermost)).is(1);
}

bool is_costly(mlir::Operation* op) {
  return llvm::isa<ir::Elementwise>(op) && ir::instruction_count(op) >= least_costly_instructions;
}

}  // namespace

std::int64_t broadcast_row(mlir::Operation* op) {
  if (!llvm::isa<ir::Elementwise>(op)) return 0;
  const ir::Sizes shape = ir::shape_of(op->getResult(0));
  for (const mlir::Value operand : op->getOperands()) {
    const ir::Sizes own = ir::shape_of(operand);
    ir::Size row = 1;
    std::optional<bool> is_repeated;
    for (const auto [back, extent] : llvm::enumerate(llvm::reverse(shape))) {
      if (extent.is(1)) continue;
      const bool here = back >= own.size() || own[own.size() - 1 - back].is(1);
      if (is_repeated.value_or(here) != here) return row.as_constant().value_or(0);
      is_repeated = here;
      row *= extent;
    }
  }
  return 0;
}

bool runs_in_ragged_rows(mlir::Operation* op, const Element* element, std::int64_t register_bytes) {
  const Scope& scope = *element->scope;
  return is_costly(op) && is_ragged(scope.row, lanes_for(op, register_bytes), scope) &&
         most_stored_growth * scope.runs >= estimated_count(op->getResult(0));
}

bool loses_its_columns(ir::ReduceOp op, const Element* element, std::int64_t register_bytes) {
  const Scope& scope = *element->scope;
  if (!scope.innermost || op.getAxes().empty() || is_unrolled(op)) return false;
  if (!scope.is_nested) {
    const bool has_borders = !element->at.empty() && element->at.back().size() > 1;
    const double row = has_borders ? ir::shape_of(op).back().estimate()
                                   : static_cast<double>(scope.nest->shortest_row);
    return row > 0 && row < long_row && columns_of(op).estimate() >= 2 * row && op.getWays() <= 1 &&
           estimated_count(op.getSource()) >= many_terms * estimated_count(op) &&
           most_stored_growth * scope.runs >= estimated_count(op);
  }
  const ir::Sizes shape = ir::shape_of(op);
  for (std::size_t axis = op.getAxes().back() + 1 - op.getAxes().size(); axis + 1 < shape.size();
       ++axis) {
    if (!element->at[axis].depends_on(*scope.innermost)) continue;
    const double few = ir::element_count(shape.drop_front(axis + 1)).estimate();
    if (few > 1) return few < static_cast<double>(lanes_for(op, register_bytes));
  }
  // A short fold along the columns takes only its own terms at a time.
  const double terms = scope.runs / scope.nest->positions;
  return terms > 1 && terms < long_row && columns_of(op).estimate() >= 2 * terms &&
         element->depends_on(*scope.innermost) &&
         most_stored_growth * scope.runs >= estimated_count(op);
}

bool is_shared_among_taps(mlir::Operation* op, llvm::ArrayRef<Element*> demands) {
  double runs = 0;
  for (const Element* element : demands) runs += element->scope->runs;
  return demands.size() > 1 && is_costly(op) &&
         most_stored_growth * runs >= estimated_count(op->getResult(0));
}

bool brings_ragged_rows(mlir::Operation* op, const Element* element, std::int64_t register_bytes) {
  const Scope& scope = *element->scope;
  if (scope.nest->size < least_costly_instructions || scope.nest->has_rows || scope.is_nested)
    return false;
  const std::int64_t row = broadcast_row(op);
  const std::int64_t lanes = lanes_for(op, register_bytes);
  return is_ragged(row, lanes, scope) && row / std::gcd(row, lanes) > most_shared_registers &&
         is_taken_in_order(op, element);
}

}  // namespace braze::passes
