#include "passes/fuse/elements.h"

#include <llvm/ADT/TypeSwitch.h>

#include <numeric>

#include "ir/analysis/stages.h"
#include "passes/fuse/ragged_rows.h"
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

/// Up to this many single columns of a concatenation are computed apart, and then interleaved.
constexpr double most_planes = 4;

mlir::Type scalar_type(mlir::Operation* op) { return ir::element_of(op->getResult(0)); }

Value forward(OpBuilder& /*builder*/, ValueRange operands) { return operands.back(); }

/// Whether `element` moves with the innermost loop or, if that is short, with the one around it.
bool varies_in_lanes(const Element* element) {
  constexpr double short_loop = 4;
  const Scope& scope = *element->scope;
  if (!scope.innermost) return false;
  const double extent =
      scope.nest->domain.range(IndexExpr::variable(*scope.innermost)).size().estimate();
  const auto is_uniform = [&](unsigned variable) {
    const auto* index = llvm::find_if(
        scope.nest->gathered, [&](const auto& other) { return other.variable == variable; });
    if (index != scope.nest->gathered.end()) return !index->varies_in_lanes;
    return variable + (extent <= short_loop ? 1 : 0) < scope.innermost;
  };
  return !llvm::all_of(element->at, [&](auto& e) { return all_variables(e, is_uniform); });
}

/// A formula for the elements of `tensor` in their coordinates, if they are integers of 32 bits
/// that at most `steps` operations make of those.
std::optional<IndexExpr> formula_of(Value tensor, int steps);

/// The element of `tensor` that broadcasts to `at`, if it has such a formula.
std::optional<IndexExpr> as_index(Value tensor, llvm::ArrayRef<IndexExpr> at, int steps = 6) {
  const std::optional<IndexExpr> formula = formula_of(tensor, steps);
  if (!formula || !ir::Domain(ir::shape_of(tensor)).range(*formula).within({INT32_MIN, INT32_MAX}))
    return std::nullopt;
  return formula->substitute(broadcast_position(tensor, at));
}

std::optional<IndexExpr> formula_of(Value tensor, int steps) {
  const mlir::Type type = ir::element_of(tensor);
  if (steps == 0 || (!type.isSignlessInteger(32) && !type.isSignlessInteger(64)))
    return std::nullopt;
  if (auto constant = tensor.getDefiningOp<ir::ConstantOp>()) {
    const auto values = llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue());
    if (!values || !values.getSplatValue<llvm::APInt>().isSignedIntN(32)) return std::nullopt;
    return values.getSplatValue<llvm::APInt>().getSExtValue();
  }
  mlir::Operation* op = tensor.getDefiningOp();
  if (auto iota = llvm::dyn_cast<ir::IotaOp>(op)) return iota.getMap().front();
  const ir::Sizes shape = ir::shape_of(tensor);
  if (auto view = llvm::dyn_cast<ir::ReindexOp>(op); view && !view.getFill()) {
    return as_index(view.getSource(),
                    clamped(view.getMap(), ir::shape_of(view.getSource()), ir::Domain(shape)),
                    steps - 1);
  }
  if (!llvm::isa<ir::CastOp, ir::AddOp, ir::SubOp>(op)) return std::nullopt;
  IndexExpr total;
  for (const auto [place, operand] : llvm::enumerate(op->getOperands())) {
    const auto term = as_index(operand, ir::identity_coordinates(shape.size()), steps - 1);
    if (!term) return std::nullopt;
    total = place > 0 && llvm::isa<ir::SubOp>(op) ? total - *term : total + *term;
  }
  return total;
}

/// What is not negative just where `op` is true at `at`, if it only compares coordinates. Otherwise
/// empty. Loops are split where such a margin changes sign.
Coordinates margins_of(mlir::Operation* op, llvm::ArrayRef<IndexExpr> at) {
  if (!llvm::isa<ir::EqualOp, ir::LessOp, ir::LessEqualOp, ir::GreaterOp, ir::GreaterEqualOp>(op))
    return {};
  const std::optional<IndexExpr> a = as_index(op->getOperand(0), at);
  const std::optional<IndexExpr> b = as_index(op->getOperand(1), at);
  if (!a || !b) return {};
  if (llvm::isa<ir::EqualOp>(op)) return {*a - *b, *b - *a};
  return {(llvm::isa<ir::LessOp, ir::LessEqualOp>(op) ? *b - *a : *a - *b) -
          (llvm::isa<ir::LessOp, ir::GreaterOp>(op) ? 1 : 0)};
}

