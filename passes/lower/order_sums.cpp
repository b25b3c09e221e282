// Fixes the order in which each sum or product of floats joins its terms. Every schedule keeps that
// order, so no later decision can change a bit of a result: not fusion, not tiles, and not which
// sizes are symbols.
//
//   braze.reduce sum %rows over [1]        =>   braze.reduce sum %rows over [1] ways 32
//   braze.reduce sum %columns over [0]     =>   braze.reduce sum %columns over [0] ways 1
//
// The terms go in turn to `ways` partial results. Many ways suit lanes that run along the terms,
// and one suits lanes that each have a result of their own. The pass chooses by how the terms lie
// in memory. It measures that by following a few positions back to the inputs, so the answer does
// not depend on how an index map happens to be written.

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallBitVector.h>

#include "ir/analysis/memory.h"
#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::Size;
using mlir::Value;
using Position = ir::Extents;
/// The origin of a reduction's source, and then one step from it along each axis.
using Probes = llvm::SmallVector<Position, 4>;

/// The search for a reduction's inputs ends after this many tensors.
constexpr std::size_t most_tensors_searched = 64;
/// A tensor this far from the last one with a layout gets one, which keeps searches short.
constexpr int longest_search = 16;
/// How far apart elements are taken to be, if data says where they are.
constexpr std::int64_t gathered_distance = 1024;
/// A reduction of up to this many terms takes them one by one.
constexpr std::int64_t longest_in_order = 8;

// Costs are in quarters of an instruction, for one vector.

/// Joining the lanes at the end of a reduction costs as much as this much more for one term.
constexpr std::int64_t joining_cost = 384;

/// Of a load whose lanes are `stride` apart, in a tensor whose neighbours are `finest` apart.
std::int64_t load_cost(const Size& stride, const Size& finest) {
  if (stride == 0) return 1;
  if (stride > 8 * finest) return 64;
  if (stride > 4 * finest) return 24;
  return stride > finest ? 12 : 4;
}

/// How many times the cost grows where an axis is too short to fill the lanes.
std::int64_t waste(const Size& extent) { return extent >= 8 ? 1 : extent >= 4 ? 2 : 4; }

enum class Source : std::uint8_t { nothing, weights, arguments };

/// What is known of the tensors so far, in the order of the graph.
struct Survey {
  struct Tensor {
    /// What it is read from. A constant vector is too small to matter.
    Source source = Source::nothing;
    /// The most operations between it and an input, or a tensor with a `layout`.
    int depth = 0;
    /// The offset of an element, if the tensor were stored. A search goes no further than this.
    std::optional<ir::IndexExpr> layout;
  };

  Tensor& add(mlir::Operation& op) {
    Tensor tensor{.source = llvm::isa<ir::InputOp>(op) ? Source::arguments : Source::nothing};
    if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op);
        constant && !llvm::isa<mlir::SplatElementsAttr>(constant.getValue()) &&
        llvm::count_if(ir::shape_of(constant), [](const Size& extent) { return extent != 1; }) >
            1) {
      tensor.source = Source::weights;
    }
    for (const Value operand : op.getOperands()) {
      const Tensor& from = tensors[operand];
      if (from.source == Source::nothing) continue;
      tensor.source = std::max(tensor.source, from.source);
      tensor.depth = std::max(tensor.depth, from.layout ? 1 : from.depth + 1);
    }
    return tensors[op.getResult(0)] = tensor;
  }

  llvm::DenseMap<Value, Tensor> tensors;
};

/// What it costs to load a vector of a tensor's elements, along each of its axes.
class LoadCosts {
 public:
  LoadCosts(Value tensor, const Survey& survey)
      : survey_(survey), costs_(ir::shape_of(tensor).size()), is_loaded_(costs_.size()) {
    const auto shape = ir::shape_of(tensor);
    Probes probes(shape.size() + 1, Position(shape.size()));
    for (const auto [axis, extent] : llvm::enumerate(shape))
      probes[axis + 1][axis] = extent > 1 ? 1 : 0;
    visit(tensor, probes);
    if (is_loaded_.none()) add_dense_load(tensor, probes);
  }

  std::int64_t along(std::int64_t axis) const { return costs_[axis]; }

