#include <braze/graph.h>

#include "frontend/graph_builder.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"

namespace braze {

using namespace frontend;

namespace {

Value value_of(const std::shared_ptr<GraphState>& state, void* value) {
  if (!state) fail("{}", null_expr_message);
  return Value::getFromOpaquePointer(value);
}

Value add_input(GraphBuilder& builder, GraphState& state, llvm::StringRef name, DType dtype,
                const Shape& shape) {
  if (!state.input_names.insert(name).second) {
    builder.fail("there is already an input named {}; choose another name", quote(name));
  }
  return ir::InputOp::create(builder,
                             mlir::RankedTensorType::get(as_array(shape), builder.type(dtype)),
                             builder.getStringAttr(name), /*layout=*/nullptr);
}

Graph::Port port(llvm::StringRef name, Value value) {
  return {.name = name.str(), .dtype = to_dtype(element_of(value)), .shape = shape_of(value)};
}

}  // namespace

// A value's type never changes, so these need no lock.
DType Expr::dtype() const { return to_dtype(element_of(value_of(state_, value_))); }
Shape Expr::shape() const { return shape_of(value_of(state_, value_)); }
int Expr::rank() const { return static_cast<int>(rank_of(value_of(state_, value_))); }

Graph Expr::graph() const {
  value_of(state_, value_);
  return Graph(state_);
}

Graph::Graph() {
  runtime::require_headroom();
  const runtime::ForkDelay delay;
  state_ = std::make_shared<GraphState>();
}

Expr Graph::input(std::string_view name, DType dtype, const Shape& shape,
                  std::source_location where) {
  GraphBuilder builder("input", state_, where);
  return builder.finish(add_input(builder, *state_, name, dtype, shape));
}

Expr Graph::scalar_input(std::string_view name, DType dtype, std::source_location where) {
  GraphBuilder builder("scalar_input", state_, where);
  return builder.finish(add_input(builder, *state_, name, dtype, {}), /*weak=*/true);
}

void Graph::output(std::string_view name, const Operand& value) {
  GraphBuilder("output", state_, GraphBuilder::line_of(value)).output(name, value);
}

Expr Graph::constant(const View& values, std::source_location where) {
  GraphBuilder builder("constant", state_, where);
  return builder.finish(builder.constant(values));
}

Expr Graph::weight(const Tensor& values, std::source_location where) {
  GraphBuilder builder("weight", state_, where);
  return builder.finish(builder.weight(values));
}

Expr Graph::constant(Scalar value, DType dtype, const Shape& shape, std::source_location where) {
  GraphBuilder builder("constant", state_, where);
  if (!value.fits(dtype)) builder.fail("the number {} does not fit {}", value, dtype);
  return builder.finish(builder.constant(value, dtype, as_array(shape)));
}

Expr Graph::iota(const Shape& shape, std::int64_t axis, DType dtype, std::source_location where) {
  GraphBuilder builder("iota", state_, where);
  axis = builder.check(ir::resolve_axis(axis, shape.rank(), as_array(shape)));
  Value values = builder.iota(as_array(shape), IndexExpr::variable(axis));
  // Vector units convert 32-bit integers to floats far faster than 64-bit ones.
  if (is_float(dtype) && shape[static_cast<int>(axis)] <= INT32_MAX) {
    values = builder.cast(values, builder.getI32Type());
  }
  return builder.finish(builder.cast(values, builder.type(dtype)));
}

void Graph::set_label(std::string_view label) {
  const runtime::Lock lock(state_->mutex);
  state_->label = {};
  if (label.empty()) return;
  state_->label = mlir::NameLoc::get(mlir::StringAttr::get(&state_->context, label));
}

std::vector<Graph::Port> Graph::inputs() const {
  const runtime::Lock lock(state_->mutex);
  std::vector<Port> ports;
  for (ir::InputOp input : state_->graph->getOps<ir::InputOp>()) {
    ports.push_back(port(input.getName(), input));
  }
  return ports;
}

std::vector<Graph::Port> Graph::outputs() const {
  const runtime::Lock lock(state_->mutex);
  std::vector<Port> ports;
  for (ir::OutputOp output : state_->graph->getOps<ir::OutputOp>()) {
    ports.push_back(port(output.getName(), output.getValue()));
  }
  return ports;
}

}  // namespace braze
