#pragma once

#include <braze/metrics.h>

#include "frontend/planner.h"
#include "runtime/cache/signature_cache.h"

namespace braze::frontend {

class Shortcuts;

/// A plan at the sizes and layouts of one signature.
struct Compiled : Planned {
  std::span<const Layout> inputs() const {
    return std::span(*layouts).first(program->inputs.size());
  }
  std::span<const Layout> outputs() const {
    return std::span(*layouts).last(program->outputs.size());
  }

  std::vector<std::int64_t> signature;
  std::shared_ptr<const std::vector<Layout>> layouts;
  std::shared_ptr<runtime::ProgramStats> program_stats;
  runtime::Describer describer;
};

/// What all the graphs of one `Function` share, or the one of an `Executable` has to itself.
struct Programs {
  Programs(const CompileOptions& options, bool has_dynamic_axes);
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  ~Programs();

  /// These make a call that has been bound, and has its values. `call` allocates the results.
  void run(const Compiled& compiled, runtime::Workspace& call) const;
  std::vector<Tensor> call(const Compiled& compiled, runtime::Workspace& call) const;
  Tensor call_for_one(const Compiled& compiled, runtime::Workspace& call) const;

  /// Starts the statistics of a program at the sizes and layouts of a bound call. `arguments` and
  /// `ports` describe that call.
  std::shared_ptr<const Compiled> adopt(Planned planned, const runtime::Workspace& call,
                                        const runtime::Description& arguments,
                                        std::shared_ptr<const runtime::Interface> ports);

  CacheStats cache_stats() const;
  Metrics metrics() const;

  runtime::Threading threading;
  Math math;
  /// By the specializer's number, and then layouts.
  runtime::SignatureCache<Compiled> cache;
  runtime::FunctionStats stats;
  /// Null unless axes are declared dynamic.
  std::unique_ptr<Shortcuts> shortcuts;
  std::atomic<std::int64_t> specializers_made = 0;

 private:
  void execute(const Compiled& compiled, runtime::Workspace& call) const;
};

/// Throws unless there is exactly one.
Tensor only_result(std::vector<Tensor> results);

}  // namespace braze::frontend
