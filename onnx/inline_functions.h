// Replaces each call of a function that the model defines with the function's body.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>
#include <vector>

namespace braze::importer {

/// A node that calls none of the model's functions.
struct FlatNode {
  onnx::NodeProto proto;
  /// The version of the standard operators that its graph or function imports, or 0 for none.
  std::int64_t opset = 0;
  /// The nodes of each attribute that is a graph, which has lost them, in the attributes' order.
  std::vector<std::vector<FlatNode>> bodies = {};
};

/// Whether `domain` is that of the standard operators, which has two spellings.
inline bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// The operator's name, after its domain unless that is the standard one.
std::string operator_name(const onnx::NodeProto& node);

/// The node's own name or, if it has none, that of its first output.
std::string name_of(const onnx::NodeProto& node);

/// Moves the nodes out of the model's graph. A node of a function is named `call/node`, and its
/// values get names of their own in each call. Refuses recursion, and an expansion past the limits.
std::vector<FlatNode> inline_functions(onnx::ModelProto& model);

}  // namespace braze::importer
