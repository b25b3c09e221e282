// Running sums and products.

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

Expr running(const char* name, ir::Combiner combiner, const Operand& x, std::int64_t axis,
             const CumulativeOptions& options) {
  GraphBuilder builder(name, x);
  const Value source = builder.tensor(x, Elements::numbers);
  axis = builder.axis(axis, source);
  const Sizes shape = shape_of(source);
  const std::size_t last = shape.size() - 1;
  const auto directed = [&](const IndexExpr& i) {
    return options.reverse ? IndexExpr(shape[axis] - 1) - i : i;
  };

  // The axis goes last, and back again.
  Extents rows(shape);
  std::rotate(rows.begin() + axis, rows.begin() + axis + 1, rows.end());
  ir::Coordinates there = ir::identity_coordinates(last);
  there.insert(there.begin() + axis, directed(IndexExpr::variable(last)));
  ir::Coordinates back = ir::identity_coordinates(shape.size());
  back.erase(back.begin() + axis);
  back.push_back(directed(IndexExpr::variable(axis)) - (options.exclusive ? 1 : 0));

  const Value terms = builder.reindex(builder.widen(source), rows, there);
  Value totals = terms;
  if (!rows.back().is(1)) totals = ir::ScanOp::create(builder, terms.getType(), combiner, terms);
  if (options.exclusive || options.reverse || std::cmp_not_equal(axis, last))
    totals = builder.reindex(totals, shape, back,
                             options.exclusive ? builder.identity(combiner, terms) : nullptr);
  return builder.finish(builder.carry(totals, element_of(source)));
}

}  // namespace

Expr cumsum(const Operand& x, std::int64_t axis, const CumulativeOptions& options) {
  return running("cumsum", ir::Combiner::sum, x, axis, options);
}

Expr cumprod(const Operand& x, std::int64_t axis, const CumulativeOptions& options) {
  return running("cumprod", ir::Combiner::product, x, axis, options);
}

}  // namespace braze
