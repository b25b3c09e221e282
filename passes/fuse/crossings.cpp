#include "passes/fuse/crossings.h"

#include <bit>

#include "ir/analysis/memory.h"
#include "ir/analysis/stages.h"
#include "passes/graph_pass.h"
#include "passes/maps.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

/// A transpose gains from a stage of its own only if both its sides are this long.
constexpr double least_side = 16;
/// Fewer elements than this stay near enough to be loaded one by one.
constexpr double least_far_elements = 1 << 15;
/// A part of a concatenation repays a stage of its own if it has this many elements.
constexpr double least_part_elements = 1 << 12;
/// A loop that starts again after fewer steps than this spends most of its time on that.
constexpr double long_period = 64;

/// The coordinate along the last axis of `tensor` that has more than one position.
ir::IndexExpr column_of(llvm::ArrayRef<ir::IndexExpr> at, mlir::Value tensor) {
  for (const auto [e, extent] : llvm::reverse(llvm::zip_equal(at, ir::shape_of(tensor)))) {
    if (!extent.is(1)) return e;
  }
  return 0;
}

bool divides(const ir::IndexExpr& e) {
  bool found = false;
  e.for_each_atom(
      [&](const auto& atom) { found |= atom.kind() == ir::IndexExpr::Kind::floor_div; });
  return found;
}

/// Whether `division` cuts a clamp into short rows, which then start at other lanes in each vector.
bool has_drifting_rows(const ir::IndexExpr& division) {
  using Kind = ir::IndexExpr::Kind;
  const auto row = static_cast<std::uint64_t>(division.divisor().example());
  return static_cast<double>(row) < long_period && !std::has_single_bit(row) &&
         llvm::any_of(
             division.lhs().terms(),
             [](const auto& term) {
               return term.atom.kind() == Kind::min || term.atom.kind() == Kind::max;
             });
}

/// Whether `offset` divides a sum of the innermost variable and others, or a clamp of it. Unless
/// its periods are long, each lane then needs divisions and a load of its own.
bool is_tangled(const ir::IndexExpr& offset, const Scope& scope) {
  using Kind = ir::IndexExpr::Kind;
  const auto is_innermost = [&](unsigned variable) { return variable == scope.innermost; };
  bool tangled = false;
  scope.nest->domain.simplify(offset).for_each_atom([&](const ir::IndexExpr& atom) {
    tangled |= (atom.kind() == Kind::mod || atom.kind() == Kind::floor_div) &&
               atom.depends_on(*scope.innermost) &&
               (!all_variables(atom, is_innermost) || has_drifting_rows(atom));
  });
  return tangled;
}

/// Whether each division in `e` marks off long runs of the innermost loop, one step at a time. A
/// loop can follow those.
bool has_only_long_periods(const ir::IndexExpr& e, const Scope& scope) {
  using Kind = ir::IndexExpr::Kind;
  const auto is_data = [&](const Nest::Gathered& index) { return e.depends_on(index.variable); };
  const ir::Interval loop = scope.nest->domain.range(ir::IndexExpr::variable(*scope.innermost));
  bool follows =
      loop.size().estimate() >= long_period && llvm::none_of(scope.nest->gathered, is_data);
  e.for_each_atom([&](const ir::IndexExpr& atom) {
    if (atom.kind() != Kind::mod && atom.kind() != Kind::floor_div) return;
    const double stride = ir::finest_stride(atom.lhs(), *scope.innermost);
    follows &= stride <= 1 && atom.divisor().estimate() >= long_period * stride;
  });
  return follows;
}

/// Whether a loop cannot follow `e`, a part of the position of `element`, though it could follow
/// the whole if `op` were in memory.
bool is_cut_across(const ir::IndexExpr& e, mlir::Operation* op, const Element* element) {
  const Scope& scope = *element->scope;
  return scope.innermost && most_stored_growth * scope.runs >= estimated_count(op->getResult(0)) &&
         is_tangled(e, scope) && !has_only_long_periods(e, scope) &&
         !is_tangled(ir::linearize(element->at, ir::shape_of(op->getResult(0))), scope);
}

