#include "passes/fuse/tiling.h"

#include <bit>
#include <set>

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
    for (const std::int64_t axis : stage->whole_axes) key.push_back(~axis);
    for (const unsigned variable : llvm::seq(stage->domain.variable_count()))
      key.push_back(stage->domain.range(ir::IndexExpr::variable(variable)).hi.hash());
    for (const TensorUse& use : stage->uses) {
      const bool is_inside = group.computes(use.tensor);
      add_numbers(tensors.try_emplace(use.tensor, tensors.size()).first->second, use.count,
                  use.bytes, use.is_written, is_inside, llvm::is_contained(group.kept, use.tensor),
                  ir::element_bytes(use.tensor.getType()));
      key.push_back((use.offset - use.offset.constant_term()).hash());
      for (const ir::Coordinates& along_axis : use.coordinates) {
        const ir::Size start = is_inside ? 0 : along_axis.front().constant_term();
        for (const ir::IndexExpr& at : along_axis) key.push_back((at - start).hash());
      }
    }
  }
  return key;
}

/// The variables of `stage` whose extents are formulas.
llvm::SmallVector<unsigned> dynamic_variables(const StageSummary& stage) {
  return llvm::filter_to_vector(llvm::seq(stage.domain.variable_count()), [&](unsigned variable) {
    return !stage.domain.range(ir::IndexExpr::variable(variable)).is_constant();
  });
}

/// The axes that have more than one position, outermost first.
llvm::SmallVector<unsigned> moving_axes(const StageSummary& stage) {
  llvm::SmallVector<unsigned> axes(stage.order);
  llvm::erase_if(axes, [&](unsigned axis) { return stage.shape[axis].is(1); });
  return axes;
}

/// Whether no extent varies but the number of tiles along the outermost axis, which is an argument
/// of any kernel.
bool has_fixed_tiles(const Group& group, const Tiling& tiling) {
  return ir::are_constant(tiling.tile) && llvm::all_of(group.stages, [](const StageSummary* stage) {
           const auto dynamic = dynamic_variables(*stage);
           return dynamic.empty() ||
                  llvm::ArrayRef(dynamic) == llvm::ArrayRef(moving_axes(*stage)).take_front(1);
         });
}

/// The lengths of the rows, planes and so on that the stages divide an axis of `extent` into.
std::set<std::int64_t> flattened_rows(const Group& group, const ir::Size& extent) {
  constexpr std::int64_t longest_pattern = 8;
  constexpr std::int64_t whole_vectors = 16;
  std::set<std::int64_t> rows;
  for (const StageSummary* stage : group.stages) {
    for (const TensorUse& use : stage->uses) {
      use.offset.for_each_atom([&](const ir::IndexExpr& atom) {
        using Kind = ir::IndexExpr::Kind;
        if ((atom.kind() == Kind::floor_div || atom.kind() == Kind::mod) &&
            atom.lhs().kind() == Kind::variable && atom.divisor().is_constant() &&
            same(stage->domain.range(atom.lhs()).size(), extent) &&
            always_divides(atom.divisor(), extent)) {
          // Short rows may be patterns in the lanes, so a tile takes whole vectors of them.
          const std::int64_t row = atom.divisor().fixed();
          rows.insert(row > longest_pattern ? row : row * whole_vectors);
        }
      });
    }
  }
  return rows;
}

}  // namespace

Tiling TileSearch::choose(const Group& group) {
  const auto [known, is_new] = tiles_.try_emplace(key_of(group));
  if (!is_new) return policy_.price_tile(group, known->second);
  Tiling best = policy_.choose_tile(group);
  known->second = best.tile;
  return best;
}

double scratch_limit(const Group& group, double usual) {
  constexpr double small_share = 1.0 / 64;
  if (llvm::none_of(group.stages, [](auto* stage) { return stage->contraction.has_value(); }))
    return usual;
  double bytes = 0;
  for (const StageSummary* stage : llvm::drop_begin(group.stages, group.roots)) {
    const mlir::Value tensor = stage->op->getResult(0);
    if (!group.is_scratch(tensor)) continue;
    bytes += ir::element_count(tensor).estimate() *
             static_cast<double>(ir::element_bytes(tensor.getType()));
  }
  return std::max(usual, small_share * bytes);
}

ir::Extents candidate_sizes(const Group& group, const ir::Size& extent) {
  ir::Extents sizes;
  constexpr std::int64_t least_rows = 4;
  const auto rows = flattened_rows(group, extent);
  for (std::int64_t size = 1; size < extent; size *= 2) {
    // A tile of several whole rows can have a loop for each of the axes that were flattened.
    const auto longer = rows.upper_bound(size / least_rows);
    sizes.push_back(longer == rows.begin() ? size : size - (size % *std::prev(longer)));
  }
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

Tiling with_opaque_sizes(const Group& group, const Tiling& tiling, const TilingPolicy& policy) {
  // An opaque size is a multiple of nothing, which may cost this much.
  constexpr double most_loss = 1.1;
  if (has_fixed_tiles(group, tiling)) return tiling;
  const StageSummary& root = *group.stages.front();
  const auto axes = moving_axes(root);
  ir::Extents tile = tiling.tile;
  bool may_differ = false;
  for (const unsigned axis : llvm::reverse(axes)) {
    const bool is_whole = same(tile[axis], root.shape[axis]);
    may_differ |= !is_whole || !tile[axis].is_constant();
    // Rows keep their lengths, and a formula that is not a whole axis is a period.
    if (may_differ && axis != axes.back() && can_cut(group, axis) &&
        (is_whole || tile[axis].is_constant())) {
      tile[axis] = ir::opaque(axis, tile[axis]);
    }
  }
  Tiling other = policy.price_tile(group, tile);
  const bool fits = other.scratch_bytes <= std::max(policy.max_scratch_bytes, tiling.scratch_bytes);
  return other.regions.is_valid && fits && other.cost <= most_loss * tiling.cost ? other : tiling;
}

}  // namespace braze::passes
