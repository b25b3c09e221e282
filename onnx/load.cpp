// From protobuf to a `Network`. All that can be checked without the arguments is checked here.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "errors.h"
#include "network.h"
#include "operator.h"
#include "tensor_proto.h"

namespace braze::importer {
namespace {

using onnx::AttributeProto;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::int64_t opset_of(const onnx::ModelProto& model) {
  if (!model.has_graph() || model.opset_import().empty())
    refuse("is truncated, or is not an ONNX model: it needs a graph and an opset");
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (!is_standard(opset.domain())) continue;
    if (opset.version() > newest_opset)
      refuse("has opset {}; the newest that braze knows is {}", opset.version(), newest_opset);
    return opset.version();
  }
  return 0;
}

std::string quote_if_odd(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_';
  };
  return !name.empty() && std::ranges::all_of(name, is_plain) ? name : quote(name);
}

const AttributeRule* find_rule(const Operator& op, std::string_view name) {
  const auto rule = std::ranges::find(op.attributes, name, &AttributeRule::name);
  return rule == op.attributes.end() ? nullptr : &*rule;
}

AttributeProto::AttributeType proto_type(Holds holds) {
  switch (holds) {
  case Holds::integer:
  case Holds::element_type: return AttributeProto::INT;
  case Holds::real: return AttributeProto::FLOAT;
  case Holds::word: return AttributeProto::STRING;
  case Holds::integers: return AttributeProto::INTS;
  case Holds::reals: return AttributeProto::FLOATS;
  case Holds::tensor: break;
  }
  return AttributeProto::TENSOR;
}

// What braze lacks of an attribute, such as `mode=cubic`.
std::optional<std::string> lack_in(const Operator& op, const AttributeProto& attribute) {
  const std::string& name = attribute.name();
  const AttributeRule* rule = find_rule(op, name);
  if (rule == nullptr) return "attribute " + quote_if_odd(name);
  if (attribute.type() != proto_type(rule->holds))
    return name + " of type " + AttributeProto::AttributeType_Name(attribute.type());
  if (rule->holds == Holds::element_type && !find_dtype(attribute.i()))
    return name + "=" + type_name(attribute.i());
  if (rule->holds == Holds::tensor && !find_dtype(attribute.t().data_type()))
    return name + " of type " + type_name(attribute.t().data_type());
  if (rule->choices.empty()) return std::nullopt;
  const std::string value =
      rule->holds == Holds::word ? attribute.s() : std::to_string(attribute.i());
  if (std::ranges::count(rule->choices, value) != 0) return std::nullopt;
  return name + "=" + quote_if_odd(value);
}

std::vector<std::string> lacks_in(const onnx::NodeProto& node, std::int64_t opset) {
  const std::string& name = node.op_type();
  if (!is_standard(node.domain())) return {quote_if_odd(node.domain() + "." + name)};
  const Operator* op = find_operator(name, opset);
  if (op == nullptr) {
    if (find_operator(name, newest_opset) == nullptr) return {quote_if_odd(name)};
    return {fmt::format("{} in opset {}", name, opset)};
  }

  std::vector<std::string> lacks;
  for (const AttributeProto& attribute : node.attribute()) {
    if (const std::optional<std::string> lack = lack_in(*op, attribute))
      lacks.push_back(fmt::format("{} with {}", name, *lack));
  }
  int outputs = node.output_size();
  while (outputs > 0 && node.output(outputs - 1).empty()) --outputs;
  if (std::cmp_greater(outputs, op->max_outputs))
    lacks.push_back(fmt::format("{} with {} outputs", name, outputs));
  return lacks;
}

void check_support(const onnx::GraphProto& graph, std::int64_t opset) {
  std::map<std::string, int> counts;
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& lack : lacks_in(node, opset)) ++counts[lack];
  }
  if (graph.sparse_initializer_size() != 0)
    counts["sparse initializers"] = graph.sparse_initializer_size();
  if (counts.empty()) return;

  std::vector<std::string> items;
  items.reserve(counts.size());
  for (const auto& [lack, count] : counts) items.push_back(fmt::format("{} ({})", lack, count));
  refuse("uses what braze lacks: {}", fmt::join(items, ", "));
}

OnnxModel::Input to_input(const onnx::ValueInfoProto& info) {
  if (!info.type().has_tensor_type()) refuse("is not a tensor");
  const onnx::TypeProto::Tensor& type = info.type().tensor_type();
  OnnxModel::Input input{.name = info.name(), .dtype = to_dtype(type.elem_type())};
  if (!type.has_shape()) return input;
  if (type.shape().dim_size() > max_rank)
    refuse("has rank {}; the limit is {}", type.shape().dim_size(), max_rank);

  // Converters write -1 and "?" for a length that they do not know.
  std::vector<OnnxModel::Dimension>& shape = input.shape.emplace();
  for (const onnx::TensorShapeProto::Dimension& declared : type.shape().dim()) {
    OnnxModel::Dimension& dimension = shape.emplace_back();
    if (declared.has_dim_value() && declared.dim_value() >= 0)
      dimension.length = declared.dim_value();
    if (declared.dim_param() != "?") dimension.symbol = declared.dim_param();
  }
  return input;
}

