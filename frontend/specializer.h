#pragma once

#include <braze/executable.h>
#include <braze/graph.h>

#include "compiler/compiler.h"
#include "compiler/target_options.h"
#include "runtime/cache/signature_cache.h"
#include "runtime/exec/stats.h"
#include "runtime/exec/workspace.h"
#include "runtime/threads/parallel.h"

namespace braze::frontend {

/// A graph's program for one combination of layouts.
struct Compiled {
  std::vector<std::int64_t> signature;
  runtime::Program program;
  std::shared_ptr<runtime::ProgramStats> program_stats;
};

/// What all the graphs of one `Function` share, or the one of an `Executable` has to itself.
struct Programs {
  explicit Programs(const CompileOptions& options) : cache(options.max_signatures) {}

  CacheStats cache_stats() const;
  Metrics metrics() const;

  /// By the graph's number, and then layouts.
  runtime::SignatureCache<Compiled> cache;
  runtime::FunctionStats stats;
  compiler::Compiler::History history = compiler::Compiler::new_history();
  std::atomic<std::int64_t> graphs_built = 0;
};

/// How a `Function` came by a graph.
struct Provenance {
  runtime::Description arguments;
  double build_seconds = 0;
};

/// Throws in the name of `operation` for options that no graph could be compiled with.
void validate(const CompileOptions& options, const char* operation);

/// One graph, and its program for each combination of layouts that it has met. Thread-safe.
///
/// A call is described in a workspace: the caller fills `inputs`, and the `bind` functions check
/// those and the results, and fill in their layouts and addresses.
class Specializer {
 public:
  Specializer(const Graph& graph, const CompileOptions& options, std::shared_ptr<Programs> programs,
              Provenance provenance = {});

  /// From the options, or dense.
  const std::vector<runtime::Port>& default_inputs() const { return inputs_; }
  const std::vector<runtime::Port>& default_outputs() const { return outputs_; }
  Programs& programs() const { return *programs_; }

  /// A dump uses no memory, so its views may be on any device.
  enum class Memory : std::uint8_t { used, unused };
  void bind_inputs(runtime::Workspace& call, Memory memory = Memory::used) const;
  void bind_results(runtime::Workspace& call, Results results, Memory memory = Memory::used) const;
  /// Stands for inputs or results that have layouts, and no memory yet.
  static void bind_ports(runtime::Workspace& call, const std::vector<runtime::Port>& ports);

  /// For the layouts that are bound.
  std::shared_ptr<const Compiled> compiled(runtime::Workspace& call) const;
  std::string dump(Stage stage, const runtime::Workspace& call) const;

  /// These bind the call themselves. `held` is tried ahead of the cache, which may have evicted it,
  /// and has the layouts to allocate. Without it, those are the default ones.
  void run(runtime::Workspace& call, Results results, const Compiled* held = nullptr) const;
  std::vector<Tensor> call(runtime::Workspace& call, const Compiled* held = nullptr) const;
  Tensor call_for_one(runtime::Workspace& call, const Compiled* held = nullptr) const;

 private:
  runtime::cuda::Assumptions assumptions_of(const runtime::Workspace& call) const;
  runtime::Signature signature_of(runtime::Workspace& call) const;
  Scalar convert_number(std::size_t input, Scalar number) const;
  const Compiled& find_and_count(runtime::Workspace& call, const Compiled* held) const;
  /// Sets `missed` if the program is this call's own, and not one that another call made.
  std::shared_ptr<const Compiled> find_or_compile(runtime::Workspace& call, bool& missed) const;
  runtime::Program compile(const runtime::Workspace& call) const;
  std::shared_ptr<const Compiled> record_miss(const runtime::Workspace& call,
                                              runtime::Program program, double seconds) const;
  void execute(const Compiled& compiled, runtime::Workspace& call) const;

  compiler::Compiler compiler_;
  std::vector<runtime::Port> inputs_;
  std::vector<runtime::Port> outputs_;
  compiler::TargetOptions target_;
  runtime::Threading threading_;
  std::shared_ptr<Programs> programs_;
  std::int64_t number_;
  runtime::Description arguments_;
  /// Charged to the first program.
  mutable std::atomic<double> build_seconds_;
};

}  // namespace braze::frontend

/// A graph, and the program that the executable's descriptions are of.
struct braze::Executable::State {
  std::shared_ptr<const frontend::Specializer> specializer;
  std::shared_ptr<const frontend::Compiled> compiled;
};
