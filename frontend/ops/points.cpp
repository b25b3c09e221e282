#include "frontend/ops/points.h"

namespace braze::frontend {

void Message::attach_to(ir::GatherOp gather, const GraphBuilder& builder) const {
  gather.setFault(builder.origin() + ": " + text);
  if (!details.empty()) gather.setDetailsAttr(ir::SizesAttr::get(builder.getContext(), details));
}

Message out_of_range(Sizes shape, std::int64_t axis) {
  return Message() << "an index is out of range for axis " << axis << " of shape " << shape
                   << "; expected " << -shape[axis] << " to " << shape[axis] - 1;
}

Message leaves_axis(Sizes shape, std::int64_t axis, const Size& length) {
  return Message() << "a slice of " << length << " leaves axis " << axis << " of shape " << shape
                   << "; expected a start of 0 to " << shape[axis] - length << ", or "
                   << -shape[axis] << " to " << -length;
}

Value from_start(GraphBuilder& builder, Value indices, const Size& length) {
  const auto wrapped = [&](Value index, Value extent) {
    const Value is_negative = builder.apply<ir::LessOp>(index, builder.number(0, index));
    return builder.apply<ir::WhereOp>(is_negative, builder.apply<ir::AddOp>(index, extent), index);
  };
  // A kernel takes fewer instructions over indices that it can see to be narrow.
  auto widening = indices.getDefiningOp<ir::CastOp>();
  const mlir::Type given = element_of(widening ? widening.getX() : indices);
  if (given.isUnsignedInteger() && !given.isInteger(64)) return indices;
  if (!given.isInteger(32) || !length.is_constant() || length > INT32_MAX)
    return wrapped(indices, builder.integer(length));
  const Value extent = builder.number(static_cast<double>(length.example()), widening.getX());
  return builder.cast(wrapped(widening.getX(), extent), builder.getI64Type());
}

Value is_below(GraphBuilder& builder, Value positions, const Size& extent) {
  return builder.apply<ir::AndOp>(builder.apply<ir::GreaterEqualOp>(positions, builder.integer(0)),
                                  builder.apply<ir::LessOp>(positions, builder.integer(extent)));
}

Value checked(GraphBuilder& builder, Value positions, const Size& extent, const Message& fault) {
  if (extent.example() == 0 && extent == 0 && !is_empty(positions))
    builder.fail("an axis is empty, so no index is in range");
  const IndexExpr position = IndexExpr::variable(rank_of(positions));
  auto gather = ir::GatherOp::create(
      builder, positions.getType(), builder.iota(extent, IndexExpr::variable(0)),
      llvm::ArrayRef(position), positions, extent, /*fault=*/nullptr, /*details=*/nullptr);
  fault.attach_to(gather, builder);
  return gather;
}

Value align(GraphBuilder& builder, Value x, std::int64_t count) {
  if (count == 0 || rank_of(x) == 0) return x;
  Extents shape(shape_of(x));
  shape.append(count, 1);
  return builder.reshape(x, shape);
}

Points locate_points(GraphBuilder& builder, Sizes shape, Value indices, std::int64_t batch_axes,
                     bool faults) {
  const Sizes rows = shape_of(indices).drop_back(rank_of(indices) > 0 ? 1 : 0);
  const std::int64_t count = rank_of(indices) > 0 ? shape_of(indices).back().fixed() : 0;
  if (count < 1 || batch_axes < 0 || batch_axes > std::ssize(rows) ||
      batch_axes + count > std::ssize(shape) ||
      rows.take_front(batch_axes) != shape.take_front(batch_axes)) {
    builder.fail(
        "indices of shape {} do not suit shape {}, with {} batch axes; expected those axes in "
        "both, and then rows of 1 to {} coordinates",
        ir::describe(shape_of(indices)), ir::describe(shape), batch_axes,
        std::ssize(shape) - batch_axes);
  }
  const Sizes named = shape.slice(batch_axes, count);
  const Sizes rest = shape.drop_front(batch_axes + count);
  Points points{.shape = Extents(rows), .extent = ir::element_count(named)};
  llvm::append_range(points.shape, rest);
  builder.check(ir::check_size(points.shape));

  for (const auto [i, length] : llvm::enumerate(named)) {
    ir::Coordinates column = ir::identity_coordinates(rows.size());
    column.emplace_back(static_cast<std::int64_t>(i));
    const Value given = from_start(builder, builder.reindex(indices, rows, column), length);
    const Value inside = is_below(builder, given, length);
    const Value position =
        faults ? checked(builder, given, length, out_of_range(shape, batch_axes + i))
               : builder.apply<ir::ClipOp>(given, builder.integer(0), builder.integer(length - 1));
    points.index =
        i == 0 ? position
               : builder.apply<ir::AddOp>(
                     builder.apply<ir::MulOp>(points.index, builder.integer(length)), position);
    points.valid = i == 0 ? inside : builder.apply<ir::AndOp>(points.valid, inside);
  }
  points.index = align(builder, points.index, std::ssize(rest));
  points.valid = align(builder, points.valid, std::ssize(rest));

  const auto divisors =
      llvm::map_to_vector<6>(named, [&](const Size& length) { return builder.most(length, 1); });
  points.map = ir::identity_coordinates(batch_axes);
  points.map.append(ir::delinearize(IndexExpr::variable(points.shape.size()), divisors));
  points.map.append(ir::identity_coordinates(rest.size(), rows.size()));
  return points;
}

}  // namespace braze::frontend
