#include "codegen/stage_indices.h"

#include <llvm/ADT/TypeSwitch.h>

#include "ir/analysis/stages.h"

namespace braze::codegen {

StageIndices::StageIndices(ir::StageOp stage, OffsetOf offset_of) {
  const auto access = [&](mlir::Value tensor, llvm::ArrayRef<ir::IndexExpr> at) {
    return Site{.value = offset_of(tensor, at), .bytes = ir::element_bytes(tensor.getType())};
  };
  stage.getBody()->walk([&](mlir::Operation* op) {
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case([&](ir::LoadOp load) { sites_[op] = access(load.getSource(), load.getAt()); })
        .Case([&](ir::StoreOp store) {
          sites_[op] = access(store.getDestination(), store.getAt());
          sites_[op].tests = ir::Coordinates(store.getCondition());
        })
        .Case([&](ir::FetchOp fetch) {
          sites_[op] = {.value = fetch.getOffset().front(),
                        .bytes = ir::element_bytes(fetch.getType())};
        })
        .Case([&](ir::IotaOp iota) { sites_[op].value = iota.getMap().front(); })
        .Case([&](ir::HoldsOp holds) { sites_[op].tests = ir::Coordinates(holds.getCondition()); })
        .Case([&](ir::SwitchOp choice) {
          for (const std::int64_t start : choice.getStarts().drop_front()) {
            sites_[op].tests.push_back(choice.getSelector().front() - start);
          }
        });
  });
  if (const mlir::Value result = stage.getResult()) {
    sites_[stage.getBody()->getTerminator()] =
        access(result, ir::identity_coordinates(stage.getShape().size()));
  }
}

const StageIndices::Site* StageIndices::find(mlir::Operation* op) const {
  const auto found = sites_.find(op);
  return found == sites_.end() ? nullptr : &found->second;
}

llvm::SmallVector<const StageIndices::Site*> StageIndices::sites_in(mlir::Block& block) const {
  llvm::SmallVector<const Site*> result;
  block.walk([&](mlir::Operation* op) {
    if (const Site* site = find(op)) result.push_back(site);
  });
  return result;
}

void StageIndices::rewrite_offsets(
    mlir::Block& block, llvm::function_ref<ir::IndexExpr(const ir::IndexExpr&)> rewrite) {
  block.walk([&](mlir::Operation* op) {
    const auto found = sites_.find(op);
    if (found == sites_.end() || found->second.bytes == 0) return;
    found->second.value = rewrite(*found->second.value);
  });
}

}  // namespace braze::codegen
