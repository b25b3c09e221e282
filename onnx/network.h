// A model without its protobuf: values are numbered, and operators and attributes are known.
#pragma once

#include <braze/graph.h>
#include <braze/onnx.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace braze::importer {

struct Operator;

/// A position in `Network::value_names`. Absent for an input or output that a node omits.
using ValueId = std::optional<std::size_t>;

using Integers = std::vector<std::int64_t>;
using Attribute = std::variant<std::int64_t, float, std::string, Integers, std::vector<float>,
                               std::vector<std::string>, Tensor>;

struct Node;

/// A graph that is an attribute. Its values are numbered with the network's.
struct Body {
  /// What the file says of a value. A dynamic length is 0.
  struct Declaration {
    DType dtype = DType::f32;
    PerAxis shape = {};
  };

  std::vector<std::size_t> inputs;
  std::vector<Node> nodes;
  std::vector<std::size_t> outputs;
  std::vector<Declaration> declared_inputs;
  std::vector<Declaration> declared_outputs;
};

struct Node {
  const Operator* op = nullptr;
  /// Its name or, if it has none, that of its first output.
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::map<std::string, Body, std::less<>> bodies;
  /// The values from outside that its bodies read.
  std::vector<std::size_t> captures;
  /// Whether a shape depends on its results, which are then needed while the graph is built.
  bool decides_shape = false;
};

struct Network {
  struct Output {
    std::size_t value = 0;
    std::optional<DType> dtype;
    std::optional<std::vector<OnnxModel::Dimension>> shape;
  };

  /// The inputs come first, then the initializers, then the results of nodes.
  std::vector<std::string> value_names;
  std::vector<OnnxModel::Input> inputs;
  /// An initializer that no output needs is absent.
  std::vector<std::optional<Tensor>> initializers;
  /// The shapes of the 4-bit initializers, by their values. Their tensors are vectors of bytes.
  std::map<std::size_t, Shape> packed_shapes;
  std::vector<Node> nodes;
  std::vector<Output> outputs;
};

/// Names a node in an error, as in `Relu node "stem/relu"`.
std::string describe(const Node& node);

/// Both of these read a model, check it, and `schedule` it.
Network load_network(const std::string& path, const OnnxLoadOptions& options);
Network parse_network(std::span<const std::byte> contents);

/// Puts each node after those that it reads, drops the nodes that no output needs, and marks the
/// nodes and inputs that decide shapes. Refuses a cycle.
void schedule(Network& network);

/// Builds the graph for one signature, as a `Function::Builder` does.
void build(const Network& network, Graph& graph, const std::vector<Expr>& inputs,
           const std::vector<Tensor>& statics);

/// Adds the network to the graph of `inputs`, and returns its outputs.
std::vector<Expr> apply(const Network& network, const std::vector<Expr>& inputs);

}  // namespace braze::importer
