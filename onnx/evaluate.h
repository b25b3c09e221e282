// The arithmetic that exporters write on shapes, done on the host so that it compiles no kernel.
#pragma once

#include <optional>
#include <string_view>

#include "node_context.h"

namespace braze::importer {

/// Computes the elements of a node whose inputs are all known. `result` is what the node's
/// translation returned, so the inputs have been checked. Returns nothing for an operator or inputs
/// that are unusual in shape arithmetic, and the caller then compiles the node.
std::optional<Tensor> evaluate_on_host(std::string_view op, const NodeContext& context,
                                       const Value& result);

}  // namespace braze::importer
