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

Graph::Port port(GraphState& state, llvm::StringRef name, Value value) {
  // A builder could make anything of the shape. Other callers get the typical sizes.
  if (state.tracing) llvm::for_each(shape_of(value), [&](const Size& size) { state.pin(size); });
  return {.name = name.str(), .dtype = to_dtype(element_of(value)), .shape = example_shape(value)};
}

Expr filled(GraphBuilder& builder, Scalar value, DType dtype, Sizes shape) {
  if (!value.fits(dtype)) builder.fail("the number {} does not fit {}", value, dtype);
  builder.check(ir::check_size(shape));
  return builder.finish(builder.constant(value, dtype, shape));
}

Expr coordinates(GraphBuilder& builder, Sizes shape, std::int64_t axis, DType dtype) {
  builder.check(ir::check_size(shape));
  axis = builder.check(ir::resolve_axis(axis, std::ssize(shape), shape));
  Value values = builder.iota(shape, IndexExpr::variable(axis));
  // Vector units convert 32-bit integers to floats far faster than 64-bit ones.
  if (is_float(dtype) && shape[axis] <= INT32_MAX)
    values = builder.cast(values, builder.getI32Type());
  return builder.finish(builder.cast(values, builder.type(dtype)));
}

}  // namespace

// A value's type never changes, so reading it needs no lock.
DType Expr::dtype() const { return to_dtype(element_of(value_of(state_, value_))); }
int Expr::rank() const { return static_cast<int>(rank_of(value_of(state_, value_))); }

Shape Expr::shape() const {
  const Value value = value_of(state_, value_);
  if (llvm::cast<mlir::RankedTensorType>(value.getType()).getEncoding()) {
    const runtime::Lock lock(state_->mutex);
    for (const Size& extent : shape_of(value)) state_->pin(extent);
  }
  return example_shape(value);
}

Graph Expr::graph() const {
  value_of(state_, value_);
  return Graph(state_);
}

Graph::Graph() {
  runtime::require_headroom();
  const runtime::ForkDelay delay;
  state_ = std::make_shared<GraphState>(compiler::SpareContext::Purpose::graph);
}

Expr Graph::input(std::string_view name, DType dtype, const Shape& shape,
                  std::source_location where) {
  GraphBuilder builder("input", state_, where);
  return builder.finish(builder.input(name, dtype, Extents(shape.begin(), shape.end())));
}

Expr Graph::scalar_input(std::string_view name, DType dtype, std::source_location where) {
  GraphBuilder builder("scalar_input", state_, where);
  return builder.finish(builder.input(name, dtype, {}), /*weak=*/true);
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
  return filled(builder, value, dtype, builder.sizes(shape));
}

Expr Graph::iota(const Shape& shape, std::int64_t axis, DType dtype, std::source_location where) {
  GraphBuilder builder("iota", state_, where);
  return coordinates(builder, builder.sizes(shape), axis, dtype);
}

Expr symbolic::input(Graph& graph, std::string_view name, DType dtype, const Dims& shape,
                     std::source_location where) {
  GraphBuilder builder("input", GraphState::of(graph), where);
  return builder.finish(builder.input(name, dtype, builder.sizes(shape)));
}

Expr symbolic::constant(Graph& graph, Scalar value, DType dtype, const Dims& shape,
                        std::source_location where) {
  GraphBuilder builder("constant", GraphState::of(graph), where);
  return filled(builder, value, dtype, builder.sizes(shape));
}

Expr symbolic::iota(Graph& graph, const Dims& shape, std::int64_t axis, DType dtype,
                    std::source_location where) {
  GraphBuilder builder("iota", GraphState::of(graph), where);
  return coordinates(builder, builder.sizes(shape), axis, dtype);
}

Expr symbolic::number(Graph& graph, const Dim& value, std::source_location where) {
  GraphBuilder builder("number", GraphState::of(graph), where);
  return builder.finish(builder.integer(builder.size(value)));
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
    ports.push_back(port(*state_, input.getName(), input));
  }
  return ports;
}

std::vector<Graph::Port> Graph::outputs() const {
  const runtime::Lock lock(state_->mutex);
  std::vector<Port> ports;
  for (ir::OutputOp output : state_->graph->getOps<ir::OutputOp>()) {
    ports.push_back(port(*state_, output.getName(), output.getValue()));
  }
  return ports;
}

}  // namespace braze
