#include "frontend/graph_state.h"

#include "runtime/tensor/memory.h"

namespace braze::frontend {

bool is_counted(mlir::Operation* op) {
  return !op->hasTrait<ir::Given>() && op->getNumResults() > 0 && !llvm::isa<ir::CarryOp>(op);
}

GraphState::GraphState() {
  // The constructor leaves the tables of types and attributes with locks and thread-local caches.
  context.disableMultithreading();
  context.loadDialect<ir::BrazeDialect>();
  mlir::OpBuilder builder(&context);
  graph = ir::GraphOp::create(builder, builder.getUnknownLoc(), ir::GraphOp::current_version);
  graph->getRegion().emplaceBlock();
}

void GraphState::reserve(std::size_t bytes) {
  // A check is a system call, and its headroom covers this many bytes many times over.
  constexpr std::size_t between_checks = 1 << 20;
  unchecked_bytes_ += bytes;
  if (unchecked_bytes_ < between_checks) return;
  runtime::require_headroom(bytes);
  unchecked_bytes_ = 0;
}

}  // namespace braze::frontend
