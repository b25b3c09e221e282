// Loops whose body is built and compiled once, however many steps they take.
//
// A body may use any `Expr` of the graph. What it computes can leave it only through its
// `LoopStep`, and its sizes cannot depend on the step's data. The state keeps its types and shapes,
// so half floats are rounded at each step. A loop takes at most 2^30 steps, and loops nest 16 deep.
#pragma once

#include <braze/symbolic.h>

#include <functional>
#include <vector>

namespace braze {

/// What one step gives. A whole loop gives its last state, and each output of all its steps,
/// stacked along a new first axis.
struct LoopStep {
  std::vector<Expr> state = {};
  std::vector<Expr> outputs = {};
};

/// Takes the state, and one item of each sequence.
using ScanBody =
    std::function<LoopStep(const std::vector<Expr>& state, const std::vector<Expr>& items)>;

/// The options of `scan`.
struct ScanOptions {
  /// Whether to start with the last items. Each output still lies where its items do.
  bool reverse = false;
};

/// Steps along the first axis of `sequences`, which are equally long. There is at least one.
BRAZE_API LoopStep scan(const ScanBody& body, const std::vector<Expr>& initial,
                        const std::vector<Expr>& sequences, const ScanOptions& options = {},
                        std::source_location where = std::source_location::current());

/// Takes the state, and the number of the step as an `i64` that counts from 0.
using LoopBody = std::function<LoopStep(const std::vector<Expr>& state, const Expr& step)>;

/// Takes `steps` steps, or none if that is negative.
BRAZE_API LoopStep loop(const Graph& graph, const LoopBody& body, const std::vector<Expr>& initial,
                        const symbolic::Dim& steps,
                        std::source_location where = std::source_location::current());

/// Steps for as long as the first state, a `bool` of rank 0, is true, but at most `max_steps`
/// times. The length of its stacked outputs depends on data. A call throws if it would pass the
/// limit.
BRAZE_API LoopStep loop_while(const LoopBody& body, const std::vector<Expr>& initial,
                              const symbolic::Dim& max_steps = INT64_MAX,
                              std::source_location where = std::source_location::current());

}  // namespace braze
