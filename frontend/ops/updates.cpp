#include <braze/ops/updates.h>

#include "frontend/ops/points.h"

namespace braze {

using namespace frontend;

namespace {

class Updater {
 public:
  Updater(GraphBuilder& builder, Points points) : builder_(builder), points_(std::move(points)) {}

  Value apply(Value base, const Operand& given, CombineMode combine) {
    const mlir::Type element = element_of(base);
    const Value values = builder_.convert(given, element);
    builder_.check(ir::check_broadcast(shape_of(values), points_.shape));
    if (combine == CombineMode::replace)
      return update(builder_.rounded(base), builder_.rounded(values), std::nullopt);
    if (combine == CombineMode::mean) {
      builder_.check(ir::check_element(element, Elements::numbers));
      return builder_.narrow_mean(
          mean(builder_.widen_for_mean(base), builder_.widen_for_mean(values)), element);
    }
    return builder_.carry(
        update(builder_.widen(base), builder_.widen(values), combiner_for(combine, element)),
        element);
  }

 private:
  /// Booleans add as `or`, and multiply as `and`.
  static ir::Combiner combiner_for(CombineMode combine, mlir::Type element) {
    if (combine == CombineMode::add)
      return element.isInteger(1) ? ir::Combiner::max : ir::Combiner::sum;
    if (combine == CombineMode::multiply)
      return element.isInteger(1) ? ir::Combiner::min : ir::Combiner::product;
    return combine == CombineMode::max ? ir::Combiner::max : ir::Combiner::min;
  }

  Value update(Value base, Value values, std::optional<ir::Combiner> combiner) {
    return ir::UpdateOp::create(
        builder_, base.getType(), base, points_.map, points_.index, points_.extent,
        builder_.broadcast(values, points_.shape), points_.valid, /*follows=*/nullptr,
        combiner ? ir::CombinerAttr::get(builder_.getContext(), *combiner) : nullptr);
  }

  Value mean(Value base, Value values) {
    Value total = update(base, values, ir::Combiner::sum);
    const Value one = builder_.integer(1);
    const Value count = builder_.cast(
        update(builder_.broadcast(one, shape_of(base)), one, ir::Combiner::sum), element_of(base));
    if (!element_of(base).isFloat())
      total = builder_.apply<ir::SubOp>(total, builder_.apply<ir::ModOp>(total, count));
    return builder_.apply<ir::DivOp>(total, count);
  }

  GraphBuilder& builder_;
  Points points_;
};

}  // namespace

Expr update_slice(const Operand& x, std::int64_t axis, const Operand& start,
                  const Operand& values) {
  GraphBuilder builder("update_slice", x);
  const Value base = builder.tensor(x);
  const Sizes whole = shape_of(base);
  const Sizes part = shape_of(builder.tensor(values));
  axis = builder.axis(axis, base);
  if (part.size() != whole.size() || part.take_front(axis) != whole.take_front(axis) ||
      part.drop_front(axis + 1) != whole.drop_front(axis + 1) || part[axis] > whole[axis]) {
    builder.fail(
        "values of shape {} do not fit shape {}; expected that shape, but no longer along axis {}",
        ir::describe(part), ir::describe(whole), axis);
  }
  const Value given = builder.indices(start);
  if (ir::element_count(given) != 1)
    builder.fail("the start has shape {}; expected one element", ir::describe(shape_of(given)));
  const Value first = from_start(builder, builder.reshape(given, {}), whole[axis]);

  Points points{.shape = Extents(part),
                .map = ir::identity_coordinates(part.size()),
                .extent = whole[axis] - part[axis] + 1};
  points.map[axis] = points.map[axis] + IndexExpr::variable(part.size());
  points.index = checked(builder, first, points.extent, leaves_axis(whole, axis, part[axis]));
  points.valid = is_below(builder, first, points.extent);
  return builder.finish(Updater(builder, points).apply(base, values, CombineMode::replace));
}

Expr scatter_elements(const Operand& x, const Operand& indices, const Operand& values,
                      std::int64_t axis, const UpdateOptions& options) {
  GraphBuilder builder("scatter_elements", x);
  const Value base = builder.tensor(x);
  const Sizes whole = shape_of(base);
  axis = builder.axis(axis, base);
  const Value positions = from_start(builder, builder.indices(indices), whole[axis]);
  const Sizes shape = shape_of(positions);
  const auto fits = [&](std::int64_t other) {
    return other == axis || shape[other] <= whole[other];
  };
  if (shape.size() != whole.size() || !llvm::all_of(llvm::seq(std::ssize(shape)), fits)) {
    builder.fail(
        "indices of shape {} do not suit shape {}; expected the same rank, and no longer extents "
        "except along axis {}",
        ir::describe(shape), ir::describe(whole), axis);
  }
  Points points{Extents(shape), ir::identity_coordinates(shape.size()), positions, whole[axis],
                is_below(builder, positions, whole[axis])};
  points.map[axis] = IndexExpr::variable(shape.size());
  if (!options.drop_out_of_range)
    points.index = checked(builder, positions, whole[axis], out_of_range(whole, axis));
  return builder.finish(Updater(builder, points).apply(base, values, options.combine));
}

Expr scatter_nd(const Operand& x, const Operand& indices, const Operand& values,
                const UpdateOptions& options) {
  GraphBuilder builder("scatter_nd", x);
  const Value base = builder.tensor(x);
  Points points = locate_points(builder, shape_of(base), builder.indices(indices), 0,
                                !options.drop_out_of_range);
  return builder.finish(Updater(builder, std::move(points)).apply(base, values, options.combine));
}

}  // namespace braze
