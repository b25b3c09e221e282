#include "compiler/coincidences.h"

#include <llvm/ADT/SetVector.h>

#include <unordered_map>

#include "ir/dialect/symbols.h"
#include "ir/dialect/tensors.h"
#include "ir/index/conditions.h"
#include "ir/index/polynomial.h"

namespace braze::compiler {
namespace {

using ir::Size;
using mlir::Operation;

/// What `attribute` says apart from sizes, or null if it has only sizes.
mlir::Attribute without_sizes(mlir::Attribute attribute) {
  if (const auto splat = llvm::dyn_cast<mlir::SplatElementsAttr>(attribute))
    return splat.getSplatValue<mlir::Attribute>();
  return llvm::isa<ir::SizeAttr, ir::SizesAttr, ir::IndexMapAttr>(attribute) ? nullptr : attribute;
}

/// The sizes that describe `op`. A map is described by its values at and beside the origin.
ir::Extents sizes_of(Operation* op) {
  ir::Extents sizes(ir::shape_of(op->getResult(0)));
  for (const mlir::NamedAttribute& named : op->getAttrDictionary()) {
    if (const auto size = llvm::dyn_cast<ir::SizeAttr>(named.getValue()))
      sizes.push_back(size.getSize());
    if (const auto list = llvm::dyn_cast<ir::SizesAttr>(named.getValue()))
      sizes.append(list.getSizes().begin(), list.getSizes().end());
    const auto map = llvm::dyn_cast<ir::IndexMapAttr>(named.getValue());
    if (!map) continue;
    // A gather's map has one more variable, for the index.
    auto contract = llvm::dyn_cast<ir::ContractOp>(op);
    const std::size_t variables =
        ir::shape_of(op->getResult(0)).size() + (contract ? contract.getSummed().size() : 1);
    for (std::size_t step = 0; step <= variables; ++step) {
      ir::Extents at(variables);
      if (step < variables) at[step] = 1;
      for (const ir::IndexExpr& e : map.getExprs()) sizes.push_back(e.evaluate(at));
    }
  }
  return sizes;
}

using SizesByOp = std::unordered_map<Operation*, ir::Extents>;

/// The formulas that must all be zero for `a` and `b`, which differ only in sizes, to compute the
/// same. Returns nothing if they differ at all sizes.
std::optional<ir::Extents> differences(Operation* a, Operation* b, SizesByOp& known) {
  const auto sizes = [&](Operation* op) -> ir::Sizes {
    const auto [entry, is_new] = known.try_emplace(op);
    if (is_new) entry->second = sizes_of(op);
    return entry->second;
  };
  ir::Extents found;
  llvm::SmallSetVector<std::pair<Operation*, Operation*>, 8> pairs;
  pairs.insert({a, b});
  for (std::size_t next = 0; next < pairs.size(); ++next) {
    const auto [left, right] = pairs[next];
    if (left == right) continue;
    const ir::Sizes ours = sizes(left);
    const ir::Sizes theirs = sizes(right);
    if (ours.size() != theirs.size()) return std::nullopt;
    for (const auto [x, y] : llvm::zip_equal(ours, theirs)) {
      if (same(x, y)) continue;
      if (ir::differ_by_a_constant(x, y)) return std::nullopt;
      found.push_back(x - y);
    }
    for (const auto [x, y] : llvm::zip(left->getOperands(), right->getOperands()))
      pairs.insert({x.getDefiningOp(), y.getDefiningOp()});
  }
  return found;
}

/// Records that one of `zeros` is not zero, or else equations that can each be solved for a symbol.
void compare_with_zero(ir::Extents zeros, ir::Sizes values) {
  for (Size& zero : zeros) {
    zero = zero.substitute(values);
    if (zero.example() != 0) return ir::Conditions::record(zero, ir::Relation::not_equal, 0);
  }
  for (const Size& zero : zeros) {
    const auto ids = ir::symbols_of(zero);
    const auto solves = [&](unsigned id) {
      return !llvm::is_contained(ir::symbols_of(zero - values[id]), id);
    };
    if (llvm::any_of(ids, solves)) {
      ir::Conditions::record(zero, ir::Relation::equal, 0);
    } else {
      for (const unsigned id : ids) values[id].fixed();
    }
  }
}

bool is_sum_of_a_product(Operation* op) {
  return llvm::isa<ir::AddOp, ir::SubOp>(op) && llvm::any_of(op->getOperands(), [](mlir::Value x) {
           return x.getDefiningOp<ir::MulOp>() != nullptr;
         });
}

bool may_be_contracted(Operation* op) {
  return is_sum_of_a_product(op) || llvm::any_of(op->getUsers(), is_sum_of_a_product);
}

}  // namespace

void compare_similar_products(ir::GraphOp graph, ir::Sizes values) {
  SizesByOp sizes;
  // An outline is a hash of all but the sizes.
  llvm::DenseMap<mlir::Value, std::size_t> outlines;
  llvm::DenseMap<std::size_t, llvm::SmallVector<Operation*, 1>> earlier;
  for (Operation& op : *graph.getBody()) {
    if (op.getNumResults() != 1) continue;
    llvm::hash_code outline = llvm::hash_combine(op.getName(), ir::element_of(op.getResult(0)));
    for (const mlir::Value operand : op.getOperands())
      outline = llvm::hash_combine(outline, outlines.lookup(operand));
    for (const mlir::NamedAttribute& named : op.getAttrDictionary())
      outline = llvm::hash_combine(outline, without_sizes(named.getValue()));
    outlines[op.getResult(0)] = outline;

    if (!ir::element_of(op.getResult(0)).isFloat() ||
        !(llvm::isa<ir::MulOp>(op) || is_sum_of_a_product(&op)))
      continue;
    for (Operation* other : earlier[outline]) {
      if (!may_be_contracted(&op) && !may_be_contracted(other)) continue;
      if (auto zeros = differences(&op, other, sizes)) compare_with_zero(std::move(*zeros), values);
    }
    earlier[outline].push_back(&op);
  }
}

}  // namespace braze::compiler
