// Tells a user everything in a model that braze lacks, in one message.
#pragma once

#include "inline_functions.h"

namespace braze::importer {

/// Refuses a graph unless the table of operators covers all of `nodes` and their attributes.
void check_support(const onnx::GraphProto& graph, const std::vector<FlatNode>& nodes);

}  // namespace braze::importer
