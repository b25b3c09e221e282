// Cuts long sorts into runs that each fit a block's shared memory, and merges pairs of runs until
// one is left. Every element of a merge is found by itself, so any number of threads can share it.
//
// If the first `k` results of a merge take `i` keys from its left run, the next is the lesser of
// `left[i]` and `right[k - i]`. A bisection finds `i`, and each of its steps is two gathers. It
// runs in full only for every 32nd result, and the results between those start from there.

#include <bit>

#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// One full bisection serves this many results.
constexpr std::int64_t stretch = 32;

/// Merges each pair of sorted runs along the last axis. Missing keys are greater than all others.
class Merge {
 public:
  Merge(ir::TensorBuilder& builder, Value keys, std::int64_t run)
      : builder_(builder),
        keys_(keys),
        run_(run),
        shape_(ir::shape_of(keys)),
        last_(shape_.size() - 1) {}

  Value result() {
    const IndexExpr position = IndexExpr::variable(last_);
    const Places coarse = places(ceil_div(shape_.back(), stretch), position * stretch);
    const Value starts = bisect(coarse, builder_.integer(0), run_);
    const Places all = places(shape_.back(), position);
    const Value start =
        builder_.reindex_axis(starts, last_, shape_.back(), floor_div(position, stretch));
    const Value taken = bisect(all, start, stretch / 2);
    return builder_.apply<ir::MinimumOp>(key(all.left, taken), key(all.right, minus(all.k, taken)));
  }

 private:
  /// For each result: where its two runs start, and how many results of theirs come before it.
  struct Places {
    Value left;
    Value right;
    Value k;
  };

  Places places(const ir::Size& count, const IndexExpr& position) {
    ir::Extents shape(shape_.size(), 1);
    shape.back() = count;
    const IndexExpr left = floor_div(position, 2 * run_) * (2 * run_);
    return {builder_.iota(shape, left), builder_.iota(shape, left + run_),
            builder_.iota(shape, mod(position, 2 * run_))};
  }

  /// Raises `taken` by steps that halve, for as long as the last key taken is no greater than the
  /// next one on the right.
  Value bisect(const Places& at, Value taken, std::int64_t first_step) {
    const Value most = builder_.apply<ir::MinimumOp>(at.k, builder_.integer(run_));
    for (std::int64_t step = first_step; step > 0; step /= 2) {
      const Value more = builder_.apply<ir::AddOp>(taken, builder_.integer(step));
      const Value in_order = builder_.apply<ir::LessEqualOp>(
          key(at.left, minus(more, builder_.integer(1))), key(at.right, minus(at.k, more)));
      const Value fits = builder_.apply<ir::LessEqualOp>(more, most);
      taken = builder_.apply<ir::WhereOp>(builder_.apply<ir::AndOp>(fits, in_order), more, taken);
    }
    return taken;
  }

  /// Key `i` of the run that starts at `start`.
  Value key(Value start, Value i) {
    const Value position = builder_.apply<ir::AddOp>(start, i);
    const Value exists = builder_.apply<ir::AndOp>(
        builder_.apply<ir::LessOp>(i, builder_.integer(run_)),
        builder_.apply<ir::LessOp>(position, builder_.integer(shape_.back())));
    ir::Extents shape(shape_);
    shape.back() = ir::shape_of(position).back();
    ir::Coordinates map = ir::identity_coordinates(last_);
    map.push_back(IndexExpr::variable(shape.size()));
    return builder_.apply<ir::WhereOp>(exists,
                                       builder_.gather(keys_, shape, map, position, shape_.back()),
                                       builder_.identity(ir::Combiner::min, keys_));
  }

  Value minus(Value a, Value b) { return builder_.apply<ir::SubOp>(a, b); }

  ir::TensorBuilder& builder_;
  Value keys_;
  std::int64_t run_;
  ir::Sizes shape_;
  unsigned last_;
};

void split(ir::SortOp op, std::int64_t block) {
  ir::TensorBuilder builder(op.getLoc(), op);
  const ir::Sizes shape = ir::shape_of(op);
  const unsigned last = shape.size() - 1;
  const Blocks cut(shape, last, ceil_div(shape.back(), block), block);
  const Value blocks =
      builder.reindex(op.getSource(), cut.shape, cut.map, builder.identity(ir::Combiner::min, op));
  const Value sorted = ir::SortOp::create(builder, blocks.getType(), blocks);
  Value keys = builder.reindex(sorted, shape, out_of_blocks(shape.size(), last, block));
  for (std::int64_t run = block; run < shape.back(); run *= 2) {
    keys.getDefiningOp()->setAttr(barrier_attribute, builder.getStringAttr("a merge searches it"));
    keys = Merge(builder, keys, run).result();
  }
  op.replaceAllUsesWith(keys);
  op.erase();
}

}  // namespace

std::unique_ptr<mlir::Pass> create_split_sorts(const SplitLimits& limits) {
  assert(std::has_single_bit<std::uint64_t>(limits.block_size) && limits.block_size >= stretch);
  return make_graph_pass("braze-split-sorts", "Sort long rows in runs, and merge those",
                         [=](ir::GraphOp graph) {
                           for (auto op : llvm::to_vector(graph.getOps<ir::SortOp>())) {
                             if (ir::shape_of(op).back() > limits.longest)
                               split(op, limits.block_size);
                           }
                         });
}

}  // namespace braze::passes
