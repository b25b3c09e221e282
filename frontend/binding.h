// A call is described in a workspace. The caller fills its `inputs`. Binding checks those and the
// results against a graph's ports, and fills in their layouts and addresses.
#pragma once

#include "runtime/exec/program.h"
#include "runtime/exec/workspace.h"

namespace braze::frontend {

struct Binder {
  void bind_inputs(runtime::Workspace& call) const;
  void bind_results(runtime::Workspace& call, Results results) const;

  const runtime::Interface& ports;
  runtime::Values values;
  /// Where every view must be. A dump uses no memory, so it has none.
  std::optional<Device> device;
};

/// Stands for inputs or results that have layouts, and no memory yet.
void bind_layouts(runtime::Workspace& call, std::span<const Layout> layouts);

}  // namespace braze::frontend
