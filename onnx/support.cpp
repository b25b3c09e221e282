#include "support.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_set>
#include <utility>

#include "errors.h"
#include "operator.h"
#include "tensor_proto.h"

namespace braze::importer {
namespace {

using onnx::AttributeProto;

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
  case Holds::words: return AttributeProto::STRINGS;
  case Holds::graph: return AttributeProto::GRAPH;
  case Holds::tensor: break;
  }
  return AttributeProto::TENSOR;
}

// What braze lacks of an attribute, such as `mode=cubic`.
std::optional<std::string> lack_in(const Operator& op, const AttributeProto& attribute) {
  const std::string& name = attribute.name();
  const AttributeRule* rule = find_rule(op, name);
  if (rule == nullptr) return "attribute " + quote_if_odd(name);
  if (!attribute.ref_attr_name().empty()) return name + " as a reference outside a function";
  if (!attribute.ints().empty() && !attribute.floats().empty())
    return name + " partly of type INTS";
  if (attribute.type() != proto_type(rule->holds))
    return name + " of type " + AttributeProto::AttributeType_Name(attribute.type());
  if (rule->holds == Holds::element_type && !find_dtype(attribute.i()))
    return name + "=" + type_name(attribute.i());
  if (rule->holds == Holds::tensor && !find_dtype(attribute.t().data_type()))
    return name + " of type " + type_name(attribute.t().data_type());
  if (rule->choices.empty()) return std::nullopt;
  for (const std::string& word : attribute.strings()) {
    if (std::ranges::count(rule->choices, word) == 0) return name + "=" + quote_if_odd(word);
  }
  if (rule->holds == Holds::words) return std::nullopt;
  const std::string value =
      rule->holds == Holds::word ? attribute.s() : std::to_string(attribute.i());
  if (std::ranges::count(rule->choices, value) != 0) return std::nullopt;
  return name + "=" + quote_if_odd(value);
}

std::vector<std::string> lacks_in(const onnx::NodeProto& node, std::int64_t opset) {
  const std::string name = operator_name(node);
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

void count_lacks(const std::vector<FlatNode>& nodes, std::map<std::string, int>& counts,
                 std::unordered_set<std::string_view>& read) {
  for (const auto& [node, opset, bodies] : nodes) {
    for (const std::string& lack : lacks_in(node, opset)) ++counts[lack];
    read.insert(node.input().begin(), node.input().end());
    for (const std::vector<FlatNode>& body : bodies) count_lacks(body, counts, read);
  }
}

}  // namespace

void check_support(const onnx::GraphProto& graph, const std::vector<FlatNode>& nodes) {
  std::map<std::string, int> counts;
  std::unordered_set<std::string_view> read;
  count_lacks(nodes, counts, read);
  for (const onnx::ValueInfoProto& output : graph.output()) read.insert(output.name());
  for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
    if (read.contains(sparse.values().name())) ++counts["sparse initializers"];
  }
  if (counts.empty()) return;

  std::vector<std::string> items;
  items.reserve(counts.size());
  for (const auto& [lack, count] : counts) items.push_back(fmt::format("{} ({})", lack, count));
  // ONNX's parser takes `alpha: float = 2`, which its own printer writes, for an integer.
  const bool has_stray_integer = std::ranges::any_of(items, [](const std::string& item) {
    return item.find(" of type INT ") != std::string::npos ||
           item.find(" of type INTS ") != std::string::npos;
  });
  refuse("uses what braze lacks: {}{}", fmt::join(items, ", "),
         has_stray_integer ? "; in ONNX's text syntax, a float needs a decimal point" : "");
}

}  // namespace braze::importer
