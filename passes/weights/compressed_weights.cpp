#include "passes/weights/compressed_weights.h"

#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"
#include "passes/maps.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using ir::Size;
using mlir::Value;

/// Weights stay compressed if they would grow this many times, to more than this many elements.
constexpr std::int64_t least_growth = 8;
constexpr std::int64_t most_expanded_elements = 1 << 16;
/// A part with this many times fewer elements, as scales have, is computed in advance.
constexpr std::int64_t least_sharing = 8;
constexpr int most_operations = 48;

std::int64_t count(Value tensor) { return ir::element_count(tensor).example(); }

class Expansion {
 public:
  Expansion(ir::TensorBuilder& builder, ir::ReindexOp panels)
      : builder_(builder),
        shape_(ir::shape_of(panels)),
        domain_(shape_),
        elements_(count(panels.getSource())),
        bytes_(elements_ * ir::element_bytes(panels.getType())) {}

  /// Whether `tensor` is a short formula of small parts and of compressed weights.
  bool can_move(Value tensor) {
    mlir::Operation* op = tensor.getDefiningOp();
    if (++operations_ > most_operations) return false;
    if (is_small(tensor)) return true;
    if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) {
      has_weights_ |= ir::weight_name(constant).has_value();
      return least_growth * count(tensor) * ir::element_bytes(tensor.getType()) <= bytes_;
    }
    auto view = llvm::dyn_cast<ir::ReindexOp>(op);
    const bool is_view =
        view && !view.getFill() &&
        inside(view.getMap(), ir::shape_of(view.getSource()), ir::Domain(ir::shape_of(view)))
            .empty();
    return (is_view || llvm::isa<ir::Elementwise>(op)) &&
           llvm::all_of(op->getOperands(), [&](Value x) { return can_move(x); });
  }
  bool has_weights() const { return has_weights_; }

  /// The elements of `tensor` that the positions of the panels read `at`.
  Value move(Value tensor, llvm::ArrayRef<IndexExpr> at) {
    mlir::Operation* op = tensor.getDefiningOp();
    if (is_small(tensor) || llvm::isa<ir::ConstantOp>(op)) return read(tensor, at);
    if (auto view = llvm::dyn_cast<ir::ReindexOp>(op))
      return move(view.getSource(), domain_.simplify(ir::compose(view.getMap(), at)));
    const auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) {
      return move(x, ir::compose(ir::broadcast_map(ir::shape_of(x), ir::shape_of(tensor)), at));
    });
    mlir::OperationState state(op->getLoc(), op->getName(), operands,
                               ir::tensor_type(shape_, ir::element_of(tensor)));
    return builder_.insert(mlir::Operation::create(state))->getResult(0);
  }

 private:
  bool is_small(Value tensor) const { return count(tensor) * least_sharing <= elements_; }

  /// Where each column has a run of `source` to itself, the runs of a panel are interleaved.
  Value read(Value source, llvm::ArrayRef<IndexExpr> given) {
    ir::Coordinates at(given);
    const IndexExpr panel = IndexExpr::variable(0);
    const IndexExpr lane = IndexExpr::variable(shape_.size() - 1);
    const IndexExpr offset = domain_.simplify(ir::linearize(at, ir::shape_of(source)));
    const Size run = offset.coefficient(lane);
    const IndexExpr within = offset - (((panel * shape_.back()) + lane) * run);
    if (run > 1 && always_divides(run, count(source)) && !within.depends_on(panel.id()) &&
        !within.depends_on(lane.id()) && domain_.range(within).within({0, run - 1})) {
      const Value runs = builder_.reshape(source, {floor_div(Size(count(source)), run), run});
      source = builder_.reindex(
          runs, {shape_.front(), run, shape_.back()},
          {(panel * shape_.back()) + IndexExpr::variable(2), IndexExpr::variable(1)});
      at = {panel, within, lane};
    }
    auto view =
        ir::ReindexOp::create(builder_, ir::tensor_type(shape_, ir::element_of(source)), source, at,
                              /*fill=*/nullptr);
    view->setAttr(unpacks_attribute, builder_.getUnitAttr());
    return view;
  }

  ir::TensorBuilder& builder_;
  ir::Sizes shape_;
  ir::Domain domain_;
  std::int64_t elements_;
  std::int64_t bytes_;
  int operations_ = 0;
  bool has_weights_ = false;
};

}  // namespace

Value expand_in_each_call(ir::TensorBuilder& builder, ir::ReindexOp panels) {
  Expansion expansion(builder, panels);
  const bool is_worth_it = ir::are_constant(ir::shape_of(panels)) &&
                           count(panels.getSource()) > most_expanded_elements &&
                           expansion.can_move(panels.getSource()) && expansion.has_weights();
  return is_worth_it ? expansion.move(panels.getSource(), panels.getMap()) : nullptr;
}

}  // namespace braze::passes
