// From protobuf to a `Network`. All that can be checked without the arguments is checked here.

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "errors.h"
#include "inline_functions.h"
#include "model_forms.h"
#include "network.h"
#include "operator.h"
#include "support.h"
#include "tensor_proto.h"

namespace braze::importer {
namespace {

using onnx::AttributeProto;

// Converters give these names to lengths that they do not know, and that need not be equal.
bool is_placeholder(std::string_view symbol) {
  return symbol == "?" || symbol == "*" || symbol == "-1" || symbol == "None";
}

std::optional<std::vector<OnnxModel::Dimension>> shape_of(const onnx::ValueInfoProto& info) {
  const onnx::TypeProto::Tensor& type = info.type().tensor_type();
  if (!type.has_shape()) return std::nullopt;
  // Converters write -1 for a length that they do not know.
  std::vector<OnnxModel::Dimension> shape;
  for (const onnx::TensorShapeProto::Dimension& declared : type.shape().dim()) {
    OnnxModel::Dimension& dimension = shape.emplace_back();
    if (declared.has_dim_value() && declared.dim_value() >= 0)
      dimension.length = declared.dim_value();
    if (!is_placeholder(declared.dim_param())) dimension.symbol = declared.dim_param();
  }
  return shape;
}

OnnxModel::Input to_input(const onnx::ValueInfoProto& info) {
  if (!info.type().has_tensor_type()) refuse("is not a tensor");
  const onnx::TypeProto::Tensor& type = info.type().tensor_type();
  const DType dtype = to_dtype(type.elem_type());
  if (type.shape().dim_size() > max_rank)
    refuse("has rank {}; the limit is {}", type.shape().dim_size(), max_rank);
  return {.name = info.name(), .dtype = dtype, .shape = shape_of(info)};
}

std::optional<DType> output_dtype(const onnx::ValueInfoProto& info) {
  const int code = info.type().tensor_type().elem_type();
  if (code == onnx::TensorProto::UNDEFINED) return std::nullopt;
  return to_dtype(code);
}

Body::Declaration to_declaration(const onnx::ValueInfoProto& info) {
  if (!output_dtype(info)) return {};
  const OnnxModel::Input declared = to_input(info);
  Body::Declaration declaration{.dtype = declared.dtype};
  for (const auto& dimension : declared.shape.value_or(std::vector<OnnxModel::Dimension>()))
    declaration.shape.push_back(dimension.length.value_or(0));
  return declaration;
}

void check_inputs(const Node& node) {
  const std::vector<Slot>& slots = node.op->inputs;
  const bool repeats = !slots.empty() && slots.back().count >= Slot::Count::one_or_more;
  if (!repeats && node.inputs.size() > slots.size())
    refuse("has {} inputs; it takes at most {}", node.inputs.size(), slots.size());
  for (std::size_t i = 0; i < std::max(slots.size(), node.inputs.size()); ++i) {
    const bool given = i < node.inputs.size() && node.inputs[i].has_value();
    const Slot::Count count = node.op->slot(i).count;
    if (!given && count != Slot::Count::optional &&
        (count != Slot::Count::any || i < node.inputs.size()))
      refuse("input {} is missing", i);
  }
}

class Loader {
 public:
  Loader(onnx::ModelProto model, Origin origin)
      : nodes_(inline_functions(model)),
        graph_(std::move(*model.mutable_graph())),
        origin_(std::move(origin)) {}

  Network load() && {
    check_support(graph_, nodes_);
    if (graph_.output().empty()) refuse("has no outputs");
    add_inputs();
    for (const onnx::TensorProto& tensor : graph_.initializer()) define(tensor.name());
    network_.nodes = to_nodes(nodes_);
    add_outputs();
    schedule(network_);
    read_initializers();
    return std::move(network_);
  }

 private:
  /// The names that one graph defines, and the values from around it that it reads.
  struct Scope {
    std::unordered_map<std::string_view, std::size_t> ids;
    std::set<std::size_t> captures;
  };

  std::size_t define(const std::string& name) {
    if (!scopes_.back().ids.emplace(name, network_.value_names.size()).second)
      refuse("the value {} is defined twice", quote(name));
    network_.value_names.push_back(name);
    return network_.value_names.size() - 1;
  }

  std::size_t look_up(const std::string& name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto found = scope->ids.find(name);
      if (found == scope->ids.end()) continue;
      for (auto inner = scopes_.rbegin(); inner != scope; ++inner)
        inner->captures.insert(found->second);
      return found->second;
    }
    refuse("the value {} is undefined", quote(name));
  }

  void add_inputs() {
    std::unordered_set<std::string_view> initialized;
    for (const onnx::TensorProto& tensor : graph_.initializer()) initialized.insert(tensor.name());
    for (const onnx::SparseTensorProto& sparse : graph_.sparse_initializer())
      initialized.insert(sparse.values().name());
    for (const onnx::ValueInfoProto& info : graph_.input()) {
      if (initialized.contains(info.name())) continue;
      define(info.name());
      network_.inputs.push_back(
          concerning("input " + quote(info.name()), [&] { return to_input(info); }));
    }
  }

