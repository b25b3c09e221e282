#include "inline_functions.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::NodeProto;
template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// A few functions that each call the next twice expand to more nodes than memory holds.
constexpr std::size_t node_limit = 100'000;
constexpr std::size_t byte_limit = std::size_t{256} << 20;
constexpr std::size_t depth_limit = 100;
constexpr std::size_t graph_depth_limit = 16;

// These fields are newer than the ONNX 1.12 that Debian has, so they are read by their numbers.
enum class NewField : std::uint8_t {
  node_overload = 8,
  function_attribute_proto = 11,
  function_overload = 13,
};

std::vector<std::string> values_of(const google::protobuf::Message& message, NewField wanted) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == static_cast<int>(wanted) &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

// The domain, name and overload by which a node finds its function.
using FunctionId = std::tuple<std::string, std::string, std::string>;

FunctionId function_id(const std::string& domain, const std::string& name,
                       const std::vector<std::string>& overload) {
  return {is_standard(domain) ? "" : domain, name, overload.empty() ? "" : overload.back()};
}

// Of several imports of the standard operators, the highest holds.
std::int64_t opset_of(const Repeated<onnx::OperatorSetIdProto>& imports, std::int64_t fallback) {
  std::int64_t highest = 0;
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (is_standard(opset.domain())) highest = std::max(highest, opset.version());
  }
  if (highest > newest_opset)
    refuse("has opset {}; the newest that braze knows is {}", highest, newest_opset);
  return highest == 0 ? fallback : highest;
}

// What the names in a function's body stand for during one call.
struct Scope {
  /// The empty name, of an input or output that is omitted, stands for itself.
  std::unordered_map<std::string, std::string> values = {{"", ""}};
  /// An attribute that is neither given nor has a default is empty.
  std::unordered_map<std::string, std::optional<AttributeProto>> attributes;
};

class Inliner {
 public:
  explicit Inliner(const onnx::ModelProto& model) : opset_(opset_of(model.opset_import(), 0)) {
    for (const FunctionProto& function : model.functions()) {
      const FunctionId id = function_id(function.domain(), function.name(),
                                        values_of(function, NewField::function_overload));
      if (!functions_.emplace(id, &function).second)
        refuse("the function {} is defined twice", quote(function.name()));
    }
    if (!functions_.empty()) reserve_names(model.graph());
  }

  std::vector<FlatNode> flatten(Repeated<NodeProto>& nodes) && {
    for (NodeProto& node : nodes) add(std::move(node), opset_);
    return std::move(flat_);
  }

