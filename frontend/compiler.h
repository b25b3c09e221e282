// From a graph to a program, through every stage.
#pragma once

#include <braze/graph.h>
#include <braze/options.h>

#include <memory>
#include <span>

#include "codegen/back_end_options.h"
#include "runtime/exec/program.h"

namespace braze::codegen {
class ShapeHistory;
}

namespace braze::frontend {

using codegen::BackEnd;

/// A graph as it was when this was made, ready to compile for any target and layouts. Thread-safe,
/// and cheap to copy.
class Compiler {
 public:
  /// Compilers that share one learn which extents vary, and then share machine code too.
  using History = std::shared_ptr<codegen::ShapeHistory>;
  static History new_history();

  Compiler(const Graph& graph, const CompileOptions& options, History history);

  /// With dense layouts.
  const std::vector<runtime::Port>& inputs() const;
  const std::vector<runtime::Port>& outputs() const;

  /// Also writes every stage to the folder that `BRAZE_DUMP` names, if it is set.
  runtime::Program compile(const BackEnd& back_end, std::span<const Layout> inputs,
                           std::span<const Layout> outputs) const;
  std::string dump(const BackEnd& back_end, Stage stage, std::span<const Layout> inputs,
                   std::span<const Layout> outputs) const;

 private:
  struct Snapshot;

  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace braze::frontend
