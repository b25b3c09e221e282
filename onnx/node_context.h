// The arguments and results of a translation, which writes one ONNX node in braze's graph API.
#pragma once

#include <braze/graph.h>
#include <braze/ops.h>
#include <braze/symbolic.h>
#include <braze/tensor.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "network.h"

namespace braze::importer {

using symbolic::Dim;
using symbolic::Dims;

/// A tensor of the model while a graph is built: an expression, known elements, or both.
struct Value {
  /// A tensor of integers, which must fit `dtype`.
  static Value of(DType dtype, const Shape& shape, Dims elements);

  std::optional<Expr> expr = {};
  /// The elements at the sizes at hand, in a dense tensor on the CPU.
  std::optional<Tensor> known = {};
  /// The same elements, if any is a formula.
  Dims formulas = {};
  /// Whether its bytes stand for 4-bit integers.
  bool is_4_bit = false;

  DType dtype() const;
  Dims shape() const;
  /// The known elements of a tensor of integers.
  Dims elements() const;
  /// Makes numbers of the formulas, which specialises the graph.
  void pin();
  /// The value in `graph`, where one that is known becomes a constant.
  Expr in(Graph graph) const;
  /// Makes the elements known, if they are not, by having each call read them.
  void measure();
};

/// A node's results. Trailing outputs that the node does not ask for may be missing.
struct Outputs {
  Outputs(Expr expr) : values{{.expr = std::move(expr)}} {}
  Outputs(Tensor known) : values{{.known = std::move(known)}} {}
  Outputs(Value value) : values{std::move(value)} {}
  Outputs(const std::vector<Expr>& exprs);
  Outputs(std::vector<Value> all) : values(std::move(all)) {}

  std::vector<Value> values;
};

/// A node with the values of its inputs. An accessor without a fallback throws if the input or the
/// attribute is absent.
class NodeContext {
 public:
  using BuildBody = std::function<std::vector<Value>(const Body&, const std::vector<Value>&)>;

  NodeContext(const Node& node, const Graph& graph, std::vector<std::optional<Value>> inputs,
              BuildBody build_body = {})
      : node_(node),
        graph_(graph),
        inputs_(std::move(inputs)),
        build_body_(std::move(build_body)) {}

  NodeContext with_inputs(std::vector<std::optional<Value>> inputs) const {
    return {node_, graph_, std::move(inputs)};
  }

  Graph graph() const { return graph_; }
  const std::string& name() const { return node_.name; }
  /// The graph that the attribute `name` holds.
  const Body& body(std::string_view name) const;
  /// Builds that graph, and returns its outputs.
  std::vector<Value> build(std::string_view name, const std::vector<Value>& inputs = {}) const;
  /// These counts include the optional inputs and outputs that the node leaves empty.
  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(std::size_t position) const;

  bool has(std::size_t position) const;
  const Value& input(std::size_t position) const;
  /// An input that the operator uses as data.
  const Expr& operator[](std::size_t position) const;
  std::optional<Expr> optional(std::size_t position) const;
  /// The inputs from `first` on.
  std::vector<Expr> exprs(std::size_t first = 0) const;
  /// The one element of a `fixed` input of integers or booleans.
  Dim dim(std::size_t position) const;
  /// The elements of a `fixed` input, or of any input of a node that a shape depends on. If
  /// they are formulas, this specialises the graph.
  const Tensor& known(std::size_t position) const;
  /// The elements of a `fixed` input of integers. Only `dims` leaves formulas as they are.
  Dims dims(std::size_t position) const;
  Integers integers(std::size_t position) const;
  /// A list that is the attribute `name` in old opsets, and the input at `position` in new ones.
  std::optional<Integers> find_integers(std::string_view name, std::size_t position) const;
  Integers integers(std::string_view name, std::size_t position) const;
  Dims dims(std::string_view name, std::size_t position) const;

  /// Null if the node does not have the attribute.
  template <class T>
  const T* find(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    return found == node_.attributes.end() ? nullptr : &std::get<T>(found->second);
  }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, std::optional<float> fallback = {}) const;
  std::string_view word(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  Integers list(std::string_view name, std::optional<Integers> fallback = {}) const;

 private:
  const Node& node_;
  Graph graph_;
  std::vector<std::optional<Value>> inputs_;
  BuildBody build_body_;
};

/// The element at a row-major position of a dense tensor.
Scalar element(const Tensor& tensor, std::int64_t position);
/// Refuses a tensor that has more or less than one element.
Scalar only_element(const Tensor& tensor);

/// These give values at the sizes at hand, and specialise nothing. So only a rank or a message may
/// be taken from them.
Integers examples_of(const Dims& dims);
Shape example_shape(const Expr& x);

/// A negative axis counts from the end. Refuses one that `x` lacks.
int axis_of(const Expr& x, std::int64_t axis);
Dim length(const Expr& x, std::int64_t axis);
/// `x` at one `index` of `axis`, without that axis.
Expr pick(const Expr& x, std::int64_t axis, std::int64_t index);
/// `x`, with its axis `from` at `to`.
Expr move_axis(const Expr& x, std::int64_t from, std::int64_t to);

Dim product_of(std::span<const Dim> dims);

/// The numbers from `first` up to `end`.
Integers sequence(std::int64_t first, std::int64_t end);
/// Counts negative axes from the end. Refuses one that is out of range or repeated.
Integers resolve_axes(const Integers& axes, const Shape& shape);

/// Casts only if the types differ, since a cast also rounds a carried `f16` or `bf16`.
Expr convert(const Expr& x, DType dtype);
/// Applies `function`, which takes floats, to `x`. Integers go there and back through `f64`.
template <class F>
Expr through_floats(const Expr& x, const F& function) {
  return is_integer(x.dtype()) ? cast(function(cast(x, DType::f64)), x.dtype()) : function(x);
}

}  // namespace braze::importer
