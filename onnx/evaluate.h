// The arithmetic that exporters write on shapes, done on the host so that it compiles no kernel.
#pragma once

#include <optional>
#include <string_view>

#include "node_context.h"

namespace braze::importer {

/// The elements of `result`, which is what the translation of `context` returned. So the operands
/// have been checked, and all are known. Absent for an operator, or for operands, that are unusual
/// in shape arithmetic.
std::optional<Tensor> evaluate_on_host(std::string_view op, const NodeContext& context,
                                       const Value& result);

}  // namespace braze::importer
