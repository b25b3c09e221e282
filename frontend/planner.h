#pragma once

#include <mutex>

#include "compiler/compiler.h"
#include "compiler/target_options.h"
#include "runtime/exec/stats.h"
#include "runtime/exec/workspace.h"

namespace braze::frontend {

/// A program, and the values of its formulas in one call.
struct Planned {
  std::shared_ptr<const runtime::Program> program;
  std::vector<std::int64_t> values;
};

/// One graph, and its plan for each class of sizes and layouts that it has met. Thread-safe.
class Planner {
 public:
  /// `cause` says why the first plan is needed.
  Planner(compiler::Compiler compiler, const CompileOptions& options, std::string cause);

  const runtime::Interface& interface() const { return compiler_.interface(); }
  /// The same, for those who must not keep the graph and its weights alive.
  const std::shared_ptr<const runtime::Interface>& shared_interface() const { return interface_; }
  const compiler::Compiler& compiler() const { return compiler_; }
  Device device() const { return target_.device; }
  runtime::cuda::Assumptions assumptions_of(const runtime::Workspace& call) const;

  /// These take the values of the graph's symbols, and a call whose layouts are bound. A new plan
  /// is recorded in `stats`, and is kept for as long as the caller keeps it.
  Planned find_or_plan(std::span<const std::int64_t> symbols, const runtime::Workspace& call,
                       runtime::FunctionStats& stats) const;
  std::string dump(Stage stage, std::span<const std::int64_t> symbols,
                   const runtime::Workspace& call) const;
  /// The graph as it was built, with its symbols.
  std::string dump_symbolically() const;

 private:
  struct Search;

  Search search(std::span<const std::int64_t> symbols, const runtime::Workspace& call) const;
  void check_results(const runtime::Workspace& call) const;

  compiler::Compiler compiler_;
  std::shared_ptr<const runtime::Interface> interface_ =
      std::make_shared<const runtime::Interface>(interface());
  compiler::TargetOptions target_;
  mutable std::mutex mutex_;
  mutable std::string cause_;
  /// Oldest first.
  mutable std::vector<std::weak_ptr<const runtime::Program>> programs_;
};

/// Throws in the name of `operation` for options that no graph could be compiled with.
void validate(const CompileOptions& options, const char* operation);

}  // namespace braze::frontend
