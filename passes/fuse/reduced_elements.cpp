// The members of `Elements` that expand reductions and contractions. A short reduction becomes
// straight-line code, and any other a fold with a scope of its own.

#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"
#include "passes/fuse/elements.h"
#include "passes/maps.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

using ir::Coordinates;
using ir::IndexExpr;
using ir::Size;
using mlir::OpBuilder;
using mlir::Value;
using mlir::ValueRange;

/// The terms of `op` that its lanes run along, or else the columns that it goes down. Where each
/// lane takes a short row, no two terms stay side by side, and it is 1.
Size row_of(ir::ReduceOp op) {
  Size terms = ir::element_count(reduced_extents(op));
  if (op.getWays() > 1) return terms;
  const Size columns = columns_of(op);
  if (terms.estimate() <= shortest_vector) return columns.is(1) ? 1 : 0;
  return columns.is(1) ? 0 : columns;
}

/// The condition outside which `scalar` is the identity of `combiner`, if it is padded with that.
/// It uses only the first `variables`, since later ones are declared inside the fold.
Coordinates support_of(Value scalar, ir::Combiner combiner, unsigned variables) {
  const auto padding = ir::Padding::of(scalar);
  if (!padding || padding->fill != ir::identity_of(combiner, scalar.getType())) return {};
  return llvm::filter_to_vector<6>(padding->margins, [&](const IndexExpr& margin) {
    return all_variables(margin, [&](unsigned variable) { return variable < variables; });
  });
}

/// Appends to `body` the row-major position of a fold's term, as the narrowest type that holds it.
Value position_in(Scope* body, mlir::Location location, const IndexExpr& position,
                  const Size& terms) {
  mlir::ImplicitLocOpBuilder builder(location, location.getContext());
  builder.setInsertionPointToEnd(body->block.get());
  const Value wide = ir::IotaOp::create(builder, builder.getI64Type(), llvm::ArrayRef(position));
  return terms > INT32_MAX ? wide : ir::CastOp::create(builder, builder.getI32Type(), wide);
}

}  // namespace

void Elements::unroll_reduce(ir::ReduceOp op, Element* element) {
  ir::Extents shape = reduced_extents(op);
  for (Size& extent : shape) extent = extent.fixed();
  for (const std::int64_t tap : llvm::seq(ir::element_count(shape).fixed())) {
    const Coordinates at = source_position(op, element->at, ir::delinearize(tap, shape));
    element->operands.push_back(demand(op.getSource(), element->scope, at));
    element->scope->nest->size += 1;
  }
  element->build = [=](OpBuilder& builder, ValueRange operands) mutable -> Value {
    if (ir::finds_position(op.getCombiner()))
      return ir::ConstantOp::create(builder, op.getLoc(), builder.getI64IntegerAttr(0));
    Value total = operands.front();
    for (const Value next : operands.drop_front())
      total = combine(builder, op.getLoc(), op.getCombiner(), total, next);
    return total;
  };
}

Scope* Elements::open_fold(const Scope* outside, ir::Sizes shape) {
  Scope* body = &scopes_.emplace_back(
      Scope{outside->nest, outside->runs * ir::element_count(shape).estimate()});
  body->is_nested = true;
  body->copies = outside->copies * copies_in_a_fold(ir::element_count(shape).estimate());
  for (const Size& extent : shape) {
    const unsigned variable = body->nest->domain.add_variable({0, extent - 1});
    if (!extent.is(1)) body->innermost = variable;
  }
  return body;
}

void Elements::expand_contract(ir::ContractOp op, Element* element) {
  const unsigned first = element->scope->nest->domain.variable_count();
  Scope* body = open_fold(element->scope, op.getSummed());
  Coordinates at = element->at;
  llvm::append_range(at, ir::identity_coordinates(op.getSummed().size(), first));
  const ir::Domain own(op.extents());
  for (const auto& [tensor, map] :
       {std::pair<Value, llvm::ArrayRef<IndexExpr>>(op.getA(), op.getAMap()),
        {op.getB(), op.getBMap()}})
    element->operands.push_back(
        demand(tensor, body, ir::compose(clamped(map, ir::shape_of(tensor), own), at)));
  element->build = [=](OpBuilder& builder, ValueRange operands) mutable -> Value {
    const mlir::Type type = ir::element_of(op);
    auto fold =
        ir::FoldOp::create(builder, op.getLoc(), type, ir::Combiner::sum, first, op.getSummed(),
                           builder.getI64IntegerAttr(1), Coordinates(), /*contracts=*/true);
    OpBuilder inside(op.getContext());
    inside.setInsertionPointToEnd(body->block.get());
    const auto factors = llvm::map_to_vector<2>(operands, [&](Value x) -> Value {
      return x.getType() == type ? x : ir::CastOp::create(inside, op.getLoc(), type, x);
    });
    const auto multiply = [&]() -> Value {
      if (!op.getPacked()) return ir::MulOp::create(inside, op.getLoc(), type, factors);
      if (op.getPacked() == 2) return ir::DotPairsOp::create(inside, op.getLoc(), type, factors);
      if (op.getAllSigned())
        return ir::DotSignedQuadsOp::create(inside, op.getLoc(), type, factors);
      return ir::DotQuadsOp::create(inside, op.getLoc(), type, factors);
    };
    body->close(multiply(), fold.getRegion());
    return fold.getResult(0);
  };
}

void Elements::fold_reduce(ir::ReduceOp op, Element* element) {
  if (const auto direction = goes_down_columns(op); direction && !element->scope->is_nested)
    element->scope->nest->goes_down_columns = direction;
  const auto shape = reduced_extents(op);
  Nest* nest = element->scope->nest;
  if (op.getWays() > 1) nest->ways = op.getWays();
  const unsigned first = nest->domain.variable_count();
  Scope* body = open_fold(element->scope, shape);
  body->row = row_of(op).as_constant().value_or(0);
  const Coordinates at =
      source_position(op, element->at, ir::identity_coordinates(shape.size(), first));
  element->operands = {demand(op.getSource(), body, at)};
  element->build = [=](OpBuilder& builder, ValueRange operands) mutable -> Value {
    llvm::SmallVector<Value, 2> terms(operands);
    if (ir::finds_position(op.getCombiner())) {
      const IndexExpr position =
          ir::linearize(ir::identity_coordinates(shape.size(), first), shape);
      terms.push_back(position_in(body, op.getLoc(), nest->domain.simplify(position),
                                  ir::element_count(shape)));
    }
    auto fold = ir::FoldOp::create(builder, op.getLoc(), ValueRange(terms).getTypes(),
                                   op.getCombiner(), first, shape, op.getWaysAttr(),
                                   support_of(operands[0], op.getCombiner(), first + shape.size()));
    body->close(terms, fold.getRegion());
    const Value result = fold.getResults().back();
    if (result.getType() == ir::element_of(op)) return result;
    return ir::CastOp::create(builder, op.getLoc(), ir::element_of(op), result);
  };
}

}  // namespace braze::passes
