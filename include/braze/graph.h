// Graphs under construction, and the values in them.
#pragma once

#include <braze/dtype.h>
#include <braze/error.h>
#include <braze/scalar.h>
#include <braze/shape.h>
#include <braze/tensor.h>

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
/// graph usable. One that is composed of others, such as `lstm`, may leave unused operations in it.
class BRAZE_API Expr {
 public:
  /// A null expression. Any use other than assigning to it is an error.
  Expr() = default;

  /// The type and the shape are known as soon as the operation is added, and never change. Asking
  /// for a shape that depends on a dynamic axis specialises the graph; `symbolic::shape` does not.
  DType dtype() const;
  Shape shape() const;
  int rank() const;
  /// The graph that this expression belongs to, for adding constants and `iota`s.
  Graph graph() const;

 private:
  friend class frontend::GraphBuilder;

  std::shared_ptr<frontend::GraphState> state_;
  void* value_ = nullptr;
  bool weak_ = false;
};

/// An argument of an operation: an `Expr` or a C++ number, with the source line that passed it.
///
/// A number takes the type of the tensor that it is combined with, and must fit that type if it is
/// an integer type. With `f16` or `bf16` the number stays `f32`, as their arithmetic does.
class Operand {
 public:
  /// All of these constructors are implicit.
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
  /// A move is a copy, so a moved-from `Graph` stays usable.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  /// Reads the text of a `Stage::graph` dump. Errors refer to the text as `source`. Layouts in
  /// the text are ignored, because each call's arguments bring their own.
  static Graph parse(std::string_view text, std::string_view source = "graph");

  /// Adds the next argument. Inputs must have different names.
  Expr input(std::string_view name, DType dtype, const Shape& shape,
             std::source_location where = std::source_location::current());

  /// Adds a weakly typed argument of rank 0. Like a C++ number, it takes the type of the tensor
  /// that it is combined with, and a call fails if its value does not fit an integer type that it
  /// took. Arithmetic on weakly typed values alone is weakly typed too. Combined with an integer
  /// tensor, such a result wraps to the tensor's type, or needs a `cast` if it is a float.
  Expr scalar_input(std::string_view name, DType dtype,
                    std::source_location where = std::source_location::current());

  /// Adds the next result. Outputs must have different names.
  void output(std::string_view name, const Operand& value);

  /// A constant with a copy of the elements of `values`, which must be in the CPU's memory. Equal
  /// constants share one copy within a graph, and among all the graphs of a `Function`.
  Expr constant(const View& values, std::source_location where = std::source_location::current());

  /// A constant that shares the memory of `values`, which must be on the CPU. The caller promises
  /// not to write to that memory while this graph, or anything compiled from it, exists. A tensor
  /// that is not dense is copied once.
  Expr weight(const Tensor& values, std::source_location where = std::source_location::current());

  /// A tensor filled with `value`, rounded to `dtype` if that is a floating type. It occupies no
  /// memory, whatever its shape.
  Expr constant(Scalar value, DType dtype, const Shape& shape = {},
                std::source_location where = std::source_location::current());

  /// A tensor whose elements are their own coordinate along `axis`, cast to `dtype`.
  Expr iota(const Shape& shape, std::int64_t axis, DType dtype = DType::i64,
            std::source_location where = std::source_location::current());

  /// Labels the operations that any thread adds from now on. Dumps and errors then show `label` in
  /// place of a file and line. An empty label restores the default.
  void set_label(std::string_view label);

  /// The inputs and the outputs, in the order that they were added.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

 private:
  friend class Expr;
  friend class frontend::GraphState;
  explicit Graph(std::shared_ptr<frontend::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<frontend::GraphState> state_;
};

}  // namespace braze