/// Whether `element` is read through a reshape that cuts across the parts of a concatenation or an
/// uneven operation, or across the windows of a pool.
bool cuts_across_its_parts(mlir::Operation* op, const Element* element) {
  auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
  return (is_uneven(op) || llvm::isa<ir::ConcatOp>(op) || (reduce && is_unrolled(reduce))) &&
         llvm::any_of(element->at, [&](auto& e) { return is_cut_across(e, op, element); });
}

/// The same for the short runs in which an elementwise operation repeats an operand.
bool cuts_across_a_broadcast(mlir::Operation* op, const Element* element) {
  return llvm::isa<ir::Elementwise>(op) && llvm::any_of(op->getOperands(), [&](mlir::Value from) {
           return estimated_count(from) > 1 &&
                  estimated_count(from) < estimated_count(op->getResult(0)) &&
                  is_cut_across(
                      ir::linearize(broadcast_position(from, element->at), ir::shape_of(from)), op,
                      element);
         });
}

/// Whether data decides where the parts of a concatenation meet among the lanes. Each part would
/// then need a gather.
bool has_parts_placed_by_data(mlir::Operation* op, const Element* element) {
  auto concat = llvm::dyn_cast<ir::ConcatOp>(op);
  const Scope& scope = *element->scope;
  return concat && most_stored_growth * scope.runs >= estimated_count(concat) &&
         llvm::any_of(scope.nest->gathered, [&](const Nest::Gathered& index) {
           return element->at[concat.getAxis()].depends_on(index.variable) &&
                  has_parts_in_lanes(op, element);
         });
}

/// Whether `view` moves the axis of a scan back to where it was. A scan is laid out as its terms
/// are, so the view is then as good as in memory.
bool restores_the_order_of_a_scan(ir::ReindexOp view) {
  auto scan = view.getSource().getDefiningOp<ir::ScanOp>();
  auto terms = scan ? scan.getSource().getDefiningOp<ir::ReindexOp>() : nullptr;
  return terms && same(ir::shape_of(terms.getSource()), ir::shape_of(view)) &&
         ir::compose(terms.getMap(), view.getMap()) ==
             ir::identity_coordinates(ir::shape_of(view).size());
}

/// Whether `view` transposes, and is read in order through a reshape that has merged the axis along
/// its source's rows with later ones. No axis of a tile or a loop could then follow those rows.
bool has_its_rows_merged(ir::ReindexOp view, const Element* element) {
  const Scope& scope = *element->scope;
  const ir::Domain& domain = scope.nest->domain;
  const ir::Sizes shape = ir::shape_of(view);
  if (scope.runs > scope.nest->positions || estimated_count(view) < least_side * least_side ||
      estimated_count(view) != estimated_count(view.getSource()) ||
      llvm::any_of(view.getMap(), divides))
    return false;
  const ir::IndexExpr map = ir::linearize(view.getMap(), ir::shape_of(view.getSource()));
  double run = 1;
  for (const unsigned axis : llvm::reverse(llvm::seq(shape.size()))) {
    if (ir::finest_stride(map, axis) != run && !shape[axis].is(1)) break;
    run *= shape[axis].estimate();
  }
  const ir::IndexExpr own = domain.simplify(ir::linearize(element->at, shape));
  return run < least_side && !divides(own) && ir::finest_stride(own, *scope.innermost) == 1 &&
         divides(
             domain.simplify(column_of(view.getMap(), view.getSource()).substitute(element->at)));
}

/// Whether `element` is read through a reshape that would be free if `view` were in memory, but
/// that cuts across the axes which it moves.
bool cuts_across_its_axes(ir::ReindexOp view, const Element* element) {
  const Scope& scope = *element->scope;
  const ir::Sizes source = ir::shape_of(view.getSource());
  return scope.innermost && !restores_the_order_of_a_scan(view) &&
         estimated_count(view) <= most_stored_growth * estimated_count(view.getSource()) &&
         scope.runs >= estimated_count(view) / most_stored_growth &&
         (is_tangled(ir::linearize(ir::compose(view.getMap(), element->at), source), scope) ||
          has_its_rows_merged(view, element)) &&
         !is_tangled(ir::linearize(element->at, ir::shape_of(view)), scope);
}

}  // namespace