std::optional<DType> output_dtype(const onnx::ValueInfoProto& info) {
  const int code = info.type().tensor_type().elem_type();
  if (code == onnx::TensorProto::UNDEFINED) return std::nullopt;
  return to_dtype(code);
}

void check_inputs(const Node& node) {
  const std::vector<Slot>& slots = node.op->inputs;
  const bool repeats = !slots.empty() && slots.back().count == Slot::Count::one_or_more;
  if (!repeats && node.inputs.size() > slots.size())
    refuse("has {} inputs; it takes at most {}", node.inputs.size(), slots.size());
  for (std::size_t i = 0; i < std::max(slots.size(), node.inputs.size()); ++i) {
    const bool given = i < node.inputs.size() && node.inputs[i].has_value();
    if (!given && node.op->slot(i).count != Slot::Count::optional) refuse("input {} is missing", i);
  }
}

class Loader {
 public:
  Loader(const onnx::ModelProto& model, Folder folder)
      : graph_(model.graph()), opset_(opset_of(model)), folder_(std::move(folder)) {}

  Network load() && {
    check_support(graph_, opset_);
    if (graph_.output().empty()) refuse("has no outputs");
    add_inputs();
    add_initializers();
    // Every result is named before any is read, since files are not always in order.
    for (const onnx::NodeProto& proto : graph_.node()) add_node(proto);
    for (int i = 0; i < graph_.node_size(); ++i) {
      Node& node = network_.nodes[i];
      concerning(describe(node), [&] { complete_node(graph_.node(i), node); });
    }
    add_outputs();
    schedule(network_);
    return std::move(network_);
  }

 private:
  std::size_t define(const std::string& name) {
    if (!ids_.emplace(name, ids_.size()).second)
      refuse("the value {} is defined twice", quote(name));
    network_.value_names.push_back(name);
    return ids_.size() - 1;
  }

  std::size_t look_up(const std::string& name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) refuse("the value {} is undefined", quote(name));
    return found->second;
  }

  void add_inputs() {
    std::unordered_set<std::string_view> initialized;
    for (const onnx::TensorProto& tensor : graph_.initializer()) initialized.insert(tensor.name());
    for (const onnx::ValueInfoProto& info : graph_.input()) {
      if (initialized.contains(info.name())) continue;
      define(info.name());
      network_.inputs.push_back(
          concerning("input " + quote(info.name()), [&] { return to_input(info); }));
    }
  }

  void add_initializers() {
    for (const onnx::TensorProto& tensor : graph_.initializer()) {
      define(tensor.name());
      network_.initializers.push_back(concerning("initializer " + quote(tensor.name()),
                                                 [&] { return to_tensor(tensor, folder_); }));
    }
  }

  void add_node(const onnx::NodeProto& proto) {
    Node node{.op = find_operator(proto.op_type(), opset_), .name = proto.name()};
    for (const std::string& output : proto.output()) {
      node.outputs.push_back(output.empty() ? ValueId() : define(output));
      if (node.name.empty()) node.name = output;
    }
    network_.nodes.push_back(std::move(node));
  }

  void complete_node(const onnx::NodeProto& proto, Node& node) const {
    for (const std::string& input : proto.input())
      node.inputs.push_back(input.empty() ? ValueId() : look_up(input));
    check_inputs(node);
    for (const AttributeProto& attribute : proto.attribute()) {
      if (!node.attributes.emplace(attribute.name(), to_attribute(attribute)).second)
        refuse("the attribute {} is given twice", attribute.name());
    }
  }

  Attribute to_attribute(const AttributeProto& proto) const {
    switch (proto.type()) {
    case AttributeProto::INT: return proto.i();
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
    default: return concerning(proto.name(), [&] { return to_tensor(proto.t(), folder_); });
    }
  }

  void add_outputs() {
    for (const onnx::ValueInfoProto& info : graph_.output()) {
      concerning("output " + quote(info.name()), [&] {
        network_.outputs.push_back({.value = look_up(info.name()), .dtype = output_dtype(info)});
      });
    }
  }

  const onnx::GraphProto& graph_;
  std::int64_t opset_;
  Folder folder_;
  std::unordered_map<std::string_view, std::size_t> ids_;
  Network network_;
};

}  // namespace

Network load_network(const std::string& path) {
  return concerning(quote(path), [&] {
    onnx::ModelProto model;
    read_message(path, "model", model);
    return Loader(model, folder_of(path)).load();
  });
}

Network parse_network(std::span<const std::byte> contents) {
  return concerning("model", [&] {
    onnx::ModelProto model;
    if (contents.size() > INT_MAX)
      refuse("has {} bytes; the limit of an ONNX model is 2 GiB", contents.size());
    if (!model.ParseFromArray(contents.data(), static_cast<int>(contents.size())))
      refuse("is truncated, or is not an ONNX model");
    return Loader(model, std::nullopt).load();
  });
}

}  // namespace braze::importer
