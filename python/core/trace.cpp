#include "trace.h"

#include <fmt/format.h>

#include "casters.h"
#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

using symbolic::Dim;

thread_local Trace* innermost = nullptr;

/// The base of a class that is written in Python, which adds the operators.
template <class T>
struct Handle {
  static nb::object make(const T& value) {
    nb::object instance = nb::inst_alloc(subclass);
    new (nb::inst_ptr<Handle>(instance)) Handle{value};
    nb::inst_mark_ready(instance);
    return instance;
  }
  static const T* find(nb::handle source) {
    return nb::isinstance<Handle>(source) ? &nb::cast<const Handle&>(source).value : nullptr;
  }

  inline static nb::handle subclass;
  T value;
};

/// With a final slash.
nb::handle package_folder;

std::string callers_line() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame.is_valid()) {
    auto* const raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    const nb::object file = code.attr("co_filename");
    if (PyUnicode_Tailmatch(file.ptr(), package_folder.ptr(), 0, PY_SSIZE_T_MAX, -1) != 1) {
      const nb::bytes name(file.attr("encode")("utf-8", "backslashreplace"));
      return fmt::format("{}:{}", name.c_str(), PyFrame_GetLineNumber(raw));
    }
    frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return "python";
}

Expr weight(nb::handle source) { return Trace::current().graph.weight(share(source)); }

Dim measure(const Expr& x, std::int64_t typical) {
  Trace::current().has_symbols = true;
  const AtCallersLine label;
  return symbolic::measure(x, typical);
}

void define_expr(nb::module_& module) {
  using Self = const Handle<Expr>&;
  nb::class_<Handle<Expr>>(module, "BaseExpr")
      .def_prop_ro(
          "ndim", [](Self x) { return x.value.rank(); }, "The number of axes.")
      .def_prop_ro(
          "dtype", [](Self x) { return x.value.dtype(); },
          "The type of the elements: a `numpy.dtype`, or `braze.bfloat16`.")
      .def_prop_ro(
          "shape",
          [](Self x) {
            if (innermost != nullptr && innermost->has_symbols) return symbolic::shape(x.value);
            const Shape shape = x.value.shape();
            return symbolic::Dims(shape.begin(), shape.end());
          },
          "The length of each axis. One that is dynamic, or depends on data, is a `Dim`.");
}

void define_dim(nb::module_& module) {
  using Self = const Handle<Dim>&;
  nb::class_<Handle<Dim>>(module, "BaseDim")
      .def("__index__", [](Self dim) { return dim.value.value(); })
      .def("__repr__", [](Self dim) { return fmt::format("Dim({})", dim.value.example()); });
  module.def("add_dims", [](const Dim& a, const Dim& b) { return a + b; });
  module.def("subtract_dims", [](const Dim& a, const Dim& b) { return a - b; });
  module.def("multiply_dims", [](const Dim& a, const Dim& b) { return a * b; });
  module.def("divide_dims", [](const Dim& a, const Dim& b) { return a / b; });
  module.def("dims_are_equal", [](const Dim& a, const Dim& b) { return a == b; });
  module.def("dim_is_less", [](const Dim& a, const Dim& b) { return a < b; });
}

}  // namespace

Trace::Trace(const Graph& graph, bool has_symbols)
    : graph(graph), has_symbols(has_symbols), outer_(innermost) {
  innermost = this;
}

Trace::~Trace() { innermost = outer_; }

Trace& Trace::current() {
  if (innermost == nullptr) {
    throw UsageError(
        "an operation only builds a graph, so it must be called by a function under braze.jit");
  }
  return *innermost;
}

AtCallersLine::AtCallersLine() {
  Trace& trace = Trace::current();
  trace.graph.set_label(trace.label.empty() ? callers_line() : trace.label);
}

Operand to_operand(nb::handle source) {
  return is_number(source) ? Operand(to_number(source)) : Operand(to_expr(source));
}

Expr to_expr(nb::handle source) {
  if (const Expr* expr = Handle<Expr>::find(source)) return *expr;
  Graph& graph = Trace::current().graph;
  if (const Dim* dim = Handle<Dim>::find(source)) return symbolic::number(graph, *dim);
  if (is_number(source)) {
    const Scalar number = to_number(source);
    return graph.constant(number, number.dtype());
  }
  if (!nb::isinstance<nb::list>(source) && !nb::isinstance<nb::tuple>(source))
    return graph.constant(Array::to_read(source).view);
  return to_expr(call_python(nb::module_::import_("braze").attr("asarray"), source));
}

Dim to_dim(nb::handle source) {
  if (const Dim* dim = Handle<Dim>::find(source)) return *dim;
  if (const Expr* expr = Handle<Expr>::find(source); expr && !nb::bool_(source.attr("_numbers")))
    return measure(*expr, 2);
  return to_integer(source);
}

nb::object to_python(const Expr& expr) { return Handle<Expr>::make(expr); }

nb::object to_python(const Dim& dim) {
  return dim.is_constant() ? nb::int_(dim.example()) : Handle<Dim>::make(dim);
}

void define_trace(nb::module_& module) {
  define_expr(module);
  define_dim(module);
  module.def("register_package", [](nb::handle folder, nb::handle expr, nb::handle dim) {
    package_folder = folder.inc_ref();
    Handle<Expr>::subclass = expr.inc_ref();
    Handle<Dim>::subclass = dim.inc_ref();
  });
  module.def("set_label", [](std::string label) { Trace::current().label = std::move(label); });
  module.def(
      "rehearse",
      [](nb::handle body) {
        const Trace trace(Graph(), /*has_symbols=*/false);
        return call_python(body);
      },
      "Calls `body` with a graph that is then thrown away.");

  define(module, "to_expr", [](const Expr& x) { return x; });
  define(module, "weight", weight, "array"_a,
         "A constant that shares the memory of `array`, where a captured array would be copied. Do "
         "not write to it while the function exists.");
  define(module, "measure", measure, "x"_a, "typical"_a = 2,
         "The value of an integer or a bool that a call computes, as a size for what follows. The "
         "call runs as far as `x`, and reads it. Until one has, `typical` stands in for it.");
  define(
      module, "measure_each",
      [](const Expr& x, std::int64_t typical) {
        Trace::current().has_symbols = true;
        return symbolic::measure_each(x, typical);
      },
      "x"_a, "typical"_a = 2, "`measure` of each of up to 64 elements, in row-major order.");
}

}  // namespace braze::python
