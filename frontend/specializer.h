#pragma once

#include "frontend/binding.h"
#include "frontend/shortcuts.h"

namespace braze::frontend {

/// What a `Specializer` needs to know about the trace that built its graph.
struct Provenance {
  runtime::Description arguments;
  double build_seconds = 0;
  /// Set if the graph holds for the other signatures of a family too.
  std::optional<Family> family;
};

/// A graph at one value of each symbol, and its program for each combination of layouts that it has
/// met. Thread-safe.
class Specializer {
 public:
  /// Throws unless `symbols` meet the graph's conditions. Of `options`, it takes the layouts.
  Specializer(std::shared_ptr<const Planner> planner, std::vector<std::int64_t> symbols,
              const CompileOptions& options, std::shared_ptr<Programs> programs,
              Provenance provenance = {});

  /// From the options, or dense.
  std::span<const Layout> default_inputs() const { return inputs_; }
  std::span<const Layout> default_outputs() const { return outputs_; }
  const runtime::Interface& interface() const { return planner_->interface(); }
  Programs& programs() const { return *programs_; }
  Binder binder() const { return {interface(), values_, planner_->device()}; }

  /// Whether the call's arguments give the family's symbols other values than this has.
  bool is_for_other_sizes(runtime::Workspace& call) const;
  /// The same graph at the sizes of such a call.
  std::shared_ptr<const Specializer> resized(const runtime::Workspace& call) const;

  /// For the layouts that are bound.
  std::shared_ptr<const Compiled> compiled(runtime::Workspace& call) const;
  std::string dump(Stage stage, const runtime::Workspace& call) const;

  /// Binds and counts a call. `results` is null if they are to be allocated. `held` is tried ahead
  /// of the cache, which may have evicted it, and has the layouts to allocate. Without it, those
  /// are the default ones.
  const Compiled& bind(runtime::Workspace& call, const Results* results,
                       const Compiled* held = nullptr) const;

 private:
  runtime::Signature signature_of(runtime::Workspace& call) const;
  /// Sets `missed` if the signature is new, and no other call has counted it.
  std::shared_ptr<const Compiled> find_or_compile(runtime::Workspace& call, bool& missed) const;

  std::shared_ptr<const Planner> planner_;
  std::vector<std::int64_t> symbols_;
  /// The values of the graph's own formulas at `symbols_`.
  std::vector<std::int64_t> values_;
  std::vector<Layout> inputs_;
  std::vector<Layout> outputs_;
  std::shared_ptr<Programs> programs_;
  std::int64_t number_;
  runtime::Description arguments_;
  std::optional<Family> family_;
  /// The time that tracing took. The first miss reports it, and sets it to zero.
  mutable std::atomic<double> build_seconds_;
};

}  // namespace braze::frontend
