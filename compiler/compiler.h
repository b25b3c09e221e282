// A graph in, an artifact out. This header includes no MLIR, so that the code that serves calls
// needs none.
#pragma once

#include <braze/options.h>

#include <memory>
#include <mutex>
#include <span>

#include "compiler/artifact.h"
#include "runtime/cache/weight_store.h"

namespace mlir {
class Operation;
}

namespace braze::codegen {
class BackEnd;
class ShapeHistory;
}  // namespace braze::codegen

namespace braze::compiler {

/// A graph whose context other threads may be using.
struct SharedGraph {
  /// A `braze.graph`.
  mlir::Operation* graph;
  /// Guards the graph's context, and keeps it alive.
  std::shared_ptr<std::mutex> mutex;
  /// The tensors that the graph names. The mutex guards this list too.
  const std::vector<runtime::Weight>* weights;
  /// Has those weights, and takes what is computed from them.
  std::shared_ptr<runtime::WeightStore> store;
};

/// Holds a copy of a graph, and compiles it for any target and layouts. Thread-safe, and cheap to
/// copy.
class Compiler {
 public:
  /// Compilers that share a history learn which extents vary, and then share machine code too.
  using History = std::shared_ptr<codegen::ShapeHistory>;
  static History new_history();

  /// Of `options`, only `fuse`, `math`, `threads` and `parallel_for` apply.
  Compiler(const SharedGraph& graph, const CompileOptions& options, History history);

  /// The graph's arguments and results, with dense layouts.
  const std::vector<runtime::Port>& inputs() const;
  const std::vector<runtime::Port>& outputs() const;
  runtime::WeightStore& weight_store() const;

  /// Also writes every stage to the folder that `BRAZE_DUMP` names, if it is set. This may call the
  /// options' `parallel_for`, so the caller must hold no `runtime::Lock` or `runtime::ForkDelay`.
  Artifact compile(const codegen::BackEnd& back_end, std::span<const Layout> inputs,
                   std::span<const Layout> outputs) const;
  std::string dump(const codegen::BackEnd& back_end, Stage stage, std::span<const Layout> inputs,
                   std::span<const Layout> outputs) const;

 private:
  struct Snapshot;

  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace braze::compiler
