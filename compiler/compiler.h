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
}  // namespace braze::codegen

namespace braze::compiler {

struct SymbolTable;

/// A graph whose context other threads may be using.
struct SharedGraph {
  /// A `braze.graph`.
  mlir::Operation* graph;
  /// Guards the graph's context, and keeps it alive.
  std::shared_ptr<std::mutex> mutex;
  /// The mutex guards these two as well: the graph's symbols, and the tensors that it names.
  const SymbolTable* symbols;
  const std::vector<runtime::Weight>* weights;
  /// Has those weights, and takes what is computed from them.
  std::shared_ptr<runtime::WeightStore> store;
};

/// The call that a plan is made for.
struct Call {
  /// The value of each of the graph's symbols. They meet its conditions.
  std::span<const std::int64_t> symbols;
  std::span<const Layout> inputs;
  std::span<const Layout> outputs;
  /// A plan that `suits` these layouts but does not serve the call, or null. Strides that have
  /// changed since then become symbols.
  const runtime::Plan* earlier = nullptr;
  /// Symbols that will take too many values for a short row to get a plan for each.
  std::span<const unsigned> wide_symbols = {};
};

/// Holds a copy of a graph, and compiles it for any target, sizes and layouts. Thread-safe, and
/// cheap to copy.
class Compiler {
 public:
  /// Of `options`, only `fuse`, `math`, `threads` and `parallel_for` apply.
  Compiler(const SharedGraph& graph, const CompileOptions& options);

  /// The graph's conditions, and its ports, with dense layouts.
  const runtime::Interface& interface() const;
  /// The values of the symbols that the graph was built with.
  std::vector<std::int64_t> examples() const;
  runtime::WeightStore& weight_store() const;

  /// Also writes every stage to the folder that `BRAZE_DUMP` names, if it is set. This may call the
  /// options' `parallel_for`, so the caller must hold no `runtime::Lock` or `runtime::ForkDelay`.
  Artifact compile(const codegen::BackEnd& back_end, const Call& call) const;
  std::string dump(const codegen::BackEnd& back_end, Stage stage, const Call& call) const;

 private:
  struct Snapshot;

  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace braze::compiler
