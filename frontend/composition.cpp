#include "frontend/composition.h"

#include "frontend/graph_builder.h"

namespace braze::frontend {

thread_local const Composition* Composition::current = nullptr;

namespace {

Graph graph_of(const char* name, const Operand& x) {
  GraphBuilder builder(name, x);
  return builder.finish(builder.tensor(x)).graph();
}

}  // namespace

Composition::Composition(const char* name, const Operand& first)
    : Composition(name, graph_of(name, first), GraphBuilder::line_of(first)) {}

Composition::Composition(const char* name, const Graph& graph, std::source_location where)
    : name(name), where(where), graph(graph) {
  if (current == nullptr) current = this;
}

Composition::~Composition() {
  if (current == this) current = nullptr;
}

Expr Composition::tensor(const Operand& x, ir::Elements accepted) const {
  GraphBuilder builder(name, GraphState::of(graph), where);
  return builder.finish(builder.tensor(x, accepted));
}

Expr Composition::convert(const Operand& x, DType dtype) const {
  GraphBuilder builder(name, GraphState::of(graph), where);
  return builder.finish(builder.convert(x, builder.type(dtype)));
}

bool Composition::is_weak(const Operand& x) { return GraphBuilder::is_weak(x); }

int Composition::axis(std::int64_t axis, const Expr& x) const {
  const GraphBuilder builder(name, GraphState::of(graph), where);
  return static_cast<int>(builder.axis(axis, builder.tensor(x)));
}

Expr Composition::number(const Dim& value, DType dtype) const {
  return as_type(symbolic::number(graph, value), dtype);
}

Expr Composition::range(const Dim& count, DType dtype) const {
  return symbolic::iota(graph, {count}, 0, dtype);
}

Expr Composition::filled(Scalar value, DType dtype, const Dims& shape) const {
  return symbolic::constant(graph, value, dtype, shape);
}

bool Composition::may_compare(const Dim& size) const {
  return size.is_constant() || GraphState::of(graph)->tracing.has_value();
}

void Composition::fail_with(const std::string& cause) const {
  GraphBuilder(name, GraphState::of(graph), where).fail("{}", cause);
}

Dim length_of(const Expr& x, int axis) {
  return symbolic::shape(x).at(axis < 0 ? axis + x.rank() : axis);
}

std::string describe(const Expr& x) {
  return ir::describe(llvm::map_to_vector(symbolic::shape(x), std::mem_fn(&Dim::example)));
}

Expr as_type(const Expr& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

Expr widened(const Expr& x) {
  return is_float(x.dtype()) && size_of(x.dtype()) == 2 ? cast(x, DType::f32) : x;
}

Expr with_trailing_axes(const Expr& x, int count) { return reshape_last(x, 0, Dims(count, 1)); }

Expr pick(const Expr& x, int axis, std::int64_t index) {
  return squeeze(slice(x, axis, index, index + 1), axis);
}

Expr reshape_last(const Expr& x, int count, const Dims& lengths) {
  Dims shape = symbolic::shape(x);
  shape.resize(shape.size() - count);
  shape.insert(shape.end(), lengths.begin(), lengths.end());
  return symbolic::reshape(x, shape);
}

}  // namespace braze::frontend