  // An initializer that no output needs is not read, so it may be of any type.
  void read_initializers() {
    std::unordered_set<ValueId> needed;
    for (const Node& node : network_.nodes) {
      needed.insert(node.inputs.begin(), node.inputs.end());
      needed.insert(node.captures.begin(), node.captures.end());
    }
    for (const Network::Output& output : network_.outputs) needed.insert(output.value);
    for (onnx::TensorProto& tensor : *graph_.mutable_initializer()) {
      std::optional<Tensor>& initializer = network_.initializers.emplace_back();
      if (!needed.contains(look_up(tensor.name()))) continue;
      initializer = concerning("initializer " + quote(tensor.name()), [&] { return read(tensor); });
    }
  }

  Tensor read(onnx::TensorProto& tensor) {
    if (find_4_bit_dtype(tensor.data_type()))
      network_.packed_shapes[look_up(tensor.name())] = as_packed_bytes(tensor);
    return take_tensor(tensor, origin_);
  }

  std::vector<Node> to_nodes(const std::vector<FlatNode>& flats) {
    // Every result is named before any is read, since files are not always in order.
    std::vector<Node> nodes;
    for (const FlatNode& flat : flats) {
      Node& node = nodes.emplace_back(Node{
          .op = find_operator(operator_name(flat.proto), flat.opset), .name = name_of(flat.proto)});
      for (const std::string& output : flat.proto.output())
        node.outputs.push_back(output.empty() ? ValueId() : define(output));
    }
    for (std::size_t i = 0; i < nodes.size(); ++i)
      concerning(describe(nodes[i]), [&] { complete_node(flats[i], nodes[i]); });
    return nodes;
  }

  void complete_node(const FlatNode& flat, Node& node) {
    for (const std::string& input : flat.proto.input())
      node.inputs.push_back(input.empty() ? ValueId() : look_up(input));
    check_inputs(node);
    auto body = flat.bodies.begin();
    for (const AttributeProto& attribute : flat.proto.attribute()) {
      const std::string& name = attribute.name();
      const bool is_new =
          attribute.type() == AttributeProto::GRAPH
              ? node.bodies.emplace(name, to_body(attribute.g(), *body++, node)).second
              : node.attributes.emplace(name, to_attribute(attribute)).second;
      if (!is_new) refuse("the attribute {} is given twice", name);
    }
  }

  // Its initializers become Constant nodes.
  Body to_body(const onnx::GraphProto& graph, const std::vector<FlatNode>& flats, Node& owner) {
    scopes_.emplace_back();
    Body body;
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      body.nodes.push_back({.op = find_operator("Constant", newest_opset),
                            .name = tensor.name(),
                            .outputs = {define(tensor.name())}});
      body.nodes.back().attributes["value"] = concerning(
          "initializer " + quote(tensor.name()), [&] { return to_tensor(tensor, origin_); });
    }
    for (const onnx::ValueInfoProto& info : graph.input()) {
      if (std::ranges::count(body.nodes, info.name(), &Node::name) != 0) continue;
      body.inputs.push_back(define(info.name()));
      body.declared_inputs.push_back(to_declaration(info));
    }
    std::ranges::move(to_nodes(flats), std::back_inserter(body.nodes));
    for (const onnx::ValueInfoProto& info : graph.output()) {
      body.outputs.push_back(look_up(info.name()));
      body.declared_outputs.push_back(to_declaration(info));
    }
    std::ranges::copy(scopes_.back().captures, std::back_inserter(owner.captures));
    scopes_.pop_back();
    return body;
  }

  Attribute to_attribute(const AttributeProto& proto) const {
    switch (proto.type()) {
    case AttributeProto::INT: return proto.i();
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
    case AttributeProto::STRINGS:
      return std::vector(proto.strings().begin(), proto.strings().end());
    default: return concerning(proto.name(), [&] { return to_tensor(proto.t(), origin_); });
    }
  }

  void add_outputs() {
    for (const onnx::ValueInfoProto& info : graph_.output()) {
      concerning("output " + quote(info.name()), [&] {
        network_.outputs.push_back(
            {.value = look_up(info.name()), .dtype = output_dtype(info), .shape = shape_of(info)});
      });
    }
  }

  std::vector<FlatNode> nodes_;
  onnx::GraphProto graph_;
  Origin origin_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  Network network_;
};

}  // namespace

Network load_network(const std::string& path, const OnnxLoadOptions& options) {
  const Origin origin{.file = path, .map_external_data = options.map_external_data};
  return concerning(quote(path), [&] { return Loader(read_model(path), origin).load(); });
}

Network parse_network(std::span<const std::byte> contents) {
  return concerning("model", [&] { return Loader(parse_model(contents), {}).load(); });
}

}  // namespace braze::importer