/// The narrow float that `scalar` was widened from, if casting it back to `type` is all `op` does.
Value undo_widening(mlir::Operation* op, Value scalar) {
  auto widening = scalar.getDefiningOp<ir::CastOp>();
  const mlir::Type type = scalar_type(op);
  const bool round_trip = llvm::isa<ir::CastOp>(op) && widening && scalar.getType().isF32() &&
                          widening.getX().getType() == type && ir::is_half(type);
  return round_trip ? widening.getX() : Value();
}

}  // namespace

void Scope::close(ValueRange scalars, mlir::Region& region) {
  OpBuilder builder(scalars.front().getContext());
  builder.setInsertionPointToEnd(block.get());
  ir::YieldOp::create(builder, scalars.front().getLoc(), scalars);
  region.push_back(block.release());
}

Scope* Elements::open_stage(ir::Sizes shape) {
  const auto positions = ir::element_count(shape).estimate();
  Scope scope{.nest = &nests_.emplace_back(Nest{ir::Domain(shape), positions}), .runs = positions};
  for (const auto [axis, extent] : llvm::enumerate(shape)) {
    if (!extent.is(1)) scope.innermost = axis;
  }
  return &scopes_.emplace_back(std::move(scope));
}

Element* Elements::demand(Value tensor, Scope* scope, llvm::ArrayRef<IndexExpr> at) {
  Coordinates position = scope->nest->domain.simplify(at);
  auto& known = demands_[tensor];
  for (Element* element : llvm::reverse(known)) {
    if (element->scope == scope && element->at == position) return element;
  }
  return known.emplace_back(
      &elements_.emplace_back(Element{.scope = scope, .at = std::move(position)}));
}

Element* Elements::demand_broadcast(Value tensor, const Element* user) {
  return demand(tensor, user->scope, broadcast_position(tensor, user->at));
}

llvm::ArrayRef<Element*> Elements::demands_of(Value tensor) { return demands_[tensor]; }

llvm::SmallVector<Element*, 2> Elements::take_demands(Value tensor) {
  return std::exchange(demands_[tensor], {});
}

void Elements::load(Value tensor, Element* element) {
  element->scope->nest->size += 1;
  element->build = [=](OpBuilder& builder, ValueRange) -> Value {
    return ir::LoadOp::create(builder, tensor.getLoc(), ir::element_of(tensor), tensor,
                              element->at);
  };
}

void Elements::expand(mlir::Operation* op, Element* element) {
  Nest& nest = *element->scope->nest;
  nest.size += ir::instruction_count(op);
  const std::int64_t row = broadcast_row(op);
  if (row > 0 && (nest.shortest_row == 0 || row < nest.shortest_row)) nest.shortest_row = row;
  nest.has_rows |= row > 0 || llvm::isa<ir::ConcatOp, ir::GatherOp, ir::ReduceOp>(op);
  const auto here = [&](llvm::ArrayRef<IndexExpr> map) {
    return element->scope->nest->domain.simplify(ir::compose(map, element->at));
  };
  llvm::TypeSwitch<mlir::Operation*>(op)
      .Case([&](ir::InputOp input) { load(input, element); })
      .Case([&](ir::ConstantOp constant) {
        const auto values = llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue());
        if (!values) return load(constant, element);
        element->build = [=](OpBuilder& builder, ValueRange) -> Value {
          return ir::ConstantOp::create(builder, op->getLoc(),
                                        values.getSplatValue<mlir::TypedAttr>());
        };
      })
      .Case([&](ir::NumberOp number) {
        element->build = [=](OpBuilder& builder, ValueRange) mutable -> Value {
          return ir::NumberOp::create(builder, op->getLoc(), scalar_type(op), number.getBits());
        };
      })
      .Case([&](ir::IotaOp iota) {
        element->build = [=, map = here(iota.getMap())](OpBuilder& builder, ValueRange) -> Value {
          return ir::IotaOp::create(builder, op->getLoc(), scalar_type(op), map);
        };
      })
      .Case([&](ir::FetchOp fetch) {
        element->operands = {demand_broadcast(fetch.getAddress(), element),
                             demand_broadcast(fetch.getValid(), element)};
        element->build = [=, offset = here(fetch.getOffset())](OpBuilder& builder,
                                                               ValueRange operands) -> Value {
          return ir::FetchOp::create(builder, op->getLoc(), scalar_type(op), operands[0], offset,
                                     operands[1]);
        };
      })
      .Case([&](ir::ReindexOp reindex) { expand_reindex(reindex, element); })
      .Case([&](ir::GatherOp gather) { expand_gather(gather, element); })
      .Case([&](ir::ConcatOp concat) { expand_concat(concat, element); })
      .Case([&](ir::ContractOp contract) { expand_contract(contract, element); })
      .Case([&](ir::ReduceOp reduce) {
        is_unrolled(reduce) ? unroll_reduce(reduce, element) : fold_reduce(reduce, element);
      })
      .Default([&](mlir::Operation*) { expand_elementwise(op, element); });
  for (Element* operand : element->operands) {
    if (operand->scope == element->scope || llvm::isa<ir::ConcatOp>(op))
      operand->chain = std::max(operand->chain, element->chain + ir::instruction_count(op));
  }
}

