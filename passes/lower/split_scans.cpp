// Cuts long scans into short blocks, so that a GPU has a row for each of its threads. A block is
// scanned by itself, and then joined to the total of all the blocks before it.
//
//   scan sum %x : 1000      %0 = reindex %x [d0 * 64 + d1] else %zero : 16x64
//                           %1 = reindex (scan sum %0) [d0 / 64, d0 % 64]
//                      =>   %2 = scan sum (reduce sum %0 over [1])   // Cut again if it is long.
//                           add (reindex %2 [d0 / 64 - 1] else %zero), %1
//
// The blocks follow from the length alone, and each result still holds only its own terms. Products
// of floats stay whole: a block may overflow where the running product is zero, which gives NaN.

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using mlir::Value;

Value scan(ir::TensorBuilder& builder, ir::Combiner combiner, Value terms, SplitLimits limits) {
  const auto whole = [&](Value rows) -> Value {
    return ir::ScanOp::create(builder, rows.getType(), combiner, rows);
  };
  const ir::Sizes shape = ir::shape_of(terms);
  if (shape.back() <= limits.longest) return whole(terms);

  const unsigned last = shape.size() - 1;
  const std::int64_t block = limits.block_size;
  // Only the negative zero leaves every float as it is.
  const Value nothing = combiner == ir::Combiner::sum ? builder.number(-0.0, terms)
                                                      : builder.identity(combiner, terms);
  const Blocks cut(shape, last, ceil_div(shape.back(), block), block);
  const Value blocks = builder.reindex(terms, cut.shape, cut.map, nothing);
  const Value totals =
      scan(builder, combiner, builder.reduce(combiner, blocks, {last + 1}), limits);

  const IndexExpr position = IndexExpr::variable(last);
  const Value before =
      builder.reindex_axis(totals, last, shape.back(), floor_div(position, block) - 1, nothing);
  return combine(builder, builder.getLoc(), combiner, before,
                 builder.reindex(whole(blocks), shape, out_of_blocks(shape.size(), last, block)));
}

void split_scans(ir::GraphOp graph, SplitLimits limits) {
  for (auto op : llvm::to_vector(graph.getOps<ir::ScanOp>())) {
    const mlir::Type element = ir::element_of(op);
    if ((op.getCombiner() == ir::Combiner::product && element.isFloat()) ||
        ir::shape_of(op).back() <= limits.longest) {
      continue;
    }
    ir::TensorBuilder builder(op.getLoc(), op);
    const Value terms = builder.cast(op.getSource(), ir::running_type(element));
    op.replaceAllUsesWith(builder.cast(scan(builder, op.getCombiner(), terms, limits), element));
    op.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_split_scans(const SplitLimits& limits) {
  return make_graph_pass("braze-split-scans", "Scan long rows in blocks",
                         [=](ir::GraphOp graph) { split_scans(graph, limits); });
}

}  // namespace braze::passes
