#pragma once

#include <braze/function.h>

#include <map>
#include <mutex>

#include "frontend/history.h"
#include "frontend/segmenter.h"

namespace braze::frontend {

/// Runs a function's builder for each new signature. The numbers that have changed from one to the
/// next become symbols, so most signatures give a graph that has its plans already. Thread-safe.
class Tracer {
 public:
  struct Trace {
    std::shared_ptr<const Planner> planner;
    std::vector<std::int64_t> symbols;
    /// For any values of this many of the first symbols that meet the graph's conditions, the
    /// builder would do the same.
    std::size_t free_symbols = 0;
    /// A graph with segments has this, and no planner.
    std::shared_ptr<const Path> path;
  };

  /// Throws for parameters or dynamic axes that no call could have.
  Tracer(std::vector<Function::Parameter> parameters, Function::Builder builder,
         CompileOptions options, std::source_location where);

  /// The same function, with other dynamic axes. The two share their weights.
  Tracer(const Tracer& other, std::vector<DynamicAxis> dynamic_axes);

  const std::vector<Function::Parameter>& parameters() const { return parameters_; }
  const CompileOptions& options() const { return options_; }

  /// There is an argument for each parameter.
  Trace trace(Arguments arguments) const { return trace(arguments, {}, /*needs_path=*/false); }
  /// For a call whose first measured values are `known`.
  std::shared_ptr<const Path> trace_path(Arguments arguments,
                                         std::span<const std::int64_t> known) const {
    return trace(arguments, known, /*needs_path=*/true).path;
  }
  /// A path whose only symbols are those of the dynamic axes, whatever was traced before. If the
  /// builder throws a `UsageError`, that is the path's `failure`.
  std::shared_ptr<const Path> trace_alone(Arguments arguments, bool& is_pinned) const;
  /// Whether the value of this argument is part of the signature.
  bool is_static(std::size_t position, Arguments::Item argument) const {
    const Function::Parameter& parameter = parameters_[position];
    return parameter.is_static &&
           !(parameter.may_be_large && argument.view != nullptr &&
             argument.view->shape().elements() > Function::max_static_elements);
  }

 private:
  /// Of the traces whose arguments had the same types and ranks.
  struct Histories {
    History sizes;
    /// By the number of operations, which tells most paths through a builder apart.
    std::map<std::int64_t, History> numbers;
  };

  Trace trace(Arguments arguments, std::span<const std::int64_t> known, bool needs_path) const;
  void build(Graph& graph, Arguments arguments, History sizes,
             std::span<const std::int64_t> known) const;
  /// With `is_shared`, an equal graph gets the same planner.
  std::shared_ptr<const Planner> planner_for(const GraphPart& part, bool is_shared) const;

  std::vector<Function::Parameter> parameters_;
  Function::Builder builder_;
  CompileOptions options_;
  std::source_location where_;
  std::shared_ptr<runtime::WeightStore> weights_ = std::make_shared<runtime::WeightStore>();

  mutable std::mutex mutex_;
  mutable std::map<std::string, Histories> histories_;
  /// Those of the graphs that have symbols. The signatures that use them keep them alive.
  mutable std::map<runtime::Digest, std::weak_ptr<const Planner>> planners_;
  mutable std::weak_ptr<const Planner> latest_;
};

/// A number as a view of rank 0.
inline View as_view(Arguments::Item item) {
  return item.view != nullptr ? *item.view
                              : View(item.number->data(), item.number->dtype(), Layout());
}

}  // namespace braze::frontend