void Elements::expand_elementwise(mlir::Operation* op, Element* element) {
  if (const Coordinates margins = margins_of(op, element->at); !margins.empty()) {
    element->build = [op, condition = element->scope->nest->domain.simplify(margins)](
                         OpBuilder& builder, ValueRange) -> Value {
      return ir::HoldsOp::create(builder, op->getLoc(), builder.getI1Type(), condition);
    };
    return;
  }
  for (const Value operand : op->getOperands()) {
    element->operands.push_back(demand_broadcast(operand, element));
  }
  element->build = [=](OpBuilder& builder, ValueRange operands) -> Value {
    if (const Value narrow = undo_widening(op, operands.front())) return narrow;
    mlir::OperationState state(op->getLoc(), op->getName(), operands, scalar_type(op));
    return builder.create(state)->getResult(0);
  };
}

void Elements::expand_reindex(ir::ReindexOp op, Element* element) {
  Scope* scope = element->scope;
  const ir::Domain own(ir::shape_of(op));
  const auto source_shape = ir::shape_of(op.getSource());
  element->operands = {demand(op.getSource(), scope,
                              ir::compose(clamped(op.getMap(), source_shape, own), element->at))};
  element->build = forward;
  if (!op.getFill()) return;

  const ir::Domain& domain = scope->nest->domain;
  Coordinates condition =
      domain.simplify(ir::compose(inside(op.getMap(), source_shape, own), element->at));
  llvm::erase_if(condition, [&](const IndexExpr& e) { return domain.range(e).at_least(0); });
  if (condition.empty()) return;

  element->operands.push_back(demand(op.getFill(), scope, {}));
  element->build = [op, condition](OpBuilder& builder, ValueRange operands) -> Value {
    const Value holds = ir::HoldsOp::create(builder, op->getLoc(), builder.getI1Type(), condition);
    return ir::WhereOp::create(builder, op->getLoc(), scalar_type(op), holds, operands[0],
                               operands[1]);
  };
}

std::pair<Element*, Coordinates> Elements::bind(const Element* user, Value indices,
                                                const Size& extent, mlir::StringAttr fault,
                                                ir::SizesAttr details) {
  const unsigned variable = user->scope->nest->domain.add_variable({0, extent - 1});
  Element* index = demand_broadcast(indices, user);
  user->scope->nest->gathered.push_back({variable, varies_in_lanes(index)});
  Element* declaration = &elements_.emplace_back(Element{
      .scope = user->scope,
      .operands = {index},
      .build = [=, location = indices.getLoc()](OpBuilder& builder, ValueRange operands) {
        ir::BindOp::create(builder, location, variable, operands[0], extent, fault, details);
        return operands[0];
      }});
  Coordinates at = user->at;
  at.push_back(IndexExpr::variable(variable));
  return {declaration, at};
}

void Elements::expand_gather(ir::GatherOp op, Element* element) {
  const auto [declaration, at] =
      bind(element, op.getIndices(), op.getExtent(), op.getFaultAttr(), op.getDetailsAttr());
  const Coordinates map = clamped(op.getMap(), ir::shape_of(op.getSource()),
                                  with_index(ir::shape_of(op), op.getExtent()));
  // Operands are built in order, so the variable is declared before anything uses it.
  element->operands = {declaration, demand(op.getSource(), element->scope, ir::compose(map, at))};
  element->build = forward;
}

