#include "passes/lower/load_costs.h"

#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/memory.h"
#include "ir/dialect/tensors.h"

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

/// Of a load whose lanes are `stride` apart, in a tensor whose neighbours are `finest` apart.
std::int64_t load_cost(const Size& stride, const Size& finest) {
  if (stride == 0) return 1;
  if (stride > 8 * finest) return 64;
  if (stride > 4 * finest) return 24;
  return stride > finest ? 12 : 4;
}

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

class Search {
 public:
  Search(Value tensor, const Survey& survey) : survey_(survey) {
    const auto shape = ir::shape_of(tensor);
    costs_.along.resize(shape.size());
    costs_.is_loaded.resize(shape.size());
    Probes probes(shape.size() + 1, Position(shape.size()));
    for (const auto [axis, extent] : llvm::enumerate(shape))
      probes[axis + 1][axis] = extent > 1 ? 1 : 0;
    visit(tensor, probes);
    if (costs_.is_loaded.none()) add_dense_load(tensor, probes);
  }

  const LoadCosts& costs() const { return costs_; }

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
    } else if (auto scan = llvm::dyn_cast<ir::ScanOp>(op)) {
      // A scan is laid out as its terms are.
      visit(scan.getSource(), probes);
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
      if (cuts_across_its_source(view, probes)) return add_dense_load(tensor, probes);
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

  /// Whether `view` flattens axes that lie the other way round in memory, and the probes cut the
  /// result into rows of their own. Fusion then stores the source in the order of its axes.
  bool cuts_across_its_source(ir::ReindexOp view, const Probes& probes) const {
    const ir::Sizes source = ir::shape_of(view.getSource());
    if (source.empty() || view.getMap().back().kind() != ir::IndexExpr::Kind::mod) return false;
    const ir::IndexExpr flat = view.getMap().back().lhs();
    const auto moves = [&](const Position& at) {
      return flat.evaluate(at) != flat.evaluate(probes[0]);
    };
    if (llvm::count_if(llvm::drop_begin(probes), moves) < 2) return false;
    const auto axes = llvm::to_vector(llvm::seq(std::ssize(source)));
    return Search(view.getSource(), survey_).costs().sorted(axes, source).back() != axes.back();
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
      costs_.along[axis] += load_cost(stride, *finest);
      if (stride != 0) costs_.is_loaded.set(axis);
    }
  }

  const Survey& survey_;
  LoadCosts costs_;
  llvm::DenseSet<Value> seen_;
};

}  // namespace

llvm::SmallVector<std::int64_t> LoadCosts::sorted(llvm::SmallVector<std::int64_t> axes,
                                                  ir::Sizes shape) const {
  std::ranges::sort(axes, {}, [&](std::int64_t axis) {
    return std::tuple(shape[axis] != 1, is_loaded[axis], -along[axis], axis);
  });
  return axes;
}

void survey_reductions(ir::GraphOp graph, llvm::function_ref<bool(ir::ReduceOp)> is_wanted,
                       llvm::function_ref<void(ir::ReduceOp, const LoadCosts&)> visit) {
  if (llvm::none_of(graph.getOps<ir::ReduceOp>(), is_wanted)) return;
  Survey survey;
  for (mlir::Operation& op : *graph.getBody()) {
    if (op.getNumResults() != 1) continue;
    auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
    if (Survey::Tensor& tensor = survey.add(op); tensor.depth >= longest_search) {
      const auto shape = ir::shape_of(op.getResult(0));
      const auto axes = llvm::to_vector(llvm::seq(std::ssize(shape)));
      tensor.layout = ir::dense_offset(ir::identity_coordinates(shape.size()), shape,
                                       Search(op.getResult(0), survey).costs().sorted(axes, shape));
    }
    if (reduce && is_wanted(reduce)) visit(reduce, Search(reduce.getSource(), survey).costs());
  }
}

}  // namespace braze::passes
