#include "ir/analysis/stages.h"

#include "ir/analysis/memory.h"
#include "ir/dialect/combiners.h"
#include "ir/index/domain.h"

namespace braze::ir {
namespace {

/// The share of the positions that take `arm`. Unless an axis of the stage selects, it is a guess.
double share_of(SwitchOp choice, std::size_t arm) {
  const Sizes starts = choice.getStarts();
  for (const auto [axis, extent] : llvm::enumerate(choice->getParentOfType<StageOp>().getShape())) {
    if (choice.getSelector().front() != IndexExpr::variable(axis)) continue;
    const Size& end = arm + 1 < starts.size() ? starts[arm + 1] : extent;
    return std::clamp((end.estimate() - starts[arm].estimate()) / extent.estimate(), 0.0, 1.0);
  }
  return 1 / static_cast<double>(starts.size());
}

}  // namespace

Domain domain_of(StageOp stage) {
  Domain domain(stage.getShape());
  stage.walk([&](mlir::Operation* op) {
    if (auto bind = llvm::dyn_cast<BindOp>(op)) {
      domain.set_range(bind.getVariable(), {0, bind.getExtent() - 1});
    } else if (auto fold = llvm::dyn_cast<FoldOp>(op)) {
      for (const auto [axis, extent] : llvm::enumerate(fold.getShape())) {
        domain.set_range(fold.getFirst() + axis, {0, extent - 1});
      }
    }
  });
  return domain;
}

double runs_per_position(mlir::Operation* op) {
  double runs = 1;
  for (; !llvm::isa<StageOp>(op->getParentOp()); op = op->getParentOp()) {
    auto fold = llvm::dyn_cast<FoldOp>(op->getParentOp());
    runs *= fold ? element_count(fold.getShape()).estimate()
                 : share_of(llvm::cast<SwitchOp>(op->getParentOp()),
                            op->getParentRegion()->getRegionNumber());
  }
  return runs;
}

double instruction_count(mlir::Operation* op) {
  auto costly = llvm::dyn_cast<Costly>(op);
  return costly ? costly.cost() : 0;
}

std::optional<Contraction> Contraction::of(StageOp stage) {
  auto fold = llvm::dyn_cast<FoldOp>(stage.getBody()->front());
  if (!fold || !fold.getContracts()) return std::nullopt;
  mlir::Operation* product = fold.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (!llvm::isa<MulOp, DotPairsOp, DotQuadsOp, DotSignedQuadsOp>(product)) return std::nullopt;
  const auto load_of = [](mlir::Value x) {
    auto widening = x.getDefiningOp<CastOp>();
    return (widening ? widening.getX() : x).getDefiningOp<LoadOp>();
  };
  const LoadOp a = load_of(product->getOperand(0));
  const LoadOp b = load_of(product->getOperand(1));
  if (!a || !b) return std::nullopt;
  if (llvm::isa<MulOp>(product)) return Contraction{fold, a, b};
  return Contraction{fold, a, b, llvm::isa<DotPairsOp>(product) ? 2 : 4,
                     llvm::isa<DotSignedQuadsOp>(product)};
}

std::optional<Padding> Padding::of(mlir::Value scalar) {
  auto where = scalar.getDefiningOp<WhereOp>();
  if (!where) return std::nullopt;
  auto holds = where.getCondition().getDefiningOp<HoldsOp>();
  auto fill = where.getB().getDefiningOp<ConstantOp>();
  if (!holds || !fill) return std::nullopt;
  return Padding{holds.getCondition(), fill.getValue()};
}

PutOp put_of(StageOp stage) {
  return llvm::dyn_cast_if_present<PutOp>(stage.getBody()->back().getPrevNode());
}

llvm::SmallVector<std::int64_t, 2> whole_axes(StageOp stage) {
  const std::int64_t last = std::ssize(stage.getShape()) - 1;
  if (PutOp put = put_of(stage); put && !put.getFollows())
    return llvm::to_vector<2>(put.getOrdered());
  if (stage.getSorts()) return {last - 1, last};
  if (stage.getScans() || Contraction::of(stage)) return {last};
  return {};
}

std::optional<unsigned> run_axis(StageOp stage) {
  PutOp put = put_of(stage);
  return put && put.getFollows() ? std::optional<unsigned>(put.getOrdered().front()) : std::nullopt;
}

bool Contraction::is_row(unsigned axis) {
  return llvm::none_of(b.getAt(), [&](const IndexExpr& e) { return e.depends_on(axis); });
}

bool Contraction::a_has_lanes() const {
  const unsigned lane = fold->getParentOfType<StageOp>().getShape().size() - 1;
  return llvm::any_of(LoadOp(a).getAt(), [&](const IndexExpr& e) { return e.depends_on(lane); });
}

bool feeds(StageOp producer, StageOp user) {
  return llvm::any_of(producer->getUsers(), [&](auto* op) { return user->isAncestor(op); });
}

bool is_transposing_copy(StageOp stage) {
  auto load = llvm::dyn_cast<LoadOp>(stage.getBody()->front());
  if (!load || load->getNextNode() != stage.getBody()->getTerminator() || !stage.getResult() ||
      !is_scratch(stage.getResult()) || is_scratch(load.getSource()))
    return false;
  return !stage.getShape().empty() && is_own_position(stage, load.getSource(), load.getAt()) &&
         stage.getOrder()->back() != memory_order(load.getSource()).back();
}

bool is_read_along(StageOp producer, std::int64_t axis) {
  return llvm::any_of(producer->getUsers(), [&](mlir::Operation* user) {
    auto load = llvm::cast<LoadOp>(user);
    const auto fold = load->getParentOfType<FoldOp>();
    auto reader = load->getParentOfType<StageOp>();
    const auto loops = llvm::reverse(*reader.getOrder());
    const auto innermost =
        llvm::find_if(loops, [&](std::int64_t loop) { return !(*reader.getTile())[loop].is(1); });
    if (innermost == loops.end() || (fold && ways_of(fold) != 1)) return false;
    for (const std::int64_t inner : llvm::reverse(*producer.getOrder())) {
      if (load.getAt()[inner].depends_on(*innermost)) return inner == axis;
    }
    return false;
  });
}

bool is_own_position(StageOp stage, mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
  const Sizes shape = stage.getShape();
  return same(shape_of(tensor), shape) &&
         llvm::equal(at, Domain(shape).simplify(identity_coordinates(shape.size())));
}

bool tiles_partition(Sizes shape, llvm::ArrayRef<IndexExpr> origin, Sizes sizes, Sizes grid) {
  llvm::SmallVector<int> cuts(grid.size());
  for (const auto& [extent, start, size] : llvm::zip_equal(shape, origin, sizes)) {
    // Each axis of the grid must step over all that the finer ones cover.
    llvm::SmallVector<std::pair<Size, unsigned>> steps;
    for (const auto& [atom, coefficient] : start.terms()) {
      if (atom.kind() != IndexExpr::Kind::variable) return false;
      if (!grid[atom.id()].is(1)) steps.emplace_back(coefficient, atom.id());
    }
    std::ranges::sort(steps, {}, [](const auto& step) { return step.first.example(); });
    Size covered = size;
    for (const auto& [step, axis] : steps) {
      if (!same(step, covered)) return false;
      covered *= grid[axis];
      ++cuts[axis];
    }
    if (!start.constant_term().is(0) || !assume_at_most(extent, covered)) return false;
  }
  return llvm::all_of(llvm::seq(grid.size()),
                      [&](std::size_t axis) { return grid[axis].is(1) || cuts[axis] == 1; });
}

Extents periods(const IndexExpr& e, unsigned variable) {
  Extents result;
  if (!e.depends_on(variable)) return result;
  e.for_each_atom([&](const IndexExpr& atom) {
    if ((atom.kind() == IndexExpr::Kind::floor_div || atom.kind() == IndexExpr::Kind::mod) &&
        atom.depends_on(variable)) {
      result.push_back(atom.divisor());
    }
  });
  return result;
}

double finest_stride(const IndexExpr& offset, unsigned variable) {
  if (!offset.depends_on(variable)) return 0;
  double finest = 0;
  const auto consider = [&](double stride) {
    if (stride > 0 && (finest == 0 || stride < finest)) finest = stride;
  };
  switch (offset.kind()) {
  case IndexExpr::Kind::variable: return 1;
  case IndexExpr::Kind::floor_div:
    return finest_stride(offset.lhs(), variable) / offset.divisor().estimate();
  case IndexExpr::Kind::sum: {
    // Terms may nearly cancel: between the ends of their periods, or over whole short periods.
    constexpr double longest_short_period = 64;
    double within = 0;
    double across = 0;
    double longest = 0;
    for (const auto& [atom, coefficient] : offset.terms()) {
      consider(finest_stride(atom, variable) * std::abs(coefficient.estimate()));
      const bool wraps = atom.kind() == IndexExpr::Kind::mod;
      const bool divides = atom.kind() == IndexExpr::Kind::floor_div;
      const IndexExpr linear = wraps || divides ? atom.lhs() : atom;
      const double step =
          coefficient.estimate() * linear.coefficient(IndexExpr::variable(variable)).estimate();
      if (wraps || divides) longest = std::max(longest, atom.divisor().estimate());
      if (!divides) within += step;
      if (!wraps) across += divides ? step / atom.divisor().estimate() : step;
    }
    consider(std::abs(within));
    if (longest <= longest_short_period) consider(std::abs(across));
    return finest;
  }
  default:
    consider(finest_stride(offset.lhs(), variable));
    consider(finest_stride(offset.rhs(), variable));
    return finest;
  }
}

bool has_contraction(KernelOp kernel) {
  return llvm::any_of(kernel.getOps<StageOp>(),
                      [](StageOp stage) { return Contraction::of(stage).has_value(); });
}

}  // namespace braze::ir
