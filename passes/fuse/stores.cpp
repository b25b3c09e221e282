#include "passes/fuse/stores.h"

#include "ir/analysis/memory.h"
#include "ir/analysis/stages.h"
#include "passes/fuse/crossings.h"
#include "passes/graph_pass.h"
#include "passes/maps.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// Each store is a stream through memory, and needs a register for its address.
constexpr std::size_t max_stores_in_a_sink = 64;
constexpr std::size_t max_parts_in_one_loop = 16;
/// A part of a concatenation is stored by itself only in runs of at least this many elements, which
/// fill a cache line.
constexpr std::int64_t shortest_stored_run = 16;
/// Outputs that are further apart than this many reductions get sinks of their own, so that the
/// earlier one does not keep its operands alive. A softmax or a norm takes two, and a layer more.
constexpr int max_depth_gap = 3;
/// How many reshapes in a row a piece looks through for a tensor that is used again.
constexpr int max_reshapes = 4;
/// How many operations a sink looks through for a view whose shape it should take.
constexpr int max_steps_to_a_view = 16;

/// The operation that gives `tensor`, if it keeps every element in row-major order. Otherwise null.
ir::ReindexOp as_reshape(Value tensor) {
  auto view = tensor.getDefiningOp<ir::ReindexOp>();
  if (!view || is_marked(view)) return nullptr;
  const auto shape = ir::shape_of(view);
  const auto source = ir::shape_of(view.getSource());
  const ir::Domain domain(shape);
  const bool keeps_order =
      same(ir::element_count(shape), ir::element_count(source)) &&
      inside(view.getMap(), source, domain).empty() &&
      domain.simplify(ir::linearize(view.getMap(), source)) ==
          domain.simplify(ir::linearize(ir::identity_coordinates(shape.size()), shape));
  return keeps_order ? view : nullptr;
}

/// The position in `view` of each element of its source, if all that it does is to reorder axes.
std::optional<ir::Coordinates> inverse_permutation(ir::ReindexOp view) {
  const auto shape = ir::shape_of(view);
  const auto source = ir::shape_of(view.getSource());
  if (shape.size() != source.size() || is_marked(view)) return std::nullopt;
  ir::Coordinates back;
  for (const auto [axis, extent] : llvm::enumerate(shape)) {
    const std::size_t from =
        llvm::find(view.getMap(), ir::IndexExpr::variable(axis)) - view.getMap().begin();
    if (from == source.size() || !same(extent, source[from])) return std::nullopt;
    back.push_back(ir::IndexExpr::variable(from));
  }
  return back;
}

/// The first operand of `op` that has as many elements as its result, if the others have as many or
/// only one. Otherwise null.
Value leading_operand(mlir::Operation* op) {
  Value leader;
  for (const Value operand : op->getOperands()) {
    if (ir::element_count(operand).is(1)) continue;
    if (!same(ir::element_count(operand), ir::element_count(op->getResult(0)))) return {};
    if (!leader) leader = operand;
  }
  return leader;
}

/// The shape to loop over for `tensor`. If that is a reshape of a view which moves elements, as a
/// transpose does, it is the view's: its axes each have one stride, and merged ones would not. The
/// same goes for the view that joins the panels of a contraction.
ir::Sizes shape_to_loop_over(Value tensor) {
  Value source = tensor;
  Value last = tensor;
  for (int step = 0; source && step < max_steps_to_a_view && source.hasOneUse(); ++step) {
    mlir::Operation* op = source.getDefiningOp();
    if (auto reshape = as_reshape(source)) {
      last = std::exchange(source, reshape.getSource());
    } else if (llvm::isa<ir::Elementwise>(op)) {
      source = leading_operand(op);
    } else if (llvm::isa<ir::ContractOp>(op)) {
      return ir::shape_of(last);
    } else {
      return ir::shape_of(llvm::isa<ir::ReindexOp>(op) ? source : tensor);
    }
  }
  return ir::shape_of(tensor);
}

/// Whether `piece` puts the elements of a tensor of `shape` one after another.
bool is_one_run(const Piece& piece, ir::Sizes shape) {
  const ir::IndexExpr shift = ir::memory_offset(piece.destination, piece.map) -
                              ir::linearize(ir::identity_coordinates(shape.size()), shape);
  return !piece.may_drop && !ir::Domain(shape).simplify(shift).has_variables();
}

ir::Coordinates own_position(ir::Sizes shape) {
  return ir::Domain(shape).simplify(ir::identity_coordinates(shape.size()));
}

}  // namespace

