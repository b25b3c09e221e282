#include "ir/analysis/accesses.h"

#include <llvm/ADT/TypeSwitch.h>

#include "ir/analysis/stages.h"

namespace braze::ir {
namespace {

Accesses::TensorUse first_use(mlir::Operation* op, mlir::Value tensor, const Accesses::Site& site,
                              const Domain& domain) {
  Accesses::TensorUse use{.tensor = tensor,
                          .first = op,
                          .offset = domain.simplify(*site.value),
                          .is_written = op->getNumResults() == 0};
  use.coordinates.resize(site.at.size());
  for (const unsigned variable : llvm::seq(domain.variable_count())) {
    const double stride = finest_stride(use.offset, variable);
    if (stride > 0) use.strides.emplace_back(stride, variable);
  }
  llvm::sort(use.strides);
  return use;
}

}  // namespace

Accesses::Accesses(StageOp stage, OffsetOf offset_of) : stage_(stage) {
  const auto access = [&](mlir::Value tensor, llvm::ArrayRef<IndexExpr> at) {
    return Site{.tensor = tensor,
                .at = Coordinates(at),
                .value = offset_of(tensor, at),
                .bytes = element_bytes(tensor.getType())};
  };
  stage.getBody()->walk([&](mlir::Operation* op) {
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case([&](LoadOp load) { sites_[op] = access(load.getSource(), load.getAt()); })
        .Case([&](StoreOp store) {
          sites_[op] = access(store.getDestination(), store.getAt());
          sites_[op].tests = Coordinates(store.getCondition());
        })
        .Case([&](PutOp put) { sites_[op] = access(put.getTarget(), put.getAt()); })
        .Case([&](FetchOp fetch) {
          sites_[op] = {.value = fetch.getOffset().front(),
                        .bytes = element_bytes(fetch.getType())};
        })
        .Case([&](IotaOp iota) { sites_[op].value = iota.getMap().front(); })
        .Case([&](HoldsOp holds) { sites_[op].tests = Coordinates(holds.getCondition()); })
        .Case([&](SwitchOp choice) {
          for (const Size& start : choice.getStarts().drop_front()) {
            sites_[op].tests.push_back(choice.getSelector().front() - start);
          }
        });
  });
  if (const mlir::Value result = stage.getResult()) {
    sites_[stage.getBody()->getTerminator()] =
        access(result, identity_coordinates(stage.getShape().size()));
  }
}

const Accesses::Site* Accesses::find(mlir::Operation* op) const {
  const auto* found = sites_.find(op);
  return found == sites_.end() ? nullptr : &found->second;
}

llvm::SmallVector<const Accesses::Site*> Accesses::sites_in(mlir::Block& block) const {
  llvm::SmallVector<const Site*> result;
  block.walk([&](mlir::Operation* op) {
    if (const Site* site = find(op)) result.push_back(site);
  });
  return result;
}

llvm::DenseSet<mlir::Operation*> Accesses::moving_with(
    llvm::function_ref<bool(const IndexExpr&)> moves) const {
  llvm::DenseSet<mlir::Operation*> moving;
  llvm::SmallVector<unsigned> moving_data;
  const auto changes = [&](const IndexExpr& e) {
    return moves(e) || llvm::any_of(moving_data, [&](unsigned v) { return e.depends_on(v); });
  };
  StageOp(stage_).getBody()->walk([&](mlir::Operation* op) {
    const Site* site = find(op);
    if ((site != nullptr &&
         ((site->value && changes(*site->value)) || llvm::any_of(site->tests, changes))) ||
        llvm::any_of(op->getOperands(),
                     [&](mlir::Value v) { return moving.contains(v.getDefiningOp()); })) {
      moving.insert(op);
    }
    if (!moving.contains(op)) return;
    moving.insert(op->getParentOp());
    if (auto bind = llvm::dyn_cast<BindOp>(op)) moving_data.push_back(bind.getVariable());
  });
  return moving;
}

llvm::SmallVector<Accesses::TensorUse, 4> Accesses::by_tensor(const Domain& domain) const {
  const auto positions = element_count(StageOp(stage_).getShape()).estimate();
  llvm::SmallVector<TensorUse, 4> uses;
  llvm::SmallDenseMap<mlir::Value, std::size_t, 8> places;
  for (const auto& [op, site] : sites_) {
    // A fetch at a constant offset reads one element, such as a pad value, that stays in the cache.
    if (site.bytes == 0 || (!site.tensor && *site.value == 0)) continue;
    const mlir::Value tensor = site.tensor ? site.tensor : op->getResult(0);
    const auto [place, is_new] = places.try_emplace(tensor, uses.size());
    if (is_new) uses.push_back(first_use(op, tensor, site, domain));

    TensorUse& use = uses[place->second];
    for (auto [known, coordinate] : llvm::zip_equal(use.coordinates, site.at)) {
      if (!llvm::is_contained(known, coordinate)) known.push_back(coordinate);
    }
    use.count += runs_per_position(op);
    double elements = use.count * positions;
    if (site.tensor) elements = std::min(elements, element_count(tensor).estimate());
    use.bytes = elements * static_cast<double>(site.bytes);
  }
  return uses;
}

void Accesses::rewrite_offsets(mlir::Block& block,
                               llvm::function_ref<IndexExpr(const IndexExpr&)> rewrite) {
  block.walk([&](mlir::Operation* op) {
    auto* found = sites_.find(op);
    if (found == sites_.end() || found->second.bytes == 0) return;
    found->second.value = rewrite(*found->second.value);
  });
}

}  // namespace braze::ir
