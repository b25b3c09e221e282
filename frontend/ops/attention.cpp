// Attention is two products and a softmax. It is built through the public API, so that it is
// exactly what a user would spell out.
#include <braze/ops.h>

#include <cmath>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

struct Operands {
  Expr q;
  Expr k;
  Expr v;
};

Operands checked(const Operand& q, const Operand& k, const Operand& v,
                 const std::optional<Expr>& mask) {
  GraphBuilder builder("attention", q, k, v);
  const std::array values = {builder.tensor(q, Elements::floats), builder.tensor(k),
                             builder.tensor(v)};
  const auto [queries, keys, outputs] =
      std::tuple(shape_of(values[0]), shape_of(values[1]), shape_of(values[2]));
  if (queries.size() < 3 || keys.size() != queries.size() ||
      outputs.drop_back() != keys.drop_back() || queries.back() != keys.back() ||
      keys.end()[-3] < 1 || mod(queries.end()[-3], keys.end()[-3]) != 0) {
    builder.fail(
        "shapes {}, {} and {} do not match; expected [..., heads, queries, depth], and twice [..., "
        "groups, keys, depth], where the groups divide the heads",
        ir::describe(queries), ir::describe(keys), ir::describe(outputs));
  }
  for (const Value value : values)
    builder.check(ir::check_same_element(element_of(values[0]), element_of(value)));
  if (mask) {
    Extents scores(queries);
    scores.back() = keys.end()[-2];
    builder.check(ir::check_broadcast(shape_of(builder.tensor(*mask)), scores));
  }
  return {builder.finish(values[0]), builder.finish(values[1]), builder.finish(values[2])};
}

}  // namespace

Expr attention(const Operand& q, const Operand& k, const Operand& v,
               const AttentionOptions& options) {
  const auto [queries, keys, values] = checked(q, k, v, options.mask);
  const Composition c("attention", queries.graph(), GraphBuilder::line_of(v));
  const Dims shape = symbolic::shape(queries);
  const symbolic::Dim groups = symbolic::shape(keys).end()[-3];

  // The heads of a group are further rows of its products.
  const auto split_heads = [&](const Expr& x) {
    Dims split = symbolic::shape(x);
    split.end()[-3] = shape.end()[-3] / groups;
    split.insert(split.end() - 3, groups);
    return symbolic::reshape(x, split);
  };
  const auto join_heads = [&](const Expr& x) { return flatten(x, -4, -3); };
  const auto product = [&](const Expr& a, const Expr& b) {
    return join_heads(matmul(split_heads(a), unsqueeze(b, {-3})));
  };
  const double scale =
      options.scale ? *options.scale : 1 / std::sqrt(std::max<double>(shape.back().value(), 1));
  Expr scores = product(queries, transpose(keys)) * scale;

  std::optional<Expr> counts = options.mask;
  if (counts && counts->dtype() != DType::boolean) {
    scores = scores + *counts;
    counts = not_equal(*counts, -std::numeric_limits<double>::infinity());
  }
  if (options.causal) {
    const Dims all = symbolic::shape(scores);
    const Dims square(all.end() - 2, all.end());
    const Expr last = symbolic::iota(c.graph, square, 0) + c.number(square[1] - square[0]);
    const Expr is_earlier = less_equal(symbolic::iota(c.graph, square, 1), last);
    counts = counts ? logical_and(is_earlier, *counts) : is_earlier;
  }
  return product(softmax(scores, -1, {.mask = counts}), values);
}

}  // namespace braze
