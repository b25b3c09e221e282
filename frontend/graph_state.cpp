#include "frontend/graph_state.h"

#include "ir/dialect/type_rules.h"
#include "ir/index/polynomial.h"
#include "runtime/tensor/memory.h"

namespace braze::frontend {

bool is_counted(mlir::Operation* op) {
  return !op->hasTrait<ir::Given>() && op->getNumResults() > 0 && !llvm::isa<ir::CarryOp>(op);
}

GraphState::GraphState(compiler::SpareContext::Purpose purpose) : spare(purpose) {
  context.loadDialect<ir::BrazeDialect>();
  mlir::OpBuilder builder(&context);
  graph = ir::GraphOp::create(builder, builder.getUnknownLoc(), ir::GraphOp::current_version);
  graph->getRegion().emplaceBlock();
}

GraphState::~GraphState() {
  // A context is retired after this many operations, which leave a few megabytes of attributes.
  constexpr double operations_in_a_life = 10'000;
  spare.spend(static_cast<double>(graph->getBody()->getOperations().size()) / operations_in_a_life);
}

ir::Size GraphState::add_symbol(std::string name, std::int64_t example) {
  const ir::Size symbol = symbols.add({std::move(name), example});
  const ir::Conditions::Recording recording(&symbols.conditions);
  ir::assume_at_most(0, symbol);
  return symbol;
}

GraphState::Measured GraphState::add_measured(std::string name, std::int64_t typical) {
  const bool is_known = tracing && measured.size() < tracing->known.size();
  const std::int64_t value = is_known ? tracing->known[measured.size()] : typical;
  measured.push_back(symbols.symbols.size());
  const ir::Size symbol = symbols.add({std::move(name), value});
  const ir::Conditions::Recording recording(&symbols.conditions);
  const bool is_size =
      ir::assume_at_most(0, symbol) && ir::assume_at_most(symbol, ir::element_limit);
  return {symbol, is_size ? symbol : symbol.fixed()};
}

bool GraphState::has_segments() const {
  return !measured.empty() || !graph.get().getOps<ir::LoopBeginOp>().empty();
}

ir::Size GraphState::size_for(std::int64_t number, llvm::function_ref<std::string()> name) {
  if (!tracing) return number;
  // A number past every extent stands for the end of an axis.
  const bool is_huge = std::cmp_greater(llvm::AbsoluteValue(number), ir::element_limit);
  const auto identity = tracing->sizes.observe(is_huge ? 0 : std::abs(number));
  if (!identity || is_huge) return number;
  const auto [known, is_new] = tracing->symbols.try_emplace(*identity);
  if (is_new) known->second = add_symbol(name(), std::abs(number));
  return number < 0 ? -known->second : known->second;
}

void GraphState::pin(const ir::Size& size) {
  if (size.is_constant()) return;
  const auto is_measured = [&](unsigned id) { return llvm::is_contained(measured, id); };
  if (tracing && llvm::none_of(ir::symbols_of(size), is_measured)) {
    tracing->is_pinned = tracing->is_pinned || ir::symbols_of(size).front() < tracing->declared;
    return;
  }
  attribute_conditions([] { return "a size that was read as a number"; });
  const ir::Conditions::Recording recording(&symbols.conditions);
  size.fixed();
}

void GraphState::attribute_conditions(llvm::function_ref<std::string()> origin) {
  if (tracing || symbols.symbols.empty()) return;
  symbols.conditions.origin = symbols.origins.size();
  symbols.origins.push_back(origin());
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
