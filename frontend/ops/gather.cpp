#include <braze/ops/gather.h>

#include "frontend/ops/points.h"

namespace braze {

using namespace frontend;

namespace {

/// The constant that `indices` are, or were widened from. Null if there is none.
mlir::Attribute values_of(Value indices) {
  if (auto widening = indices.getDefiningOp<ir::CastOp>();
      widening && element_of(widening.getX()).isSignlessInteger(32)) {
    indices = widening.getX();
  }
  auto constant = indices.getDefiningOp<ir::ConstantOp>();
  return constant && !is_empty(indices) ? constant.getValue() : nullptr;
}

/// The value of every element of `indices`, if they are one signed constant, or a size.
std::optional<Size> known_index(Value indices) {
  if (auto number = indices.getDefiningOp<ir::NumberOp>()) return number.getBits();
  const auto splat = llvm::dyn_cast_if_present<mlir::SplatElementsAttr>(values_of(indices));
  if (!splat) return std::nullopt;
  return splat.getSplatValue<llvm::APInt>().getSExtValue();
}

/// If `indices` is a small constant vector inside an axis of `length`, and runs in a few straight
/// lines, a formula for its element at `place`. The order of a pixel's channels is one.
std::optional<IndexExpr> as_formula(Value indices, const Size& length, const IndexExpr& place) {
  constexpr int most_bends = 4;
  const auto values = llvm::dyn_cast_if_present<mlir::DenseIntElementsAttr>(values_of(indices));
  if (!values || values.isSplat() || rank_of(indices) != 1 || !length.is_constant())
    return std::nullopt;
  const auto at = llvm::map_to_vector(values, [&](const llvm::APInt& index) {
    return index.getSExtValue() + (index.isNegative() ? length.example() : 0);
  });
  if (llvm::any_of(at, [&](std::int64_t i) { return i < 0 || i >= length.example(); }))
    return std::nullopt;
  IndexExpr formula = (place * (at[1] - at[0])) + at[0];
  int bends = 0;
  for (const std::int64_t i : llvm::seq<std::int64_t>(1, std::ssize(at) - 1)) {
    const std::int64_t bend = at[i + 1] - (2 * at[i]) + at[i - 1];
    if (bend != 0 && ++bends > most_bends) return std::nullopt;
    formula = formula + (max(place - i, 0) * bend);
  }
  return formula;
}

/// Reads along one axis of a tensor, and deals with the positions outside it as the options say.
class AxisReader {
 public:
  AxisReader(GraphBuilder& builder, const Operand& x, std::int64_t axis,
             const GatherOptions& options)
      : source(builder.tensor(x)),
        axis(builder.axis(axis, source)),
        length(shape_of(source)[this->axis]),
        builder_(builder),
        options_(options) {}

  /// The `i64` indices `given`, with the negative ones counted from the end of the axis.
  Value positions(Value given) {
    if (const auto known = known_index(given)) {
      Size position = known->is_constant() ? builder_.size(known->example()) : *known;
      if (position < 0) position += length;
      if (position.is_constant())
        return builder_.splat(builder_.getI64IntegerAttr(position.example()), shape_of(given));
      return builder_.broadcast(builder_.integer(position), shape_of(given));
    }
    return from_start(builder_, given, length);
  }

  /// A `braze.gather`, whose element at each of `positions` outside the axis is a fill, or makes
  /// the call fail with `fault`. `positions` may be null unless the options ask for a fill.
  Value read(Sizes shape, llvm::ArrayRef<IndexExpr> map, Value index, const Size& extent,
             Value positions, const Message& fault) {
    builder_.check(ir::check_size(shape));
    const bool fills = options_.out_of_range == OutOfRange::fill;
    const Value fill =
        fills ? builder_.single(options_.fill, element_of(source), "the fill") : nullptr;
    if (length == 0 && !is_empty(shape)) {
      if (fills) return builder_.broadcast(fill, shape);
      builder_.fail("axis {} of shape {} is empty, so no index is in range; use OutOfRange::fill",
                    axis, ir::describe(shape_of(source)));
    }
    // A position that is known now, as in `x[3]`, makes a view.
    if (const auto known = index == positions ? known_index(index) : std::nullopt;
        known && (length.is_constant() || builder_.is_retraced()) && *known >= 0 &&
        *known < length) {
      ir::Coordinates at = ir::identity_coordinates(shape.size());
      at.push_back(*known);
      return builder_.reindex(source, shape, ir::compose(map, at));
    }
    auto gathered =
        ir::GatherOp::create(builder_, ir::tensor_type(shape, element_of(source)), source, map,
                             index, extent, /*fault=*/nullptr, /*details=*/nullptr);
    if (options_.out_of_range == OutOfRange::error) fault.attach_to(gathered, builder_);
    if (!fills) return gathered;
    return builder_.apply<ir::WhereOp>(is_below(builder_, positions, length), gathered, fill);
  }

  /// The same for a gather whose indices are the `positions` themselves.
  Value read(Sizes shape, llvm::ArrayRef<IndexExpr> map, Value positions) {
    return read(shape, map, positions, length, positions, out_of_range(shape_of(source), axis));
  }

  const Value source;
  const std::int64_t axis;
  const Size length;

