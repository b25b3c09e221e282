#include "codegen/cuda/block_tiling.h"

#include <map>

#include "codegen/cuda/block_cost.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

/// The gap between two kernels in a stream is about 2 us.
constexpr double cycles_per_launch = 4000;
/// A larger tile would be over 500 elements for each thread, so the search stops here.
constexpr std::int64_t max_tile_elements = 1 << 17;
/// A tile must cost at most this share of another to replace it, so that rounding decides nothing.
constexpr double clearly_cheaper = 0.999;
/// An outer axis is also tried in halves, quarters and so on, down to this many even shares.
constexpr std::int64_t most_even_shares = 16;
/// The longest side of a square tile, in elements: one of `f32` then fills the shared memory.
constexpr std::int64_t longest_even_side = 256;
/// Growing a tile ends after this many doublings in a row that gain nothing.
constexpr int most_futile_steps = 3;

class BlockSearch {
 public:
  BlockSearch(const Group& group, const Target& target)
      : group_(group),
        root_(*group.stages.front()),
        shared_bytes_(static_cast<double>(target.scratch_bytes())),
        batch_(Batch::of(group)),
        model_(block_cost(group, batch_, target)) {
    for (const unsigned axis : llvm::seq(root_.shape.size())) sizes_.push_back(sizes_for(axis));
  }

  /// No one search finds both the rows that suit most kernels, and the squares that suit a
  /// transpose.
  Tiling choose() const {
    const Tile least =
        llvm::map_to_vector<6>(sizes_, [](const Sizes& sizes) { return sizes.front(); });
    Tiling best = price(least);
    try_contiguous(best, least);
    try_even(best, least);
    try_growing(best, least);
    while (try_trading(best)) {
    }
    return best;
  }

 private:
  using Tile = ir::Extents;
  /// Ascending.
  using Sizes = ir::Extents;

  Sizes sizes_for(unsigned axis) const {
    const ir::Size& extent = root_.shape[axis];
    if (!can_cut(group_, axis)) return {extent};
    Sizes sizes = candidate_sizes(group_, extent);
    if (batch_ && batch_->axis == axis) {
      llvm::erase_if(sizes, [&](const ir::Size& size) { return size > batch_->max_tile; });
    } else if (axis != root_.order.back()) {
      // Even shares. Along the innermost axis they would start in the middle of a sector.
      for (std::int64_t parts = 2; parts <= most_even_shares; parts *= 2)
        sizes.push_back(llvm::divideCeilSigned(extent.example(), parts));
    }
    // Of a formula and a number that are equal now, the formula stays.
    std::ranges::sort(sizes, {},
                      [](auto& size) { return std::pair(size.example(), size.is_constant()); });
    sizes.erase(llvm::unique(sizes), sizes.end());
    return sizes;
  }

  /// The sizes of `axis` from `low` to `high`.
  ir::Sizes between(unsigned axis, const ir::Size& low, const ir::Size& high) const {
    return {llvm::lower_bound(sizes_[axis], low),
            llvm::upper_bound(sizes_[axis], std::max(high, low - 1))};
  }

  /// The searches cross each other's paths.
  const Tiling& price(const Tile& tile) const {
    const auto [known, is_new] = priced_.try_emplace(ir::examples_of(tile));
    if (is_new) known->second = model_(tile);
    return known->second;
  }

  /// Replaces `best`, if `other` fits and is clearly cheaper.
  bool improve(Tiling& best, const Tiling& other) const {
    if (!other.regions.is_valid || other.scratch_bytes > shared_bytes_) return false;
    if (best.regions.is_valid && other.cost > best.cost * clearly_cheaper) return false;
    best = other;
    return true;
  }

  /// Tiles that are one run of the root's memory.
  void try_contiguous(Tiling& best, Tile tile) const {
    for (const std::int64_t axis : llvm::reverse(root_.order)) {
      for (const ir::Size& size : llvm::drop_begin(sizes_[axis])) {
        tile[axis] = size;
        if (ir::element_count(tile) > max_tile_elements) return;
        improve(best, price(tile));
      }
    }
  }

  /// Tiles that are equally long along each axis, as far as the shape allows.
  void try_even(Tiling& best, Tile tile) const {
    for (std::int64_t side = 2; side <= longest_even_side; side *= 2) {
      const Tile before = tile;
      for (const unsigned axis : llvm::seq(tile.size())) {
        if (const auto sizes = between(axis, 1, side); !sizes.empty()) tile[axis] = sizes.back();
      }
      if (tile == before || ir::element_count(tile) > max_tile_elements) return;
      improve(best, price(tile));
    }
  }

  /// Doubles whichever axis gains most, for as long as that helps.
  void try_growing(Tiling& best, Tile tile) const {
    double least = std::numeric_limits<double>::infinity();
    for (int futile = 0; futile < most_futile_steps && ir::element_count(tile) < max_tile_elements;
         ++futile) {
      Tiling next{.cost = std::numeric_limits<double>::infinity()};
      for (const std::int64_t axis : llvm::reverse(root_.order)) {
        const auto larger = between(axis, tile[axis] + 1, 3 * tile[axis]);
        if (larger.empty()) continue;
        Tile grown = tile;
        grown[axis] = llvm::is_contained(larger, 2 * tile[axis])
                          ? *llvm::find(larger, 2 * tile[axis])
                          : larger.back();
        improve(next, price(grown));
      }
      if (next.tile.empty()) return;
      tile = next.tile;
      if (next.cost < least) futile = -1;
      least = std::min(least, next.cost);
      improve(best, next);
    }
  }

  /// Halves an axis, or lengthens one, or both.
  bool try_trading(Tiling& best) const {
    const Tile tile = best.tile;
    bool improved = false;
    for (const unsigned giver : llvm::seq(tile.size() + 1)) {
      Tile shrunk = tile;
      if (giver < tile.size()) {
        const auto smaller = between(giver, floor_div(tile[giver], 2), tile[giver] - 1);
        if (smaller.empty()) continue;
        shrunk[giver] = smaller.front();
        improved |= improve(best, price(shrunk));
      }
      for (const unsigned taker : llvm::seq(tile.size())) {
        if (taker == giver) continue;
        Tile traded = shrunk;
        for (const ir::Size& size : between(taker, tile[taker] + 1, 3 * tile[taker])) {
          traded[taker] = size;
          improved |= improve(best, price(traded));
        }
      }
    }
    return improved;
  }

  const Group& group_;
  const passes::StageSummary& root_;
  double shared_bytes_;
  std::optional<Batch> batch_;
  BlockCost model_;
  mutable std::map<llvm::SmallVector<std::int64_t, 6>, Tiling> priced_;
  /// For each axis of the root.
  llvm::SmallVector<Sizes, 6> sizes_;
};

}  // namespace

passes::TilingPolicy block_tiling(const Target& target) {
  return {.choose_tile = [=](const Group& group) { return BlockSearch(group, target).choose(); },
          .price_tile =
              [=](const Group& group, ir::Sizes tile) {
                return block_cost(group, Batch::of(group), target)(tile);
              },
          .cost_as_kernel = [](const Tiling& tiling) { return tiling.cost + cycles_per_launch; },
          .max_scratch_bytes = static_cast<double>(target.scratch_bytes()),
          // A write goes through the first cache to the second.
          .rereads_are_cached = false,
          .scratch_can_grow = false,
          .knows_contractions = false};
}

}  // namespace braze::codegen::cuda
