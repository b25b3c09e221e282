#pragma once

#include <braze/executable.h>
#include <braze/graph.h>

#include "frontend/compiler.h"
#include "runtime/counter.h"
#include "runtime/parallel.h"
#include "runtime/signature_cache.h"
#include "runtime/workspace.h"

namespace braze::frontend {

/// Behind `CacheStats`. All the graphs of one `Function` share them.
struct CacheCounters {
  CacheStats read() const { return {.hits = hits.total(), .compilations = compilations}; }

  runtime::SpreadCounter hits;
  std::atomic<std::int64_t> compilations = 0;
};

/// Throws in the name of `operation` for options that no graph could be compiled with.
void validate(const CompileOptions& options, const char* operation);

/// One graph, and its program for each combination of layouts that it has met. Thread-safe.
///
/// A call is described in a workspace: the caller fills `inputs`, and the `bind` functions check
/// those and the results, and fill in their layouts and addresses.
class Specializer {
 public:
  Specializer(const Graph& graph, const CompileOptions& options,
              std::shared_ptr<CacheCounters> counters);

  /// From the options, or dense.
  const std::vector<runtime::Port>& default_inputs() const { return inputs_; }
  const std::vector<runtime::Port>& default_outputs() const { return outputs_; }
  CacheStats cache_stats() const { return counters_->read(); }

  void bind_inputs(runtime::Workspace& call) const;
  void bind_results(runtime::Workspace& call, Results results) const;
  /// Stands for inputs or results that have layouts, and no memory yet.
  static void bind_ports(runtime::Workspace& call, const std::vector<runtime::Port>& ports);

  /// For the layouts that are bound. The program lives as long as the specializer.
  const runtime::Program& program(runtime::Workspace& call) const;
  std::string dump(Stage stage, const runtime::Workspace& call) const;

  /// These bind the call themselves. `outputs` gives the layouts to allocate.
  void run(runtime::Workspace& call, Results results) const;
  std::vector<Tensor> call(runtime::Workspace& call,
                           const std::vector<runtime::Port>& outputs) const;
  Tensor call_for_one(runtime::Workspace& call, const std::vector<runtime::Port>& outputs) const;

 private:
  Scalar convert_number(std::size_t input, Scalar number) const;
  const runtime::Program& counted_program(runtime::Workspace& call) const;
  const runtime::Program& compile(const runtime::Workspace& call, bool& compiled) const;

  Compiler compiler_;
  std::vector<runtime::Port> inputs_;
  std::vector<runtime::Port> outputs_;
  /// For each input, the integer types that its value must fit.
  std::vector<std::vector<DType>> used_as_;
  Device device_;
  runtime::Threading threading_;
  std::shared_ptr<CacheCounters> counters_;
  mutable runtime::SignatureCache<runtime::Program> programs_;
};

}  // namespace braze::frontend

/// A graph, and the program that the executable's descriptions are of.
struct braze::Executable::State {
  std::shared_ptr<const frontend::Specializer> specializer;
  const runtime::Program& program;
};
