// The arithmetic that exporters write on shapes, done on the host so that it compiles no kernel.
#pragma once

#include <optional>
#include <string_view>

#include "node_context.h"

namespace braze::importer {

struct TensorType {
  DType dtype = DType::i64;
  Shape shape;
};

/// Computes the elements of a node whose inputs are all known. `result` is the type that the node's
/// translation returned, so the inputs have been checked. Returns nothing for an operator or inputs
/// that are unusual in shape arithmetic, and the caller then compiles the node.
std::optional<Tensor> evaluate_on_host(std::string_view op, const NodeContext& context,
                                       const TensorType& result);

/// The same for a node with formulas among its data. Returns nothing if there are none, or if the
/// result cannot be written as formulas.
std::optional<Value> evaluate_formulas(std::string_view op, const NodeContext& context,
                                       const TensorType& result);

}  // namespace braze::importer
