// `Dim` and its arithmetic. The operations that take one are beside those that take integers.
#include <braze/symbolic.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;
using symbolic::Dim;

Dim DimNode::make(const std::shared_ptr<GraphState>& state, const Size& size) {
  Dim dim = size.example();
  if (!size.is_constant()) dim.node_ = std::make_shared<const DimNode>(DimNode{state, size});
  return dim;
}

std::int64_t Dim::value() const {
  if (!node_) return example_;
  const runtime::Lock lock(node_->state->mutex);
  node_->state->pin(node_->size);
  return example_;
}

Dim Dim::apply(Operation operation, const Dim& a, const Dim& b) {
  if (a.node_ && b.node_ && a.node_->state != b.node_->state)
    fail("Dim: the two belong to different graphs");
  const DimNode* node = a.node_ ? a.node_.get() : b.node_.get();
  const std::shared_ptr<GraphState> state = node != nullptr ? node->state : nullptr;
  std::optional<runtime::Lock> lock;
  if (state) {
    lock.emplace(state->mutex);
    state->attribute_conditions([] { return "a comparison of Dims"; });
  }
  const ir::Conditions::Recording recording(state ? &state->symbols.conditions : nullptr);

  const Size x = a.node_ ? a.node_->size : a.example_;
  const Size y = b.node_ ? b.node_->size : b.example_;
  const auto exactly = [&](auto overflows, char sign, const Size& result) {
    if (std::int64_t unused = 0; overflows(a.example_, b.example_, unused))
      fail("Dim: {} {} {} overflows", a.example_, sign, b.example_);
    return DimNode::make(state, result);
  };
  switch (operation) {
  case Operation::add: return exactly(llvm::AddOverflow<std::int64_t>, '+', x + y);
  case Operation::subtract: return exactly(llvm::SubOverflow<std::int64_t>, '-', x - y);
  case Operation::multiply: return exactly(llvm::MulOverflow<std::int64_t>, '*', x * y);
  case Operation::equal: return x == y;
  case Operation::less: return x < y;
  default: break;
  }
  if (y < 1) fail("Dim: the divisor is {}; expected a positive one", b.example_);
  return DimNode::make(state, operation == Operation::divide ? floor_div(x, y) : mod(x, y));
}

Dim symbolic::symbol(Graph& graph, std::string_view name, std::int64_t typical,
                     std::source_location where) {
  const std::shared_ptr<GraphState>& state = GraphState::of(graph);
  const GraphBuilder builder("symbol", state, where);
  if (builder.is_retraced())
    builder.fail("the graph is a function's; use CompileOptions::dynamic_axes");
  if (typical < 0 || typical > max_elements)
    builder.fail("the typical length is {}; expected 0 to 2^46", typical);
  return DimNode::make(state, state->add_symbol(quote(name), typical));
}

symbolic::Dims symbolic::shape(const Operand& x) { return GraphBuilder("shape", x).dims_of(x); }

}  // namespace braze
