// The graph that a thread is building, and Python's handles to what is in it.
#pragma once

#include <braze/symbolic.h>

#include "arrays.h"

namespace braze::python {

/// While one lives, this thread's operations go into its graph. Traces nest.
class Trace {
 public:
  Trace(const Graph& graph, bool has_symbols);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// Throws if there is none.
  static Trace& current();

  Graph graph;
  /// Whether an axis was declared dynamic, or a size was measured. If not, `Expr.shape` is ints.
  bool has_symbols;
  /// If it is not empty, this stands for the caller's line.
  std::string label;

 private:
  Trace* outer_;
};

/// The guard of an operation. It labels the graph with the first line on the stack that is not the
/// package's own.
struct AtCallersLine {
  AtCallersLine();
};

/// Defines an operation on the current trace.
template <class Body, class... Extra>
void define(nb::module_& module, const char* name, Body body, const Extra&... extra) {
  module.def(name, body, extra..., nb::call_guard<AtCallersLine>());
}

/// From a `braze.Expr`, a `braze.Dim`, an array, which becomes a constant, or a number.
Operand to_operand(nb::handle source);
/// The same, with the type that NumPy gives a number.
Expr to_expr(nb::handle source);
/// From a `braze.Dim` or an integer. An `Expr` is measured, unless it is a number of the call.
symbolic::Dim to_dim(nb::handle source);

nb::object to_python(const Expr& expr);
/// An `int`, if it is a constant.
nb::object to_python(const symbolic::Dim& dim);

}  // namespace braze::python