 private:
  GraphBuilder& builder_;
  const GatherOptions& options_;
};

}  // namespace

Expr gather(const Operand& x, const Operand& indices, std::int64_t axis,
            const GatherOptions& options) {
  GraphBuilder builder("gather", x);
  AxisReader reader(builder, x, axis, options);
  const Value given = builder.indices(indices);
  const IndexExpr place = IndexExpr::variable(reader.axis);
  if (const auto at = as_formula(given, reader.length, place);
      at && options.out_of_range != OutOfRange::fill)
    return builder.finish(
        builder.reindex_axis(reader.source, reader.axis, shape_of(given)[0], *at));
  const Value positions = reader.positions(given);
  const auto before = shape_of(reader.source).take_front(reader.axis);
  const auto after = shape_of(reader.source).drop_front(reader.axis + 1);
  Extents shape(before);
  llvm::append_range(shape, shape_of(positions));
  llvm::append_range(shape, after);

  ir::Coordinates map = ir::identity_coordinates(before.size());
  map.push_back(IndexExpr::variable(shape.size()));
  map.append(ir::identity_coordinates(after.size(), shape.size() - after.size()));
  return builder.finish(reader.read(shape, map, align(builder, positions, std::ssize(after))));
}

Expr take_along_axis(const Operand& x, const Operand& indices, std::int64_t axis,
                     const GatherOptions& options) {
  GraphBuilder builder("take_along_axis", x);
  AxisReader reader(builder, x, axis, options);
  const Value positions = reader.positions(builder.indices(indices));
  const auto from = shape_of(reader.source);
  Extents others(from);
  others[reader.axis] = 1;
  const auto shape = llvm::expectedToOptional(ir::broadcast_shape(others, shape_of(positions)));
  if (rank_of(positions) != std::ssize(from) || !shape) {
    builder.fail(
        "indices of shape {} do not suit shape {}; expected the same rank, and extents that "
        "broadcast except along axis {}",
        ir::describe(shape_of(positions)), ir::describe(from), reader.axis);
  }
  ir::Coordinates map = ir::broadcast_map(others, *shape);
  map[reader.axis] = IndexExpr::variable(from.size());
  return builder.finish(reader.read(*shape, map, positions));
}

Expr gather_nd(const Operand& x, const Operand& indices, std::int64_t batch_axes,
               const GatherOptions& options) {
  GraphBuilder builder("gather_nd", x);
  const Value source = builder.tensor(x);
  const Points points = locate_points(builder, shape_of(source), builder.indices(indices),
                                      batch_axes, options.out_of_range == OutOfRange::error);
  const bool fills = options.out_of_range == OutOfRange::fill;
  const Value fill = fills ? builder.single(options.fill, element_of(source), "the fill") : nullptr;
  if (points.extent == 0 && !is_empty(points.shape)) {
    if (fills) return builder.finish(builder.broadcast(fill, points.shape));
    builder.fail("shape {} is empty, so no index is in range; use OutOfRange::fill",
                 ir::describe(shape_of(source)));
  }
  const Value read = builder.gather(source, points.shape, points.map, points.index, points.extent);
  return builder.finish(fills ? builder.apply<ir::WhereOp>(points.valid, read, fill) : read);
}

Expr dynamic_slice(const Operand& x, std::int64_t axis, const Operand& start, std::int64_t count,
                   const GatherOptions& options) {
  GraphBuilder builder("dynamic_slice", x);
  AxisReader reader(builder, x, axis, options);
  const Size length = builder.size(count);
  Extents shape(shape_of(reader.source));
  const bool faults = options.out_of_range == OutOfRange::error;
  if (length < 0 || (faults && length > reader.length)) {
    builder.fail("length {} does not fit axis {} of shape {}; expected 0 to {}", count, reader.axis,
                 ir::describe(shape), reader.length.example());
  }
  shape[reader.axis] = length;
  builder.check(ir::check_size(shape));
  Value first = reader.positions(builder.indices(start));
  if (ir::element_count(shape_of(first)) != 1) {
    builder.fail("the start has shape {}; expected one element", ir::describe(shape_of(first)));
  }
  first = builder.reshape(first, {});

  // The start is the only index that is data, so the elements are read as a run.
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  IndexExpr& coordinate = map[reader.axis];
  coordinate = coordinate + IndexExpr::variable(shape.size());
  if (faults) {
    const Size last = reader.length - length;
    return builder.finish(reader.read(shape, map, first, last + 1, {},
                                      leaves_axis(shape_of(reader.source), reader.axis, length)));
  }

  // A slice that starts further out than its own length, or past the end, is all outside.
  first =
      builder.apply<ir::ClipOp>(first, builder.integer(-length), builder.integer(reader.length));
  coordinate = ir::clamp(coordinate - length, 0, reader.length - 1);
  const Value steps = align(builder, builder.iota(length, IndexExpr::variable(0)),
                            std::ssize(shape) - 1 - reader.axis);
  return builder.finish(
      reader.read(shape, map, builder.apply<ir::AddOp>(first, builder.integer(length)),
                  reader.length + length + 1, builder.apply<ir::AddOp>(first, steps), {}));
}

}  // namespace braze