Stores::Stores(ir::GraphOp graph, Elements& elements, const RecomputationModel& model)
    : builder_(mlir::OpBuilder::atBlockEnd(graph.getBody())), elements_(elements), model_(model) {
  for (auto [position, output] : llvm::enumerate(llvm::to_vector(graph.getOps<ir::OutputOp>()))) {
    const Value tensor = output.getValue();
    const Value destination =
        ir::DestinationOp::create(builder_, output.getLoc(), tensor.getType(), output.getNameAttr(),
                                  output.getLayoutAttr(), /*overwrites=*/nullptr);
    if (ir::is_empty(tensor)) continue;
    pieces_[tensor].push_back({.destination = destination,
                               .map = ir::identity_coordinates(ir::shape_of(tensor).size()),
                               .output = static_cast<int>(position),
                               .is_apart = output->hasAttr(barrier_attribute)});
  }
}

bool Stores::would_save_a_copy(Value tensor) {
  const auto found = pieces_.find(tensor);
  if (found == pieces_.end() || !model_.computes(tensor)) return false;
  return llvm::any_of(found->second, [&](const Piece& piece) {
    return !piece.may_drop && sink_that_computes(tensor, piece) == nullptr;
  });
}

Value Stores::take_memory_for(Value tensor) {
  const auto found = pieces_.find(tensor);
  if (found == pieces_.end()) return {};
  auto* const place = llvm::find_if(found->second, [](const Piece& p) { return !p.may_drop; });
  if (place == found->second.end()) return {};
  const Piece piece = *place;
  found->second.erase(place);
  const auto shape = ir::shape_of(tensor);
  if (same(shape, ir::shape_of(piece.destination)) &&
      ir::Domain(shape).simplify(piece.map) == own_position(shape)) {
    return piece.destination;
  }
  return ir::SubviewOp::create(builder_, tensor.getLoc(), tensor.getType(), piece.destination,
                               piece.map);
}

void Stores::pass_on(Value tensor) {
  if (!has_pieces(tensor)) return;
  auto pieces = std::move(pieces_[tensor]);
  llvm::erase_if(pieces, [&](const Piece& piece) { return pass_on(tensor, piece); });
  pieces_[tensor] = std::move(pieces);
}

void Stores::store_in_sinks(Value tensor) {
  if (!has_pieces(tensor)) return;
  const ir::Sizes own = ir::shape_of(tensor);
  for (Piece& piece : std::exchange(pieces_[tensor], {})) {
    const ir::Sizes shape = is_one_run(piece, own) ? shape_to_loop_over(tensor) : own;
    ir::Coordinates at = own_position(shape);
    if (!same(shape, own)) {
      at = ir::delinearize(ir::linearize(at, shape), own);
      piece.map = ir::compose(piece.map, at);
    }
    Sink& sink = sink_for(tensor, shape, piece);
    if (sink.depth == 0) sink.depth = model_.depth(tensor);
    sink.stores.emplace_back(piece, elements_.demand(tensor, sink.scope, at));
  }
}

bool Stores::pass_on(Value tensor, const Piece& piece) {
  const auto pass = [&](Value operand, llvm::ArrayRef<ir::IndexExpr> at) -> Piece& {
    Piece& passed = pieces_[operand].emplace_back(piece);
    passed.map = ir::Domain(ir::shape_of(operand)).simplify(ir::compose(piece.map, at));
    return passed;
  };
  const auto shape = ir::shape_of(tensor);
  if (auto scatter = tensor.getDefiningOp<ir::ScatterOp>()) {
    if (!ir::is_empty(scatter.getSource()))
      pass(scatter.getSource(), scatter.getMap()).may_drop = true;
    return true;
  }
  if (piece.may_drop) return false;
  if (auto concat = tensor.getDefiningOp<ir::ConcatOp>(); concat && should_store_parts(concat)) {
    ir::Coordinates at = ir::identity_coordinates(shape.size());
    for (const Value part : concat.getParts()) {
      pass(part, at);
      at[concat.getAxis()] = at[concat.getAxis()] + ir::shape_of(part)[concat.getAxis()];
    }
    return true;
  }
  // A scan gets a stage in any case, which can have the layout of the output.
  if (auto view = tensor.getDefiningOp<ir::ReindexOp>();
      view && view.getSource().getDefiningOp<ir::ScanOp>()) {
    if (const auto back = inverse_permutation(view)) {
      pass(view.getSource(), *back);
      return true;
    }
  }
  auto reshape = as_reshape(tensor);
  if (!reshape || !is_used_again(reshape.getSource())) return false;
  const auto source = ir::shape_of(reshape.getSource());
  pass(reshape.getSource(),
       ir::delinearize(ir::linearize(ir::identity_coordinates(source.size()), source), shape));
  return true;
}

