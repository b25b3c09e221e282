#pragma once

#include <string>

#include "ir/dialect/ops.h"

namespace braze::ir {

/// A Graphviz picture of a fused graph: a box for each kernel, and in it a node for each stage.
std::string to_dot(GraphOp graph);

}  // namespace braze::ir