  /// `axes` of a tensor of `shape`, with the cheapest of those that memory moves along last.
  llvm::SmallVector<std::int64_t> sorted(llvm::SmallVector<std::int64_t> axes,
                                         ir::Sizes shape) const {
    std::ranges::sort(axes, {}, [&](std::int64_t axis) {
      return std::tuple(shape[axis] != 1, is_loaded_[axis], -along(axis), axis);
    });
    return axes;
  }

 private:
  static Probes through(llvm::ArrayRef<ir::IndexExpr> map, const Probes& probes) {
    return llvm::map_to_vector<4>(probes, [&](const Position& at) {
      return llvm::map_to_vector<6>(map, [&](const ir::IndexExpr& e) { return e.evaluate(at); });
    });
  }

  static Probes broadcast_to(Value operand, const Probes& probes) {
    const ir::Sizes shape = ir::shape_of(operand);
    return llvm::map_to_vector<4>(probes, [&](ir::Sizes at) {
      Position place(at.take_back(shape.size()));
      for (auto [coordinate, extent] : llvm::zip_equal(place, shape)) {
        if (extent == 1) coordinate = 0;
      }
      return place;
    });
  }

  /// Appends a coordinate that jumps wherever `data` may change.
  static Probes with_data(Value data, Probes probes) {
    const Probes places = broadcast_to(data, probes);
    for (auto [at, place] : llvm::zip_equal(probes, places)) {
      at.emplace_back();
      for (const auto& coordinate : place) at.back() += coordinate * gathered_distance;
    }
    return probes;
  }

  void visit(Value tensor, Probes probes) {
    const auto [source, depth, layout] = survey_.tensors.lookup(tensor);
    if (source == Source::nothing || seen_.size() == most_tensors_searched ||
        !seen_.insert(tensor).second) {
      return;
    }
    mlir::Operation* op = tensor.getDefiningOp();
    if (layout) {
      add_load(*layout, probes);
    } else if (op->hasTrait<ir::Given>()) {
      add_load(ir::memory_offset(tensor, ir::identity_coordinates(probes.front().size())), probes);
    } else if (llvm::isa<ir::ContractOp>(op) || op->hasTrait<ir::InOrder>()) {
      add_dense_load(tensor, probes);
    } else if (auto fetch = llvm::dyn_cast<ir::FetchOp>(op)) {
      const auto data = ir::IndexExpr::variable(probes.front().size());
      add_load(fetch.getOffset().front() + data, with_data(fetch.getAddress(), probes));
    } else if (auto view = llvm::dyn_cast<ir::ReindexOp>(op)) {
      // A weight is stored again in the order that it is read in.
      if (source == Source::weights && ir::element_count(ir::shape_of(view)) ==
                                           ir::element_count(ir::shape_of(view.getSource()))) {
        return add_dense_load(tensor, probes);
      }
      visit(view.getSource(), through(view.getMap(), probes));
    } else if (auto gather = llvm::dyn_cast<ir::GatherOp>(op)) {
      visit(gather.getSource(), through(gather.getMap(), with_data(gather.getIndices(), probes)));
    } else if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
      for (Position& at : probes) {
        for (const std::int64_t axis : reduce.getAxes()) at.insert(at.begin() + axis, 0);
      }
      visit(reduce.getSource(), probes);
    } else {
      for (const Value operand : op->getOperands()) visit(operand, broadcast_to(operand, probes));
    }
  }

  void add_dense_load(Value tensor, const Probes& probes) {
    const auto shape = ir::shape_of(tensor);
    add_load(ir::linearize(ir::identity_coordinates(shape.size()), shape), probes);
  }

  /// The finest stride counts as dense, since a stage on the way would close its gaps.
  void add_load(const ir::IndexExpr& offset, const Probes& probes) {
    ir::Extents strides;
    std::optional<Size> finest;
    for (const Position& at : llvm::drop_begin(probes)) {
      const Size& stride =
          strides.emplace_back(abs(offset.evaluate(at) - offset.evaluate(probes.front())));
      if (stride != 0 && (!finest || stride < *finest)) finest = stride;
    }
    if (!finest) return;
    for (const auto [axis, stride] : llvm::enumerate(strides)) {
      costs_[axis] += load_cost(stride, *finest);
      if (stride != 0) is_loaded_.set(axis);
    }
  }

  const Survey& survey_;
  llvm::SmallVector<std::int64_t> costs_;
  llvm::SmallBitVector is_loaded_;
  llvm::DenseSet<Value> seen_;
};

