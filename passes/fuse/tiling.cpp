#include "passes/fuse/tiling.h"

#include <bit>

#include "ir/dialect/tensors.h"

namespace braze::passes {
namespace {

/// Lists what a search looks at. It leaves out which tensors the group uses, and where in them it
/// starts. The tile that is found is priced again for each group, so a key only has to be close.
std::vector<std::uint64_t> key_of(const Group& group) {
  std::vector<std::uint64_t> key = {group.roots};
  const auto add_numbers = [&](auto... numbers) {
    (key.push_back(std::bit_cast<std::uint64_t>(static_cast<double>(numbers))), ...);
  };
  llvm::SmallDenseMap<mlir::Value, std::size_t, 16> tensors;
  for (const StageSummary* stage : group.stages) {
    add_numbers(stage->work, stage->size, stage->uses.size(), stage->domain.variable_count());
    llvm::append_range(key, stage->order);
    for (const unsigned variable : llvm::seq(stage->domain.variable_count()))
      key.push_back(stage->domain.range(ir::IndexExpr::variable(variable)).hi);
    for (const TensorUse& use : stage->uses) {
      const bool is_inside = group.computes(use.tensor);
      add_numbers(tensors.try_emplace(use.tensor, tensors.size()).first->second, use.count,
                  use.bytes, use.is_written, is_inside, llvm::is_contained(group.kept, use.tensor),
                  ir::element_bytes(use.tensor.getType()));
      key.push_back((use.offset - use.offset.constant_term()).hash());
      for (const ir::Coordinates& along_axis : use.coordinates) {
        const std::int64_t start = is_inside ? 0 : along_axis.front().constant_term();
        for (const ir::IndexExpr& at : along_axis) key.push_back((at - start).hash());
      }
    }
  }
  return key;
}

}  // namespace

Tiling TileSearch::choose(const Group& group) {
  const auto [known, is_new] = tiles_.try_emplace(key_of(group));
  if (!is_new) return policy_.price_tile(group, known->second);
  Tiling best = policy_.choose_tile(group);
  known->second = best.tile;
  return best;
}

llvm::SmallVector<std::int64_t> candidate_sizes(const Group& group, std::int64_t extent) {
  llvm::SmallVector<std::int64_t> sizes;
  for (std::int64_t size = 1; size < extent; size *= 2) sizes.push_back(size);
  for (const StageSummary* stage : group.stages) {
    for (const TensorUse& access : stage->uses) {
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