 private:
  void reserve_names(const onnx::GraphProto& graph) {
    for (const onnx::ValueInfoProto& info : graph.input()) names_.insert(info.name());
    for (const onnx::ValueInfoProto& info : graph.output()) names_.insert(info.name());
    for (const onnx::TensorProto& tensor : graph.initializer()) names_.insert(tensor.name());
    for (const NodeProto& node : graph.node()) {
      names_.insert(node.input().begin(), node.input().end());
      names_.insert(node.output().begin(), node.output().end());
      for (const AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) reserve_names(attribute.g());
      }
    }
  }

  // A model may carry a definition of a standard operator, for engines that lack it.
  const FunctionProto* find_function(const NodeProto& node, std::int64_t opset) const {
    if (functions_.empty()) return nullptr;
    if (is_standard(node.domain()) && find_operator(node.op_type(), opset) != nullptr)
      return nullptr;
    const auto found = functions_.find(
        function_id(node.domain(), node.op_type(), values_of(node, NewField::node_overload)));
    return found == functions_.end() ? nullptr : found->second;
  }

  void add(NodeProto node, std::int64_t opset) {
    if (const FunctionProto* function = find_function(node, opset)) {
      expand(node, *function);
      return;
    }
    FlatNode flat{.proto = std::move(node), .opset = opset};
    for (AttributeProto& attribute : *flat.proto.mutable_attribute()) {
      if (attribute.type() != AttributeProto::GRAPH) continue;
      if (++graph_depth_ > graph_depth_limit)
        refuse("its graphs are nested past the limit of {}", graph_depth_limit);
      std::vector<FlatNode> outside = std::exchange(flat_, {});
      for (NodeProto& inner : *attribute.mutable_g()->mutable_node()) add(std::move(inner), opset);
      flat.bodies.push_back(std::exchange(flat_, std::move(outside)));
      --graph_depth_;
    }
    flat_.push_back(std::move(flat));
  }

  void expand(const NodeProto& call, const FunctionProto& function) {
    if (std::ranges::count(open_calls_, &function) != 0)
      refuse("the function {} is recursive", quote(function.name()));
    if (open_calls_.size() == depth_limit)
      refuse("its functions are nested past the limit of {} calls", depth_limit);
    charge(function.node_size(), function.SpaceUsedLong());

    const std::string name = name_of(call);
    const std::string subject = "the function " + quote(function.name());
    const std::int64_t opset =
        concerning(subject, [&] { return opset_of(function.opset_import(), opset_); });
    Scope scope;
    concerning(fmt::format("{} at node {}", subject, quote(name)), [&] {
      bind_attributes(call, function, scope);
      bind_values(call, function, scope);
    });
    open_calls_.push_back(&function);
    for (const NodeProto& node : function.node()) add(instantiate(node, name, scope), opset);
    open_calls_.pop_back();
  }

  static void bind_attributes(const NodeProto& call, const FunctionProto& function, Scope& scope) {
    for (const std::string& name : function.attribute()) scope.attributes[name];
    for (const std::string& bytes : values_of(function, NewField::function_attribute_proto)) {
      AttributeProto fallback;
      if (!fallback.ParseFromString(bytes)) refuse("the default of an attribute is malformed");
      scope.attributes[fallback.name()] = fallback;
    }
    for (const AttributeProto& given : call.attribute()) {
      const auto found = scope.attributes.find(given.name());
      if (found == scope.attributes.end()) refuse("has no attribute {}", quote(given.name()));
      found->second = given;
    }
  }

  void bind_values(const NodeProto& call, const FunctionProto& function, Scope& scope) {
    if (call.input_size() > function.input_size())
      refuse("is given {} inputs; it takes at most {}", call.input_size(), function.input_size());
    if (call.output_size() > function.output_size())
      refuse("is asked for {} outputs; it has {}", call.output_size(), function.output_size());
    for (int i = 0; i < function.input_size(); ++i)
      scope.values.emplace(function.input(i), i < call.input_size() ? call.input(i) : "");
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty()) continue;
      if (scope.values.emplace(function.output(i), call.output(i)).second) continue;
      // This output is also an input or an earlier output, so it has a name already.
      NodeProto copy;
      copy.set_op_type("Identity");
      copy.add_input(rename(function.output(i), scope));
      copy.add_output(call.output(i));
      flat_.push_back({.proto = std::move(copy), .opset = newest_opset});
    }
  }

  NodeProto instantiate(const NodeProto& node, const std::string& call_name, Scope& scope) {
    NodeProto copy = node;
    copy.set_name(call_name + "/" + name_of(node));
    charge(0, copy.name().size());
    for (std::string& input : *copy.mutable_input()) input = rename(input, scope);
    for (std::string& output : *copy.mutable_output()) output = rename(output, scope);
    copy.clear_attribute();
    for (const AttributeProto& attribute : node.attribute()) {
      const std::string& reference = attribute.ref_attr_name();
      if (reference.empty()) {
        AttributeProto& own = *copy.add_attribute() = attribute;
        if (own.has_g()) instantiate(*own.mutable_g(), call_name, scope);
      } else if (const std::optional<AttributeProto>& value = scope.attributes[reference]) {
        charge(0, value->SpaceUsedLong());
        (*copy.add_attribute() = *value).set_name(attribute.name());
      }
    }
    return copy;
  }

  void instantiate(onnx::GraphProto& graph, const std::string& call_name, Scope& scope) {
    for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
      for (onnx::ValueInfoProto& info : *values) info.set_name(rename(info.name(), scope));
    }
    for (onnx::TensorProto& tensor : *graph.mutable_initializer())
      tensor.set_name(rename(tensor.name(), scope));
    for (NodeProto& node : *graph.mutable_node()) node = instantiate(node, call_name, scope);
    charge(graph.node_size(), 0);
  }

  const std::string& rename(const std::string& name, Scope& scope) {
    auto [entry, needs_name] = scope.values.try_emplace(name);
    while (needs_name) {
      entry->second = fmt::format("{}#{}", name, ++renamed_);
      needs_name = names_.contains(entry->second);
    }
    charge(0, entry->second.size());
    return entry->second;
  }

  void charge(std::size_t nodes, std::size_t bytes) {
    nodes_ += nodes;
    bytes_ += bytes;
    if (nodes_ > node_limit) refuse("its functions expand past the limit of {} nodes", node_limit);
    if (bytes_ > byte_limit)
      refuse("its functions expand past the limit of {} MiB", byte_limit >> 20);
  }

  std::int64_t opset_;
  std::map<FunctionId, const FunctionProto*> functions_;
  /// The values of the model's own graph, whose names the values of functions must avoid.
  std::unordered_set<std::string> names_;
  std::vector<const FunctionProto*> open_calls_;
  std::size_t graph_depth_ = 0;
  std::size_t renamed_ = 0;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
  std::vector<FlatNode> flat_;
};

}  // namespace

std::string operator_name(const NodeProto& node) {
  return is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

std::string name_of(const NodeProto& node) {
  if (!node.name().empty()) return node.name();
  const auto named = std::ranges::find_if_not(node.output(), &std::string::empty);
  return named == node.output().end() ? "" : *named;
}

std::vector<FlatNode> inline_functions(onnx::ModelProto& model) {
  return Inliner(model).flatten(*model.mutable_graph()->mutable_node());
}

}  // namespace braze::importer
