// Reading, writing and selecting at positions that are data.
#include "casters.h"
#include "module.h"

namespace braze::python {
namespace {

using symbolic::Dim;

SortOrder order_of(bool descending) {
  return descending ? SortOrder::descending : SortOrder::ascending;
}

/// Marks a result whose length depends on data.
Expr measured(Expr result) {
  Trace::current().has_symbols = true;
  return result;
}

void define_gathers(nb::module_& module) {
  const auto reading = [&](const char* name, auto body, const auto&... extra) {
    define(module, name, body, "x"_a, extra..., nb::kw_only(), "out_of_range"_a = "error",
           "fill"_a = 0);
  };
  const auto by_indices = [](auto read) {
    return [=](const Expr& x, const Expr& indices, std::int64_t axis, OutOfRange rule,
               const Operand& fill) { return read(x, indices, axis, {rule, fill}); };
  };
  reading(
      "gather", by_indices(gather), "indices"_a, "axis"_a = 0,
      "The shape of `x`, with that of `indices` in place of `axis`. Negative indices count from "
      "the end.");
  reading("take_along_axis", by_indices(take_along_axis), "indices"_a, "axis"_a = -1,
          "Each element of `x` at its own position, but with its index along `axis`.");
  reading("gather_nd", by_indices(gather_nd), "indices"_a, "batch_axes"_a = 0,
          "What lies at each row of coordinates along the last axis of `indices`. The first "
          "`batch_axes` of both are shared.");
  reading(
      "dynamic_slice",
      [](const Expr& x, const Expr& start, std::int64_t length, std::int64_t axis, OutOfRange rule,
         const Operand& fill) { return dynamic_slice(x, axis, start, length, {rule, fill}); },
      "start"_a, "length"_a, "axis"_a = 0,
      "The `length` elements of `axis` from `start` on, which is known only at run time.");
}

void define_updates(nb::module_& module) {
  define(
      module, "update_slice",
      [](const Expr& x, const Expr& start, const Expr& values, std::int64_t axis) {
        return update_slice(x, axis, start, values);
      },
      "x"_a, "start"_a, "values"_a, "axis"_a = 0,
      "`x`, with `values` in place of the elements of `axis` from `start` on. If `x` is also the "
      "call's `out`, only those are written.");
  define(
      module, "scatter_elements",
      [](const Expr& x, const Expr& indices, const Operand& values, std::int64_t axis,
         CombineMode combine,
         bool drops) { return scatter_elements(x, indices, values, axis, {combine, drops}); },
      "x"_a, "indices"_a, "values"_a, "axis"_a = -1, nb::kw_only(), "combine"_a = "replace",
      "drop_out_of_range"_a = false, "`x`, with `values` where `take_along_axis` would read.");
  define(
      module, "scatter_nd",
      [](const Expr& x, const Expr& indices, const Operand& values, CombineMode combine,
         bool drops) { return scatter_nd(x, indices, values, {combine, drops}); },
      "x"_a, "indices"_a, "values"_a, nb::kw_only(), "combine"_a = "replace",
      "drop_out_of_range"_a = false, "`x`, with `values` where `gather_nd` would read.");
}

void define_selection(nb::module_& module) {
  define(module, "sort", [](const Expr& x, std::int64_t axis, bool descending) {
    return sort(x, axis, order_of(descending));
  });
  define(module, "argsort", [](const Expr& x, std::int64_t axis, bool descending) {
    return argsort(x, axis, order_of(descending));
  });
  define(
      module, "top_k",
      [](const Expr& x, const Dim& k, std::int64_t axis, bool descending) {
        const auto [values, indices] = top_k(x, k, axis, order_of(descending));
        return std::vector{values, indices};
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = true,
      "The first `k` of `sort` and of `argsort`, without ordering the rest.");
  define(module, "nonzero", [](const Expr& x) { return measured(nonzero(x)); });
  define(module, "compress", [](const Expr& x, const Expr& keep, std::int64_t axis) {
    return measured(compress(x, keep, axis));
  });
  define(
      module, "non_max_suppression",
      [](const Expr& boxes, const Expr& scores, const Operand& overlap, nb::handle score,
         const Dim& most) {
        NmsOptions options{.iou_threshold = overlap, .max_boxes = most};
        if (!score.is_none()) options.score_threshold = to_operand(score);
        return measured(non_max_suppression(boxes, scores, options));
      },
      "boxes"_a, "scores"_a, nb::kw_only(), "iou_threshold"_a = 0.5,
      "score_threshold"_a = nb::none(), "max_boxes"_a = INT64_MAX,
      "Greedy suppression of `[batch, count, 4]` by `[batch, classes, count]`. Each row of the "
      "result has the sample, class and box of one that is kept.");
}

}  // namespace

void define_positions(nb::module_& module) {
  define_gathers(module);
  define_updates(module);
  define_selection(module);
}

}  // namespace braze::python
