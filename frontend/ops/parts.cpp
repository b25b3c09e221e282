// Cutting a tensor into parts along an axis, and joining parts into one.

#include <braze/ops/views.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

Operand first_part(const char* name, const std::vector<Expr>& parts, std::source_location where) {
  if (parts.empty()) fail_at(where, name, "the list is empty; expected at least one tensor");
  return {parts[0], where};
}

Value join(GraphBuilder& builder, mlir::ValueRange parts, std::int64_t axis) {
  const Extents shape = builder.check(ir::concatenated_shape(parts, axis));
  return ir::ConcatOp::create(builder, ir::tensor_type(shape, element_of(parts[0])), parts, axis);
}

}  // namespace

std::vector<Expr> split(const Operand& x, std::int64_t axis,
                        const std::vector<std::int64_t>& lengths) {
  return symbolic::split(x, axis, Dims(lengths.begin(), lengths.end()));
}

std::vector<Expr> symbolic::split(const Operand& x, std::int64_t axis, const Dims& lengths) {
  GraphBuilder builder("split", x);
  const Extents extents = builder.sizes(lengths);
  const Value value = builder.tensor(x);
  axis = builder.axis(axis, value);
  const Size n = shape_of(value)[axis];
  llvm::SmallVector<Value> parts;
  Size start = 0;
  for (const Size& length : extents) {
    if (length < 0 || length > n - start) break;
    parts.push_back(builder.reindex_axis(value, axis, length, IndexExpr::variable(axis) + start));
    start += length;
  }
  if (parts.size() != extents.size() || start != n) {
    builder.fail(
        "lengths {} do not divide axis {} of shape {}; expected a total of {}, none negative",
        ir::describe(extents), axis, ir::describe(shape_of(value)), n.example());
  }
  std::vector<Expr> results;
  for (const Value part : parts) results.push_back(builder.finish(part));
  return results;
}

Expr concat(const std::vector<Expr>& parts, std::int64_t axis, std::source_location where) {
  GraphBuilder builder("concat", first_part("concat", parts, where));
  llvm::SmallVector<Value> values;
  for (const Expr& part : parts) values.push_back(builder.tensor(part));
  return builder.finish(join(builder, values, builder.axis(axis, values[0])));
}

Expr stack(const std::vector<Expr>& parts, std::int64_t axis, std::source_location where) {
  GraphBuilder builder("stack", first_part("stack", parts, where));
  const Value first = builder.tensor(parts[0]);
  axis = builder.check(ir::resolve_axis(axis, rank_of(first) + 1, shape_of(first)));
  llvm::SmallVector<Value> values;
  for (const Expr& part : parts) {
    const Value value = builder.tensor(part);
    if (shape_of(value) != shape_of(first)) {
      builder.fail("tensor {} has shape {}, and tensor 0 has {}; expected equal shapes",
                   values.size(), example_shape(value), example_shape(first));
    }
    Extents shape(shape_of(value));
    shape.insert(shape.begin() + axis, 1);
    values.push_back(builder.reshape(value, shape));
  }
  return builder.finish(join(builder, values, axis));
}

}  // namespace braze
