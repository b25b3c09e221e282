// The verifiers of the operations that fusion makes. They check what the code generators rely on,
// as the head of kernel_ops.td lists it.

#include <llvm/ADT/BitVector.h>

#include <ranges>

#include "ir/analysis/aliasing.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"
#include "ir/dialect/type_rules.h"
#include "ir/dialect/verification.h"

namespace braze::ir {
namespace {

using llvm::ArrayRef;
using llvm::Error;
using mlir::LogicalResult;
using mlir::Value;

bool are_positive(Sizes sizes) {
  return llvm::all_of(sizes, [](const Size& size) { return size > 0; });
}

bool uses_only(ArrayRef<IndexExpr> map, llvm::function_ref<bool(unsigned)> is_allowed) {
  return llvm::all_of(map, [&](const IndexExpr& e) { return all_variables(e, is_allowed); });
}

Error check_yield(mlir::Block& block, mlir::TypeRange types) {
  auto yield = block.empty() ? nullptr : llvm::dyn_cast<YieldOp>(block.back());
  return require(yield && llvm::equal(yield.getOperandTypes(), types),
                 "must end by yielding a value for each of its results");
}

/// Whether `tensor` stands for the caller's memory before it is written.
bool is_destination(Value tensor) {
  while (auto view = tensor.getDefiningOp<SubviewOp>()) tensor = view.getSource();
  return tensor.getDefiningOp<DestinationOp>();
}

template <class Effect>
bool affects_tensors(mlir::Operation* op) {
  const auto effects = mlir::getEffectsRecursively(op);
  return !effects || llvm::any_of(*effects, [](const auto& effect) {
    return llvm::isa<Effect>(effect.getEffect()) && effect.getResource() != CallStatus::get();
  });
}

Error check_reads_come_first(mlir::Block& body) {
  const auto first_write = llvm::find_if(
      body, [](mlir::Operation& op) { return affects_tensors<mlir::MemoryEffects::Write>(&op); });
  return require(
      first_write == body.end() ||
          std::none_of(std::next(first_write), body.end(),
                       [](auto& op) { return affects_tensors<mlir::MemoryEffects::Read>(&op); }),
      "reads after it writes");
}

/// Checks that each index variable is declared before its uses, and only once on the way to them.
Error check_variables(mlir::Block& block, llvm::BitVector declared) {
  const auto declare = [](llvm::BitVector& set, std::uint64_t variable) {
    if (variable >= set.size()) set.resize(variable + 1);
    const bool is_new = !set[variable];
    set.set(variable);
    return require(is_new, "declares an index variable twice");
  };
  const auto is_declared = [&](unsigned v) { return v < declared.size() && declared[v]; };
  for (mlir::Operation& op : block) {
    const llvm::BitVector outside = declared;
    if (auto fold = llvm::dyn_cast<FoldOp>(op)) {
      for (const unsigned variable : variables_of(fold)) {
        if (Error error = declare(declared, variable)) return error;
      }
    }
    for (const mlir::NamedAttribute attribute : op.getAttrDictionary()) {
      const auto map = llvm::dyn_cast<IndexMapAttr>(attribute.getValue());
      if (map && !uses_only(map.getExprs(), is_declared))
        return refuse("uses an index variable that is not declared");
    }
    for (mlir::Region& region : op.getRegions()) {
      if (Error error = check_variables(region.front(), declared)) return error;
    }
    declared = outside;
    if (auto bind = llvm::dyn_cast<BindOp>(op)) {
      if (Error error = declare(declared, bind.getVariable())) return error;
    }
  }
  return Error::success();
}

Error check_box(StageOp stage) {
  const std::size_t rank = stage.getShape().size();
  if (const auto order = stage.getOrder();
      order && !std::ranges::is_permutation(*order, std::views::iota(0, static_cast<int>(rank)))) {
    return refuse("needs an order that lists each axis once");
  }
  const auto tile = stage.getTile();
  const auto origin = stage.getOrigin();
  return require(
      tile ? tile->size() == rank && are_positive(*tile) && origin && origin->size() == rank
           : !origin,
      "needs a tile and an origin along each axis");
}

Error check_stage_in(KernelOp kernel, StageOp stage) {
  if (!stage.getOrder() || !stage.getTile())
    return refuse("has a stage without an order or a tile");
  const auto grid = kernel.getGrid();
  if (!uses_only(*stage.getOrigin(), [&](unsigned axis) { return axis < grid.size(); }))
    return refuse("has a stage whose origin uses an axis that the grid lacks");
  for (const std::int64_t axis : whole_axes(stage)) {
    if ((*stage.getOrigin())[axis] != 0 || !same((*stage.getTile())[axis], stage.getShape()[axis]))
      return refuse("has tiles that cut an axis which must stay whole");
  }
  if (stage.getResult() && is_scratch(stage.getResult()))
    return require(!stage.getInto(), "must yield each stage that writes into a destination");
  return require(tiles_partition(stage.getShape(), *stage.getOrigin(), *stage.getTile(), grid),
                 "has tiles that write memory, and overlap or leave gaps");
}

Error check_overwrites(DestinationOp destination, ArrayRef<InputOp> inputs,
                       const Aliasing& aliasing) {
  std::int64_t previous = -1;
  for (const std::int64_t position : destination.getOverwrites().value_or(ArrayRef<int64_t>())) {
    if (position <= std::exchange(previous, position) || position >= std::ssize(inputs))
      return refuse("must list the positions of inputs, ascending");
    const Aliasing::Verdict verdict = aliasing.of(inputs[position], destination);
    if (verdict == Aliasing::Verdict::unsafe)
      return refuse("may overwrite input {0} before it is read", position);
    if (verdict == Aliasing::Verdict::in_place && !aliasing.first_writer(destination).getInPlace())
      return refuse("overwrites input {0} in a stage that is not in_place", position);
  }
  return Error::success();
}

}  // namespace

/// Aliasing is a property of the whole graph, so it is checked once its kernels have been.
LogicalResult GraphOp::verifyRegions() {
  const auto overwrites = [](DestinationOp op) { return op.getOverwrites().has_value(); };
  if (llvm::none_of(getOps<DestinationOp>(), overwrites)) return mlir::success();
  const Unrecorded unrecorded;
  const Aliasing aliasing(*this);
  const auto inputs = llvm::to_vector(getOps<InputOp>());
  return mlir::success(llvm::all_of(getOps<DestinationOp>(), [&](DestinationOp op) {
    return succeeded(verify_all(op, [&] { return check_overwrites(op, inputs, aliasing); }));
  }));
}

LogicalResult KernelOp::verifyRegions() {
  const auto is_own_stage = [&](Value tensor) { return tensor.getParentBlock() == getBody(); };
  return verify_all(
      *this, [&] { return require(are_positive(getGrid()), "needs a grid of positive extents"); },
      [&] { return check_yield(*getBody(), getResultTypes()); },
      [&] {
        return require(llvm::all_of(getBody()->without_terminator(), llvm::IsaPred<StageOp>),
                       "may hold only stages");
      },
      [&] {
        return require(llvm::all_of(getBody()->back().getOperands(), is_own_stage),
                       "may yield only the tensors of its own stages");
      },
      [&] {
        for (const StageOp stage : getOps<StageOp>()) {
          if (Error error = check_stage_in(*this, stage)) return error;
        }
        return Error(Error::success());
      });
}

LogicalResult StageOp::verifyRegions() {
  const Value tensor = getResult();
  llvm::SmallVector<mlir::Type, 1> element;
  if (tensor) element.push_back(element_of(tensor));
  return verify_all(
      *this, [&] { return require(are_positive(getShape()), "needs a shape of positive extents"); },
      [&] { return check_box(*this); },
      [&] {
        return require(!tensor || shape_of(tensor) == getShape(),
                       "must give a tensor of its shape");
      },
      [&] { return check_yield(*getBody(), element); },
      [&] {
        return require(static_cast<bool>(tensor) == (getOps<StoreOp>().empty() && !put_of(*this)),
                       "must either give a tensor or store");
      },
      [&] {
        return require(!getInto() || (is_destination(getInto()) && tensor &&
                                      getInto().getType() == tensor.getType()),
                       "must write into a destination of its tensor's type");
      },
      [&] { return check_variables(*getBody(), llvm::BitVector(getShape().size(), true)); },
      [&] { return check_reads_come_first(*getBody()); });
}

LogicalResult DestinationOp::verify() {
  return verify_all(*this, [&] {
    return require(!getLayout() || getLayout()->size() == 1, "needs a layout of one offset");
  });
}

LogicalResult SubviewOp::verify() {
  return verify_all(
      *this, [&] { return check_same_element(element_of(getSource()), element_of(*this)); },
      [&] { return check_map(getMap(), shape_of(*this), shape_of(getSource()).size()); });
}

LogicalResult BindOp::verify() {
  return verify_all(*this, [&] { return require(getExtent() > 0, "needs a positive extent"); });
}

LogicalResult LoadOp::verify() {
  return verify_all(
      *this,
      [&] {
        return require(getAt().size() == shape_of(getSource()).size(),
                       "needs a coordinate for each axis");
      },
      [&] { return require(!is_destination(getSource()), "cannot read a destination"); });
}

LogicalResult StoreOp::verify() {
  const auto shape = llvm::cast<StageOp>((*this)->getParentOp()).getShape();
  const auto is_position = [&](unsigned variable) { return variable < shape.size(); };
  const auto moves_with = [&](unsigned axis) {
    return shape[axis] == 1 ||
           llvm::any_of(getAt(), [&](const IndexExpr& e) { return e.depends_on(axis); });
  };
  return verify_all(
      *this,
      [&] {
        return require(getAt().size() == shape_of(getDestination()).size(),
                       "needs a coordinate for each axis");
      },
      [&] { return require(is_destination(getDestination()), "can write only a destination"); },
      [&] {
        return require(uses_only(getAt(), is_position) && uses_only(getCondition(), is_position),
                       "cannot write where data says");
      },
      [&] {
        return require(llvm::all_of(llvm::seq<unsigned>(shape.size()), moves_with),
                       "writes one element from several positions");
      });
}

LogicalResult PutOp::verify() {
  auto stage = llvm::cast<StageOp>((*this)->getParentOp());
  return verify_all(
      *this,
      [&] {
        return require(getAt().size() == shape_of(getTarget()).size(),
                       "needs a coordinate for each axis");
      },
      [&] {
        return require(
            put_of(stage) == *this &&
                !stage.walk([](FoldOp) { return mlir::WalkResult::interrupt(); }).wasInterrupted(),
            "must end a stage that has no folds");
      },
      [&] {
        return require(!getFollows() || getOrdered().size() == 1, "needs one axis for runs");
      });
}

LogicalResult FoldOp::verifyRegions() {
  const bool positions = finds_position(getCombiner());
  return verify_all(
      *this, [&] { return require(are_positive(getShape()), "needs a shape of positive extents"); },
      [&] { return require(llvm::isPowerOf2_64(getWays().value_or(1)), "needs 2^n ways"); },
      [&] {
        return require(getNumResults() == (positions ? 2 : 1),
                       "must carry as many values as its combiner joins");
      },
      [&] {
        return require(
            !positions || getType(1).isSignlessInteger(32) || getType(1).isSignlessInteger(64),
            "needs positions of i32 or i64");
      },
      [&] { return check_yield(*getBody(), getResultTypes()); },
      [&] {
        if (!getContracts()) return Error(Error::success());
        auto stage = llvm::dyn_cast<StageOp>((*this)->getParentOp());
        return require(stage && llvm::hasNItems(*stage.getBody(), 2) && Contraction::of(stage),
                       "contracts, so it must be alone in its stage, and multiply two loads");
      });
}

LogicalResult SwitchOp::verifyRegions() {
  const auto starts = getStarts();
  return verify_all(
      *this, [&] { return require(getSelector().size() == 1, "needs one selector"); },
      [&] {
        return require(
            !starts.empty() && starts.size() == getArms().size() && std::ranges::is_sorted(starts),
            "needs an ascending start for each arm");
      },
      [&] {
        for (mlir::Region& arm : getArms()) {
          if (Error error = check_yield(arm.front(), getType())) return error;
        }
        return Error(Error::success());
      });
}

}  // namespace braze::ir
