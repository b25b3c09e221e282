// The scatters.

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

Words<CombineMode> reductions() {
  using enum CombineMode;
  return {"reduction",
          "none",
          {{"none", replace},
           {"add", add},
           {"mul", multiply},
           {"max", max},
           {"min", min},
           {"mean", mean}}};
}

Expr scatter_along_axis(C c) {
  return scatter_elements(c[0], c[1], c[2], c.integer("axis", 0), {reductions().of(c)});
}

Expr write_to_cache(C c) {
  Graph graph = c.graph();
  const int axis = axis_of(c[0], c.integer("axis", -2));
  const Dims shape = symbolic::shape(c[1]);
  if (axis == 0 || c[1].rank() != c[0].rank())
    refuse("expected an update of the cache's rank, along an axis after the batch");
  Expr positions = symbolic::iota(graph, shape, axis);
  if (c.has(2)) positions = positions + unsqueeze(c[2], sequence(1, c[0].rank()));
  if (c.word("mode", "linear") == "circular")
    positions = mod(positions, symbolic::number(graph, length(c[0], axis)));
  return scatter_elements(c[0], positions, c[1], axis);
}

}  // namespace

std::vector<Operator> update_operators() {
  // clang-format off
  return {
      {"Scatter", 9, {data, data, data}, {{"axis"}}, scatter_along_axis},
      {"ScatterElements", 11, {data, data, data}, {{"axis"}, reductions().rule()},
       scatter_along_axis},
      {"ScatterND", 11, {data, data, data}, {reductions().rule()},
       [](C c) { return scatter_nd(c[0], c[1], c[2], {reductions().of(c)}); }},
      {"TensorScatter", 24, {data, data, optional_data},
       {{"axis"}, {"mode", Holds::word, {"linear", "circular"}}}, write_to_cache},
  };
  // clang-format on
}

}  // namespace braze::importer
