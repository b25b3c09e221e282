// Graphs under construction, and the values in them.
#pragma once

#include <braze/dtype.h>
#include <braze/error.h>
#include <braze/scalar.h>
#include <braze/shape.h>
#include <braze/view.h>

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace braze {

namespace frontend {
class GraphBuilder;
class GraphState;
}  // namespace frontend

class Graph;

/// A tensor in a graph: a type, a shape, and how to compute it. Cheap to copy; keeps its graph
/// alive.
///
/// Every operation checks its operands when it is called, and throws a `UsageError` that leaves the
/// graph as it was.
class BRAZE_API Expr {
 public:
  /// Refers to nothing. Any use but assignment is an error.
  Expr() = default;

  /// These are known as soon as the operation is added, and never change.
  DType dtype() const;
  Shape shape() const;
  int rank() const;
  /// The graph that it belongs to, for adding constants and `iota`s.
  Graph graph() const;

 private:
  friend class frontend::GraphBuilder;

  std::shared_ptr<frontend::GraphState> state_;
  void* value_ = nullptr;
  bool weak_ = false;
};

/// What operations take: an `Expr` or a C++ number, and the line that passed it.
///
/// A number takes the type of the tensor beside it, and must fit if that is an integer type. Beside
/// `f16` or `bf16` it keeps the `f32` precision in which their arithmetic is carried.
class Operand {
 public:
  /// Each converts implicitly.
  Operand(Expr expr, std::source_location where = std::source_location::current())
      : expr_(std::move(expr)), where_(where) {}
  Operand(Scalar number, std::source_location where = std::source_location::current())
      : number_(number), is_number_(true), where_(where) {}
  template <Element T>
    requires std::is_arithmetic_v<T>
  Operand(T number, std::source_location where = std::source_location::current())
      : Operand(Scalar(number), where) {}

 private:
  friend class frontend::GraphBuilder;

  Expr expr_;
  Scalar number_;
  bool is_number_ = false;
  std::source_location where_;
};

/// A computation being built. Copies refer to the same graph. Several threads may build, inspect
/// and compile it at once.
class BRAZE_API Graph {
 public:
  /// An input or an output.
  struct Port {
    std::string name;
    DType dtype = DType::f32;
    Shape shape = {};
  };

  /// A new, empty graph.
  Graph();
  /// Moving copies, so that every `Graph` can be used.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  /// Reads the text of a `Stage::graph` dump. `source` names it in errors. The text's layouts are
  /// ignored: those come with the arguments.
  static Graph parse(std::string_view text, std::string_view source = "graph");

  /// Adds the next argument. Inputs must have different names.
  Expr input(std::string_view name, DType dtype, const Shape& shape,
             std::source_location where = std::source_location::current());

  /// Adds an argument of rank 0 that behaves as a C++ number does: it takes the type of the tensor
  /// beside it, and so does the result of arithmetic on such values and numbers alone. Beside
  /// integers, the argument must fit their type when it is passed; a result of arithmetic wraps to
  /// it, or needs a `cast` if it is a float.
  Expr scalar_input(std::string_view name, DType dtype,
                    std::source_location where = std::source_location::current());

  /// Adds the next result. Outputs must have different names.
  void output(std::string_view name, const Operand& value);

  /// A copy of the elements of `values`, which must be in the CPU's memory.
  Expr constant(const View& values, std::source_location where = std::source_location::current());

  /// A tensor filled with `value`, rounded to `dtype` if that is a floating type. It occupies no
  /// memory, whatever its shape.
  Expr constant(Scalar value, DType dtype, const Shape& shape = {},
                std::source_location where = std::source_location::current());

  /// A tensor whose elements are their own coordinate along `axis`, cast to `dtype`.
  Expr iota(const Shape& shape, std::int64_t axis, DType dtype = DType::i64,
            std::source_location where = std::source_location::current());

  /// Dumps and run-time faults attribute the operations added from now on, by any thread, to
  /// `label`, in place of a file and line. An empty label ends that.
  void set_label(std::string_view label);

  /// In the order that they were added.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

 private:
  friend class Expr;
  friend class frontend::GraphState;
  explicit Graph(std::shared_ptr<frontend::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<frontend::GraphState> state_;
};

}  // namespace braze