Element* Elements::put(ir::UpdateOp op, Value target) {
  const ir::Sizes shape = ir::shape_of(op.getValues());
  Scope* scope = open_stage(shape);
  scope->nest->updates = true;
  Element* element = &elements_.emplace_back(Element{
      .scope = scope, .at = scope->nest->domain.simplify(ir::identity_coordinates(shape.size()))});
  const auto [declaration, at] = bind(element, op.getIndices(), op.getExtent());
  element->operands = {declaration, demand_broadcast(op.getValues(), element),
                       demand_broadcast(op.getValid(), element)};
  if (op.getFollows()) element->operands.push_back(demand_broadcast(op.getFollows(), element));
  element->build = [=, ordered = ordered_axes(op),
                    place = scope->nest->domain.simplify(ir::compose(clamped_map(op), at))](
                       OpBuilder& builder, ValueRange operands) mutable {
    ir::PutOp::create(builder, op.getLoc(), operands[1], target, place, operands[2],
                      op.getFollows() ? operands[3] : nullptr, ordered, op.getCombinerAttr());
    return operands[1];
  };
  return element;
}

void Elements::expand_concat(ir::ConcatOp op, Element* element) {
  const Scope* scope = element->scope;
  const IndexExpr selector = element->at[op.getAxis()];
  const ir::Interval range = scope->nest->domain.range(selector);

  llvm::SmallVector<std::tuple<Value, Size, Size>> reached;
  Size start = 0;
  for (const Value part : op.getParts()) {
    const Size& extent = ir::shape_of(part)[op.getAxis()];
    if (!range.at_most(start - 1) && !range.at_least(start + extent))
      reached.emplace_back(part, start, extent);
    start += extent;
  }

  // Where whole rows of the selector fall in one part, only the number of the row is clamped.
  std::int64_t row = 0;
  for (const Value part : op.getParts())
    row = std::gcd(row, ir::shape_of(part)[op.getAxis()].as_constant().value_or(1));
  IndexExpr chooser = scope->nest->domain.simplify(floor_div(selector, row));
  IndexExpr column = scope->nest->domain.simplify(mod(selector, row));
  if (chooser.size() + column.size() > selector.size() || !chooser.has_variables())
    std::tie(row, chooser, column) = std::tuple(1, selector, 0);

  ir::Extents starts;
  for (const auto& [part, first, extent] : reached) {
    Scope* arm = element->scope;
    if (reached.size() > 1) {
      const double share = extent.estimate() / range.size().estimate();
      arm = &scopes_.emplace_back(
          Scope{scope->nest, scope->runs * std::min(share, 1.0), scope->innermost});
      arm->is_nested = true;
      arm->copies = scope->copies;
      arm->row =
          ir::element_count(ir::shape_of(part).drop_front(op.getAxis())).as_constant().value_or(0);
      const bool is_narrow = scope->innermost && selector.depends_on(*scope->innermost) &&
                             extent.estimate() < shortest_vector;
      arm->lanes_for_each = scope->lanes_for_each / (is_narrow ? std::min(share, 1.0) : 1);
      arm->is_plane = scope->lanes_for_each == 1 && range.size().estimate() <= most_planes &&
                      std::ssize(reached) == range.size().example();
    }
    Coordinates at = element->at;
    const Size first_row = floor_div(first, row);
    at[op.getAxis()] = ir::clamp(chooser - first_row, 0, floor_div(extent, row) - 1) * row + column;
    element->operands.push_back(demand(part, arm, at));
    starts.push_back(first_row);
  }

  element->build = [=](OpBuilder& builder, ValueRange operands) -> Value {
    if (operands.size() == 1) return operands[0];
    auto choice = ir::SwitchOp::create(builder, op->getLoc(), scalar_type(op),
                                       llvm::ArrayRef(chooser), starts, starts.size());
    for (auto [arm, scalar, region] : llvm::zip(element->operands, operands, choice.getArms())) {
      arm->scope->close(scalar, region);
    }
    return choice;
  };
}

Value Elements::build(Element* element, mlir::MLIRContext* context) {
  // Depth first, which keeps values close to their users, and on a stack of our own, since a chain
  // of views may be as long as the graph.
  OpBuilder builder(context);
  llvm::SmallVector<std::pair<Element*, llvm::SmallVector<Value, 3>>> stack = {{element, {}}};
  while (!element->scalar) {
    auto& [top, scalars] = stack.back();
    if (scalars.size() == top->operands.size()) {
      builder.setInsertionPointToEnd(top->scope->block.get());
      top->scalar = top->build(builder, scalars);
      stack.pop_back();
    } else if (Element* next = top->operands[scalars.size()]; next->scalar) {
      scalars.push_back(*next->scalar);
    } else {
      stack.push_back({next, {}});
    }
  }
  return *element->scalar;
}

}  // namespace braze::passes
