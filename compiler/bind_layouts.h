// Telling a graph how the memory of one call is laid out.
#pragma once

#include <braze/layout.h>
#include <mlir/Pass/Pass.h>

#include <span>

#include "ir/index/size.h"

namespace braze::compiler {

struct PortLayout {
  /// The layout in the call at hand.
  Layout example;
  /// Its strides as formulas. A dense layout has none.
  ir::Extents strides;
};

/// The pass sets the `layout` of each input and output that is not row-major. A ragged input
/// becomes its table (see runtime/tensor/ragged_table.h), under the same name, and the primitives
/// that read through it.
///
/// The layouts are in the graph's order, have its shapes, and outlive the pass. No output is
/// ragged.
std::unique_ptr<mlir::Pass> create_bind_layouts(std::span<const PortLayout> inputs,
                                                std::span<const PortLayout> outputs);

}  // namespace braze::compiler