bool wraps(ir::ReindexOp view) {
  bool found = false;
  for (const ir::IndexExpr& e : view.getMap()) {
    e.for_each_atom([&](const auto& atom) { found |= atom.kind() == ir::IndexExpr::Kind::mod; });
  }
  return found;
}

bool is_uneven(mlir::Operation* op) {
  if (auto concat = llvm::dyn_cast<ir::ConcatOp>(op))
    return ir::element_count(ir::shape_of(concat).drop_front(concat.getAxis() + 1)).is(1);
  if (auto gather = llvm::dyn_cast<ir::GatherOp>(op))
    return !gather.getSource().getDefiningOp()->hasAttr(innermost_attribute);
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  return view && estimated_count(view) > estimated_count(view.getSource()) && wraps(view);
}

bool permutes(mlir::Operation* op) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  if (view ? view.getMap().empty() : !llvm::isa<ir::InputOp>(op)) return false;
  const mlir::Value tensor = op->getResult(0);
  const ir::Sizes shape = ir::shape_of(tensor);
  if (const auto axis = op->getAttrOfType<mlir::IntegerAttr>(innermost_attribute))
    return axis.getInt() + 1 < std::ssize(shape);
  const ir::IndexExpr column =
      view ? column_of(view.getMap(), view.getSource())
           : ir::memory_offset(tensor, ir::identity_coordinates(shape.size()));
  // The short axes at the end make one run, which the next axis may simply continue.
  double run = 1;
  for (const unsigned axis : llvm::reverse(llvm::seq(shape.size()))) {
    const double stride = ir::finest_stride(column, axis);
    if (shape[axis].estimate() >= least_side)
      return stride == 0 || (stride >= least_side && stride != run);
    run *= shape[axis].estimate();
  }
  return false;
}

bool skips(mlir::Operation* op) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  if (!view) return false;
  const ir::IndexExpr column = column_of(view.getMap(), view.getSource());
  double finest = HUGE_VAL;
  for (const auto [axis, extent] : llvm::enumerate(ir::shape_of(view))) {
    const double stride = ir::finest_stride(column, axis);
    if (stride > 0 && extent.estimate() >= least_side) finest = std::min(finest, stride);
  }
  return finest > 1 && finest < least_side;
}

bool is_transposed(mlir::Operation* op, const Element* element) {
  const Scope& scope = *element->scope;
  if (!scope.innermost || scope.is_nested) return false;
  const auto length = [&](const ir::IndexExpr& e) {
    return scope.nest->domain.range(e).size().estimate();
  };
  const ir::IndexExpr column = column_of(element->at, op->getResult(0));
  // Short loops at the end share a vector with those around them.
  double across = 1;
  for (const unsigned variable : llvm::reverse(llvm::seq(*scope.innermost + 1))) {
    if (column.depends_on(variable) && ir::finest_stride(column, variable) < least_side) break;
    across *= length(ir::IndexExpr::variable(variable));
  }
  return element->depends_on(*scope.innermost) && length(column) >= least_side &&
         across >= least_side &&
         most_stored_growth * scope.runs >= estimated_count(op->getResult(0));
}

bool has_rows_chosen_by_data(mlir::Operation* op, const Element* element) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  const Scope& scope = *element->scope;
  if (!view || !scope.innermost || scope.is_nested || scope.nest->gathered.empty() ||
      estimated_count(view) < least_far_elements ||
      estimated_count(view) > estimated_count(view.getSource()) ||
      most_stored_growth * scope.runs < estimated_count(view))
    return false;
  const ir::IndexExpr lanes = ir::IndexExpr::variable(*scope.innermost);
  const ir::IndexExpr column = column_of(view.getMap(), view.getSource()).substitute(element->at);
  return scope.nest->domain.range(lanes).size().estimate() >= least_side &&
         column_of(element->at, view).depends_on(*scope.innermost) &&
         !column.depends_on(*scope.innermost) &&
         llvm::any_of(scope.nest->gathered, [&](const Nest::Gathered& index) {
           return !index.varies_in_lanes && column.depends_on(index.variable);
         });
}