/// A few equal parts share one loop, and whatever work they have in common. A part that gets a
/// stage anyway, as a transposed one does, can be computed where it belongs.
bool Stores::should_store_parts(ir::ConcatOp concat) const {
  const auto parts = concat.getParts();
  const auto is_barrier = [](Value part) {
    return part.getDefiningOp()->hasAttr(barrier_attribute);
  };
  if (llvm::all_of(parts, is_barrier)) return true;

  const auto has_long_runs = [&](Value part) {
    return ir::element_count(ir::shape_of(part).drop_front(concat.getAxis())).example() >=
           shortest_stored_run;
  };
  const auto is_computed = [](Value part) { return part.getDefiningOp()->getNumOperands() > 0; };
  const bool share_a_loop = llvm::all_equal(parts.getTypes()) &&
                            parts.size() <= max_parts_in_one_loop &&
                            llvm::any_of(parts, is_computed);
  return llvm::all_of(parts, has_long_runs) &&
         (share_a_loop || llvm::any_of(parts, [&](Value part) {
            return is_used_again(part) || permutes(part.getDefiningOp());
          }));
}

/// Whether `tensor`, or one that it is a reshape of, is computed and has several users.
bool Stores::is_used_again(Value tensor) const {
  for (int step = 0; step < max_reshapes && tensor.hasOneUse(); ++step) {
    auto reshape = as_reshape(tensor);
    if (!reshape) break;
    tensor = reshape.getSource();
  }
  return !tensor.hasOneUse() && model_.computes(tensor);
}

bool Stores::Sink::has_room_for(const Piece& piece) const {
  return stores.size() < max_stores_in_a_sink && scope->nest->size <= max_stage_size &&
         (!piece.is_apart || piece.output == stores.front().first.output);
}

llvm::SmallVector<Stores::Sink*>& Stores::sinks_over(ir::Sizes shape) {
  return sinks_by_shape_[ir::SizesAttr::get(builder_.getContext(), shape)];
}

/// A sink that needs each element of `tensor` anyway, at its own position.
Stores::Sink* Stores::sink_that_computes(Value tensor, const Piece& piece) {
  const auto shape = ir::shape_of(tensor);
  for (const Element* element : elements_.demands_of(tensor)) {
    for (Sink* sink : sinks_over(shape)) {
      if (sink->scope == element->scope && element->at == own_position(shape) &&
          sink->has_room_for(piece)) {
        return sink;
      }
    }
  }
  return nullptr;
}

Stores::Sink& Stores::sink_for(Value tensor, ir::Sizes shape, const Piece& piece) {
  if (Sink* sink = sink_that_computes(tensor, piece); sink && same(sink->shape, shape))
    return *sink;
  const int depth = model_.depth(tensor);
  auto& alike = sinks_over(shape);
  for (Sink* sink : llvm::reverse(alike)) {
    const bool is_near = depth == 0 || sink->depth == 0 ||
                         std::abs(depth - sink->depth) <= max_depth_gap ||
                         piece.output == sink->stores.front().first.output;
    if (is_near && sink->has_room_for(piece)) return *sink;
  }
  return *alike.emplace_back(
      &sinks_.emplace_back(Sink{elements_.open_stage(shape), tensor.getLoc(), shape}));
}

llvm::SmallVector<ir::StageOp> Stores::build_sinks() {
  const auto place_of = [](const std::pair<Piece, Element*>& store) {
    const Piece& piece = store.first;
    return std::pair(piece.output, llvm::map_to_vector(piece.map, [](const ir::IndexExpr& at) {
                       return at.constant_term().example();
                     }));
  };
  for (Sink& sink : sinks_) std::ranges::sort(sink.stores, std::less(), place_of);
  auto sinks = llvm::to_vector(llvm::make_pointer_range(sinks_));
  std::ranges::sort(sinks, std::less(),
                    [&](const Sink* sink) { return place_of(sink->stores.front()); });
  return llvm::map_to_vector(sinks, [&](Sink* sink) { return build(*sink); });
}

ir::StageOp Stores::build(Sink& sink) {
  // Every load precedes every store, so an output may be the very memory of an input.
  for (const auto& [piece, element] : sink.stores) Elements::build(element, builder_.getContext());
  auto body = mlir::OpBuilder(builder_.getContext());
  body.setInsertionPointToEnd(sink.scope->block.get());
  const ir::Domain& domain = sink.scope->nest->domain;
  for (const auto& [piece, element] : sink.stores) {
    const ir::Coordinates at = domain.simplify(piece.map);
    const ir::Coordinates condition =
        piece.may_drop ? inside(at, ir::shape_of(piece.destination), domain) : ir::Coordinates();
    ir::StoreOp::create(body, piece.destination.getLoc(), *element->scalar, piece.destination, at,
                        condition);
  }
  ir::YieldOp::create(body, sink.location, mlir::ValueRange());
  auto stage = ir::StageOp::create(builder_, sink.location, /*result=*/nullptr, sink.shape,
                                   /*reason=*/nullptr);
  stage.getRegion().push_back(sink.scope->block.release());
  return stage;
}

}  // namespace braze::passes
