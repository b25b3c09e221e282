// Telling a graph how the memory of one call is laid out.
#pragma once

#include <braze/layout.h>

#include <span>

#include "ir/dialect/ops.h"

namespace braze::frontend {

/// Sets the `layout` of each input and output that is not row-major. A ragged input becomes its
/// table (see runtime/exec/kernel_abi.h), under the same name, and the primitives that read through
/// it.
///
/// The layouts are in the graph's order and have its shapes. No output is ragged.
void bind_layouts(ir::GraphOp graph, std::span<const Layout> inputs,
                  std::span<const Layout> outputs);

}  // namespace braze::frontend