bool is_transposed_in_a_part(mlir::Operation* op, const Element* element) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  const Scope& scope = *element->scope;
  if (!view || !scope.innermost || !scope.is_nested || scope.runs > scope.nest->positions ||
      estimated_count(view) < least_part_elements ||
      estimated_count(view) > estimated_count(view.getSource()) ||
      most_stored_growth * scope.runs < estimated_count(view))
    return false;
  const ir::IndexExpr column = column_of(view.getMap(), view.getSource()).substitute(element->at);
  // Any other source can have whichever layout suits its users.
  return permutes(op) && column.size() > 1 && !column.depends_on(*scope.innermost) &&
         origin_of(view, element->at, Past::arithmetic).tensor.getDefiningOp<ir::InputOp>();
}

bool is_reread_sparsely(mlir::Operation* op, const Element* element) {
  constexpr double least_readings = 4;
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  const Scope& scope = *element->scope;
  if (!view || !scope.innermost || estimated_count(view) < least_side * least_side ||
      estimated_count(view) > estimated_count(view.getSource()) ||
      scope.runs < least_readings * estimated_count(view) ||
      !view.getSource().getDefiningOp<ir::InputOp>())
    return false;
  return (permutes(op) || skips(op)) &&
         ir::finest_stride(column_of(element->at, view), *scope.innermost) == 1;
}

bool has_parts_in_lanes(mlir::Operation* op, const Element* element) {
  auto concat = llvm::dyn_cast<ir::ConcatOp>(op);
  const std::optional<unsigned> innermost = element->scope->innermost;
  return concat && innermost && element->at[concat.getAxis()].depends_on(*innermost);
}

bool is_reshaped_across(mlir::Operation* op, const Element* element) {
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  return (view && cuts_across_its_axes(view, element)) || cuts_across_its_parts(op, element) ||
         cuts_across_a_broadcast(op, element) || has_parts_placed_by_data(op, element);
}

bool is_read_in_short_runs(ir::ReduceOp op, const Element* element) {
  const Scope& scope = *element->scope;
  if (!scope.innermost || most_stored_growth * scope.runs < estimated_count(op->getResult(0)))
    return false;
  // The runs of a reduction down columns also end with each row of those.
  const ir::IndexExpr offset = ir::linearize(element->at, ir::shape_of(op->getResult(0)));
  const bool has_columns = !op.getAxes().empty() && !columns_of(op).is(1);
  bool restarts = false;
  const auto look_at = [&](const ir::IndexExpr& atom) {
    restarts |= atom.kind() == ir::IndexExpr::Kind::mod && atom.depends_on(*scope.innermost) &&
                atom.divisor().estimate() < long_period;
  };
  scope.nest->domain.simplify(offset).for_each_atom(look_at);
  if (has_columns) scope.nest->domain.simplify(column_of(element->at, op)).for_each_atom(look_at);
  return restarts;
}

bool has_transposed_terms(ir::ReduceOp op, const Element* element) {
  constexpr double least_results = 1024;
  const Scope& scope = *element->scope;
  if (!scope.innermost || scope.is_nested || op.getWays() > 1 ||
      scope.runs < std::max(estimated_count(op), least_results))
    return false;
  const ir::Coordinates first_term =
      source_position(op, element->at, ir::Coordinates(op.getAxes().size(), 0));
  const auto [tensor, at] = origin_of(op.getSource(), first_term, Past::arithmetic);
  if (!tensor.getDefiningOp<ir::InputOp>()) return false;
  const ir::IndexExpr offset = ir::memory_offset(tensor, at);
  // Short loops at the end share a vector with the one around them.
  double widest = 0;
  double lanes = 1;
  for (const unsigned variable : llvm::reverse(llvm::seq(*scope.innermost + 1))) {
    const double stride = ir::finest_stride(offset, variable);
    if (stride > 0 && stride < widest) return true;
    if (lanes < least_side) widest = std::max(widest, stride);
    lanes *= scope.nest->domain.range(ir::IndexExpr::variable(variable)).size().estimate();
  }
  return false;
}

bool needs_its_own_order(mlir::Operation* op, const Element* element) {
  return llvm::isa<ir::ReindexOp>(op) &&
         (is_reshaped_across(op, element) || has_rows_chosen_by_data(op, element) ||
          is_transposed_in_a_part(op, element) || is_reread_sparsely(op, element) ||
          (is_uneven(op) && is_transposed(op, element)));
}

}  // namespace braze::passes
