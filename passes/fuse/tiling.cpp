#include "passes/fuse/tiling.h"

namespace braze::passes {

llvm::SmallVector<std::int64_t> candidate_sizes(const Group& group, std::int64_t extent) {
  llvm::SmallVector<std::int64_t> sizes;
  for (std::int64_t size = 1; size < extent; size *= 2) sizes.push_back(size);
  for (const StageSummary* stage : group.stages) {
    for (const StageSummary::Access& access : stage->accesses) {
      if (!access.tensor.getDefiningOp<ir::StageOp>()) continue;
      for (const ir::Coordinates& coordinates : access.coordinates) {
        coordinates.front().for_each_atom([&](const ir::IndexExpr& atom) {
          if (atom.kind() != ir::IndexExpr::Kind::floor_div) return;
          if (atom.divisor() < extent && !llvm::is_contained(sizes, atom.divisor())) {
            sizes.push_back(atom.divisor());
          }
        });
      }
    }
  }
  sizes.push_back(extent);
  return sizes;
}

}  // namespace braze::passes
