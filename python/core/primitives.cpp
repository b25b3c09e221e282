// The operations that NumPy has too. The package gives them its names, keywords and promotion.
#include "casters.h"
#include "module.h"

namespace braze::python {
namespace {

using symbolic::Dims;

template <class Signature>
void define_each(nb::module_& module,
                 std::initializer_list<std::pair<const char*, Signature*>> operations) {
  for (const auto& [name, operation] : operations) define(module, name, operation);
}

void define_elementwise(nb::module_& module) {
  // clang-format off
  define_each<Expr(const Operand&)>(module, {
      {"abs", abs}, {"acos", acos}, {"acosh", acosh}, {"asin", asin}, {"asinh", asinh},
      {"atan", atan}, {"atanh", atanh}, {"bitwise_not", bitwise_not}, {"ceil", ceil}, {"cos", cos},
      {"cosh", cosh}, {"erf", erf}, {"exp", exp}, {"exp2", exp2}, {"expm1", expm1},
      {"floor", floor}, {"is_inf", is_inf}, {"is_nan", is_nan}, {"log", log}, {"log10", log10},
      {"log1p", log1p}, {"log2", log2}, {"negate", negate}, {"round", round}, {"rsqrt", rsqrt},
      {"sign", sign}, {"sin", sin}, {"sinh", sinh}, {"sqrt", sqrt}, {"tan", tan}, {"tanh", tanh},
      {"trunc", trunc}});
  define_each<Expr(const Operand&, const Operand&)>(module, {
      {"add", add}, {"atan2", atan2}, {"bitwise_and", bitwise_and}, {"bitwise_or", bitwise_or},
      {"bitwise_xor", bitwise_xor}, {"divide", divide}, {"equal", equal}, {"greater", greater},
      {"greater_equal", greater_equal}, {"hypot", hypot}, {"less", less},
      {"less_equal", less_equal}, {"matmul", matmul}, {"maximum", maximum}, {"minimum", minimum},
      {"mod", mod}, {"multiply", multiply}, {"not_equal", not_equal}, {"pow", pow}, {"rem", rem},
      {"shift_left", shift_left}, {"shift_right", shift_right}, {"subtract", subtract}});
  // clang-format on
  define(module, "where", where);
  define(module, "clip", clip);
  define(module, "cast", [](const Expr& x, DType dtype) { return cast(x, dtype); });
  define(module, "bitcast", bitcast, "x"_a, "dtype"_a,
         "The same bits as another type of the same size.");
}

void define_reductions(nb::module_& module) {
  using Reduction = Expr(const Operand&, const Axes&, const ReduceOptions&);
  const auto reduction = [&](const char* name, Reduction* reduce, const char* doc = "") {
    define(
        module, name,
        [reduce](const Expr& x, const Axes& axes, bool keep) { return reduce(x, axes, {keep}); },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, doc);
  };
  reduction("sum", sum);
  reduction("product", product);
  reduction("reduce_max", reduce_max);
  reduction("reduce_min", reduce_min);
  reduction("l1_norm", l1_norm, "`sum(abs(x))`.");
  reduction("l2_norm", l2_norm, "`sqrt(sum(x * x))`, of floats.");
  reduction("logsumexp", logsumexp, "`log(sum(exp(x)))`, of floats, without overflow.");
  define(
      module, "mean",
      [](const Expr& x, const Axes& axes, bool keep, const std::optional<Expr>& mask) {
        return mean(x, axes, {keep, mask});
      },
      "x"_a, "axis"_a.none(), "keepdims"_a, "mask"_a = nb::none());
  define(
      module, "variance",
      [](const Expr& x, const Axes& axes, bool keep, const std::optional<Expr>& mask,
         double correction) { return variance(x, axes, {keep, mask, correction}); },
      "x"_a, "axis"_a.none(), "keepdims"_a, "mask"_a.none(), "correction"_a);
  for (const auto& [name, find] :
       {std::make_pair("argmax", &argmax), std::make_pair("argmin", &argmin)}) {
    define(
        module, name,
        [find](const Expr& x, const Axes& axes, bool keep, bool last) {
          return find(x, axes, {keep, last});
        },
        "x"_a, "axis"_a.none(), "keepdims"_a, "last"_a = false);
  }
  for (const auto& [name, run] :
       {std::make_pair("cumsum", &cumsum), std::make_pair("cumprod", &cumprod)}) {
    define(module, name, [run](const Expr& x, std::int64_t axis, bool exclusive, bool reverse) {
      return run(x, axis, {exclusive, reverse});
    });
  }
  define(module, "einsum", [](const std::string& equation, const std::vector<Expr>& operands) {
    return einsum(equation, operands);
  });
}

void define_views(nb::module_& module) {
  define(module, "dims", symbolic::shape);
  define(module, "filled", [](const Dims& shape, nb::handle value, DType dtype) {
    return symbolic::constant(Trace::current().graph, to_number(value), dtype, shape);
  });
  define(
      module, "iota",
      [](const Dims& shape, std::int64_t axis, DType dtype) {
        return symbolic::iota(Trace::current().graph, shape, axis, dtype);
      },
      "shape"_a, "axis"_a = 0, "dtype"_a = "int64",
      "A tensor whose elements are their own coordinate along `axis`.");
  define(module, "reshape", symbolic::reshape);
  define(module, "broadcast", symbolic::broadcast);
  define(module, "tile", symbolic::tile);
  define(module, "slice", symbolic::slice);
  define(module, "split", symbolic::split);
  define(module, "permute", permute);
  define(module, "unsqueeze", unsqueeze);
  define(module, "squeeze", squeeze, "x"_a, "axis"_a.none());
  define(module, "flip", flip, "x"_a, "axis"_a.none());
  define(module, "flatten", flatten, "x"_a, "first"_a = 0, "last"_a = -1,
         "Merges the axes from `first` to `last`, both included.");
  define(module, "concat",
         [](const std::vector<Expr>& parts, std::int64_t axis) { return concat(parts, axis); });
  define(module, "stack",
         [](const std::vector<Expr>& parts, std::int64_t axis) { return stack(parts, axis); });
  define(module, "pad",
         [](const Expr& x, const Dims& begin, const Dims& end, PadMode mode, const Operand& value) {
           return symbolic::pad(x, begin, end, {mode, value});
         });
  define(module, "tril", tril, "x"_a, "k"_a = 0,
         "Over the last two axes, zeroes the elements above diagonal `k`.");
  define(module, "triu", triu, "x"_a, "k"_a = 0,
         "Over the last two axes, zeroes the elements below diagonal `k`.");
}

}  // namespace

void define_primitives(nb::module_& module) {
  define_elementwise(module);
  define_reductions(module);
  define_views(module);
}

}  // namespace braze::python
