#pragma once

#include <braze/function.h>

#include <map>
#include <mutex>

#include "frontend/history.h"
#include "frontend/planner.h"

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
  };

  /// Throws for parameters or dynamic axes that no call could have.
  Tracer(std::vector<Function::Parameter> parameters, Function::Builder builder,
         CompileOptions options, std::source_location where);

  const std::vector<Function::Parameter>& parameters() const { return parameters_; }
  const CompileOptions& options() const { return options_; }

  /// There is an argument for each parameter.
  Trace trace(Arguments arguments) const;

 private:
  /// Of the traces whose arguments had the same types and ranks.
  struct Histories {
    History sizes;
    /// By the number of operations, which tells most paths through a builder apart.
    std::map<std::int64_t, History> numbers;
  };

  Graph build(Arguments arguments, History sizes) const;
  std::shared_ptr<const Planner> planner_for(const Graph& graph,
                                             std::span<const std::int64_t> symbols) const;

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