/// Permutes the reduced axes among themselves, so that terms come in the order of `sorted`.
void reorder_terms(ir::ReduceOp op, llvm::ArrayRef<std::int64_t> sorted) {
  const auto shape = ir::shape_of(op.getSource());
  ir::Extents permuted(shape);
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  for (const auto [place, axis] : llvm::zip_equal(op.getAxes(), sorted)) {
    permuted[place] = shape[axis];
    map[axis] = ir::IndexExpr::variable(place);
  }
  op.getSourceMutable().assign(
      ir::TensorBuilder(op.getLoc(), op).reindex(op.getSource(), permuted, map));
}

/// Whether `op` is cheapest with lanes along `sorted`, its reduced axes, and not along a kept one.
bool is_along_terms(ir::ReduceOp op, const LoadCosts& costs, llvm::ArrayRef<std::int64_t> sorted) {
  const auto shape = ir::shape_of(op.getSource());
  const auto terms = ir::element_count(reduced_extents(op));
  std::int64_t along_terms = costs.along(sorted.back());
  // Short runs of terms that are far from each other fill few lanes.
  if (sorted.size() > 1 && costs.along(sorted.end()[-2]) >= 8 * along_terms)
    along_terms *= waste(shape[sorted.back()]) * waste(shape[sorted.back()]);
  return llvm::all_of(llvm::seq(std::ssize(shape)), [&](std::int64_t axis) {
    if (llvm::is_contained(sorted, axis) || shape[axis] == 1) return true;
    const auto loses_with = [&](std::int64_t waste) {
      return terms * ((costs.along(axis) * waste) - along_terms) > joining_cost;
    };
    return loses_with(1) || loses_with(waste(shape[axis]));
  });
}

void order(ir::ReduceOp op, const Survey& survey, const ChooseWays& choose) {
  Sum sum{.terms = ir::element_count(reduced_extents(op)),
          .results = ir::element_count(ir::shape_of(op)),
          .element_bytes = ir::element_bytes(op.getType())};
  op.setWays(1);
  if (is_unrolled(op) || sum.terms <= longest_in_order) return;

  const LoadCosts costs(op.getSource(), survey);
  const auto sorted = costs.sorted(llvm::to_vector(op.getAxes()), ir::shape_of(op.getSource()));
  sum.is_along_terms = is_along_terms(op, costs, sorted);
  auto view = op.getSource().getDefiningOp<ir::ReindexOp>();
  sum.is_padded =
      view && view.getFill() &&
      ir::element_count(ir::shape_of(view)) != ir::element_count(ir::shape_of(view.getSource()));
  op.setWays(choose(sum));
  if (sum.is_along_terms && sorted.back() != op.getAxes().back()) reorder_terms(op, sorted);
}

bool depends_on_order(ir::ReduceOp op) {
  return ir::depends_on_order(op.getCombiner(), ir::element_of(op));
}

void order_sums(ir::GraphOp graph, const ChooseWays& choose) {
  for (auto op : graph.getOps<ir::ReduceOp>()) op.removeWaysAttr();
  if (llvm::none_of(graph.getOps<ir::ReduceOp>(), depends_on_order)) return;
  Survey survey;
  for (mlir::Operation& op : *graph.getBody()) {
    if (op.getNumResults() != 1) continue;
    if (Survey::Tensor& tensor = survey.add(op); tensor.depth >= longest_search) {
      const auto shape = ir::shape_of(op.getResult(0));
      const auto axes = llvm::to_vector(llvm::seq(std::ssize(shape)));
      tensor.layout = ir::dense_offset(ir::identity_coordinates(shape.size()), shape,
                                       LoadCosts(op.getResult(0), survey).sorted(axes, shape));
    }
    if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op); reduce && depends_on_order(reduce))
      order(reduce, survey, choose);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_order_sums(const ChooseWays& choose) {
  return make_graph_pass("braze-order-sums", "Fix the order of each sum of floats",
                         [=](ir::GraphOp graph) { order_sums(graph, choose); });
}

}  // namespace braze::passes
