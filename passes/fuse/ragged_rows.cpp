#include "passes/fuse/ragged_rows.h"

#include <numeric>

#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

constexpr double least_costly_instructions = 15;
/// With fewer rows, a further stage would cost more than it saves.
constexpr double least_rows = 64;
/// Rows that fill a whole number of up to this many registers can share a vector as they are.
constexpr std::int64_t most_shared_registers = 16;

/// Costly functions compute in `f32` or `f64`.
std::int64_t lanes_for(mlir::Operation* op, std::int64_t register_bytes) {
  return register_bytes / std::max<std::int64_t>(ir::element_bytes(op->getResult(0).getType()), 4);
}

/// Whether a fifth of the lanes are spare. Rows of up to half a register each get a lane instead.
bool is_ragged(std::int64_t row, std::int64_t lanes, const Scope& scope) {
  return 2 * row > lanes && 4 * static_cast<std::int64_t>(llvm::alignTo(row, lanes)) >= 5 * row &&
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

bool is_summed_in_ragged_rows(mlir::Operation* op, const Element* element,
                              std::int64_t register_bytes) {
  const Scope& scope = *element->scope;
  return is_costly(op) && is_ragged(scope.summed_row, lanes_for(op, register_bytes), scope) &&
         is_taken_in_order(op, element);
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
