// The operations that call Python back: loops, recurrent layers and index maps.
#include <nanobind/stl/variant.h>

#include "casters.h"
#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

using Exprs = std::vector<Expr>;
using Optional = const std::optional<Expr>&;

/// `body` takes the state and one more argument, and gives the state and the outputs.
auto step_of(nb::handle body) {
  return [body](const Exprs& state, const auto& more) {
    const nb::object result = call_python(body, state, more);
    return LoopStep{.state = to_exprs(result[0]), .outputs = to_exprs(result[1])};
  };
}

std::pair<Exprs, Exprs> as_pair(LoopStep step) {
  return {std::move(step.state), std::move(step.outputs)};
}

void define_loops(nb::module_& module) {
  define(module, "scan",
         [](nb::handle body, const Exprs& initial, const Exprs& sequences, bool reverse) {
           return as_pair(scan(step_of(body), initial, sequences, {reverse}));
         });
  define(module, "loop", [](nb::handle body, const Exprs& initial, const symbolic::Dim& steps) {
    return as_pair(loop(Trace::current().graph, step_of(body), initial, steps));
  });
  define(module, "loop_while",
         [](nb::handle body, const Exprs& initial, const symbolic::Dim& most) {
           Trace::current().has_symbols = true;
           return as_pair(loop_while(step_of(body), initial, most));
         });
}

/// `finish` takes the operands, the options that all layers have, and the arguments `More`.
template <class... More>
void define_recurrent(nb::module_& module, const char* name, auto finish, const auto&... extra) {
  define(
      module, name,
      [finish](const Expr& x, const Expr& w, const Expr& r, Optional input_bias,
               Optional recurrent_bias, Optional hidden, Optional lengths, bool reverse,
               const std::vector<Callable>& activations, std::optional<double> clip, More... more) {
        RecurrentOptions options{.input_bias = input_bias,
                                 .recurrent_bias = recurrent_bias,
                                 .hidden = hidden,
                                 .lengths = lengths,
                                 .reverse = reverse,
                                 .clip = clip};
        for (const nb::handle activation : activations) {
          options.activations.emplace_back(
              [activation](const Expr& value) { return to_expr(call_python(activation, value)); });
        }
        return finish(x, w, r, options, more...);
      },
      "x"_a, "w"_a, "r"_a, nb::kw_only(), "input_bias"_a = nb::none(),
      "recurrent_bias"_a = nb::none(), "hidden"_a = nb::none(), "lengths"_a = nb::none(),
      "reverse"_a = false, "activations"_a = nb::tuple(), "clip"_a = nb::none(), extra...);
}

void define_recurrent_layers(nb::module_& module) {
  define_recurrent(
      module, "rnn",
      [](const Expr& x, const Expr& w, const Expr& r, const RecurrentOptions& options) {
        const RecurrentResult result = rnn(x, w, r, options);
        return Exprs{result.outputs, result.hidden};
      },
      "ONNX's RNN over `[steps, batch, inputs]`, with the weights `[gates * H, inputs]` and "
      "`[gates * H, H]`. It gives the hidden state of each step, and the last.");
  define_recurrent<bool>(
      module, "gru",
      [](const Expr& x, const Expr& w, const Expr& r, RecurrentOptions options, bool resets) {
        options.linear_before_reset = resets;
        const RecurrentResult result = gru(x, w, r, options);
        return Exprs{result.outputs, result.hidden};
      },
      "linear_before_reset"_a = false, "As `rnn`, with the update, reset and candidate gates.");
  define_recurrent<Optional, Optional, bool>(
      module, "lstm",
      [](const Expr& x, const Expr& w, const Expr& r, RecurrentOptions options, Optional cell,
         Optional peepholes, bool input_forget) {
        options.cell = cell;
        options.peepholes = peepholes;
        options.input_forget = input_forget;
        const RecurrentResult result = lstm(x, w, r, options);
        return Exprs{result.outputs, result.hidden, result.cell};
      },
      "cell"_a = nb::none(), "peepholes"_a = nb::none(), "input_forget"_a = false,
      "As `rnn`, with the input, output, forget and candidate gates. It also gives the last cell.");
}

void define_index(nb::module_& module) {
  nb::class_<Index> index(module, "Index",
                          "A coordinate inside the map of `reindex` or `scatter`. It is a symbol.");
  index.def(nb::init<std::int64_t>());
  nb::implicitly_convertible<std::int64_t, Index>();
  const auto arithmetic = [&](const std::string& name, auto apply) {
    using Other = std::variant<Index, std::int64_t>;
    const auto of = [](const Other& other) {
      return std::visit([](const Index& value) { return value; }, other);
    };
    index.def(("__" + name + "__").c_str(),
              [=](const Index& a, const Other& b) { return apply(a, of(b)); });
    index.def(("__r" + name + "__").c_str(),
              [=](const Index& a, const Other& b) { return apply(of(b), a); });
  };
  arithmetic("add", std::plus());
  arithmetic("sub", std::minus());
  arithmetic("mul", std::multiplies());
  arithmetic("floordiv", std::divides());
  arithmetic("mod", std::modulus());
  index.def("__neg__", [](const Index& a) { return -a; })
      .def("__abs__", [](const Index& a) { return abs(a); })
      .def(
          "clip",
          [](const Index& a, const std::optional<Index>& low, const std::optional<Index>& high) {
            const Index raised = low ? maximum(a, *low) : a;
            return high ? minimum(raised, *high) : raised;
          },
          "min"_a = nb::none(), "max"_a = nb::none(), "The coordinate, kept within the bounds.");
}

IndexMap to_index_map(nb::handle map) {
  return [map](const Indices& at) {
    const nb::object partial =
        nb::module_::import_("functools").attr("partial")(map, *nb::cast(at));
    const nb::object result = call_python(partial);
    Indices mapped;
    if (!nb::try_cast(PySequence_Check(result.ptr()) != 0 ? result : nb::make_tuple(result),
                      mapped))
      nb::raise_type_error("an index map must return a tuple of braze.Index and integers");
    return mapped;
  };
}

void define_index_maps(nb::module_& module) {
  define_index(module);
  define(
      module, "reindex",
      [](const Expr& x, const PerAxis& shape, const Callable& map, const Operand& fill) {
        return reindex(x, shape, to_index_map(map), fill);
      },
      "x"_a, "shape"_a, "map"_a, "fill"_a = 0,
      "A tensor of `shape` whose element at `p` is that of `x` at `map(*p)`, or `fill` if "
      "that is outside `x`. The map is called once, with an `Index` for each axis.");
  define(
      module, "scatter",
      [](const Expr& x, const PerAxis& shape, const Callable& map) {
        return scatter(x, shape, to_index_map(map));
      },
      "x"_a, "shape"_a, "map"_a,
      "A result of `shape` in which the element of `x` at `p` is written at `map(*p)`. It can only "
      "be returned. Elsewhere `out` keeps what it held.");
}

}  // namespace

void define_callbacks(nb::module_& module) {
  define_loops(module);
  define_recurrent_layers(module);
  define_index_maps(module);
}

}  // namespace braze::python
