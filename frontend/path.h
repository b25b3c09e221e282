// A graph that has loops, or sizes that depend on data, runs as several *segments*: ordinary
// graphs, between which the host counts steps and reads sizes. A *path* is the segments of one
// trace. It serves the calls whose data meets the conditions of that trace.
#pragma once

#include <braze/executable.h>

#include <exception>
#include <list>

#include "frontend/programs.h"

namespace braze::frontend {

/// A place for a tensor during a call. The first are the call's inputs.
using Slot = std::size_t;

class Segment {
 public:
  /// `planner` takes the first `symbol_count` of the path's symbols.
  Segment(std::shared_ptr<const Planner> planner, std::size_t symbol_count,
          std::vector<Slot> inputs)
      : planner(std::move(planner)), symbol_count(symbol_count), inputs(std::move(inputs)) {}

  /// The program for a bound `call`, and its values there. The segment keeps the program.
  std::pair<std::shared_ptr<const Compiled>, std::vector<std::int64_t>> plan(
      std::span<const std::int64_t> symbols, const runtime::Workspace& call,
      Programs& programs) const;

  const std::shared_ptr<const Planner> planner;
  const std::size_t symbol_count;
  const std::vector<Slot> inputs;

 private:
  mutable std::mutex mutex_;
  /// The latest first.
  mutable std::list<std::shared_ptr<const Compiled>> programs_;
};

struct Loop;

/// A segment, and what the host does after it.
struct Leg {
  /// Null if there is nothing to compute.
  std::unique_ptr<const Segment> segment;
  /// Where its first outputs go. Those after them are what the leg is for: a vector of sizes, a
  /// loop's initial state, the values of a step, or the call's results.
  std::vector<Slot> kept;
  /// Whether it gives symbols their values: its segment's last output, or its loop's step count.
  bool measures = false;
  std::unique_ptr<const Loop> loop;
};

struct Loop {
  /// The first leg computes what does not depend on the step, and runs only in the first step.
  std::vector<Leg> body;
  /// One of the path's formulas.
  runtime::Number steps;
  bool may_stop = false;
  Slot step = 0;
  std::vector<Slot> state;
  std::vector<Slot> stacks;
};

struct Path {
  /// An axis of an input that gives a symbol its value.
  struct Source {
    std::size_t symbol = 0;
    std::size_t input = 0;
    int axis = 0;
  };

  /// The symbols for a call whose first measured values are `known`. It goes by their shapes.
  std::vector<std::int64_t> symbols_for(std::span<const Arguments::Item> inputs,
                                        std::span<const std::int64_t> known) const;
  /// A condition that fails, in words. Only those that need at most `known` measured values count.
  std::optional<std::string> objection(std::span<const std::int64_t> symbols,
                                       std::size_t known) const;
  /// Whether there is no `objection`.
  bool admits(std::span<const std::int64_t> symbols, std::size_t known) const;
  /// The values of the formulas of `ports`.
  std::vector<std::int64_t> values_at(std::span<const std::int64_t> symbols) const;

  /// Of the whole graph, without its conditions.
  runtime::Interface ports;
  /// For each output, which of its axes depend on data.
  std::vector<std::vector<bool>> measured_axes;
  /// The symbols as they were in the trace, and those that calls give values.
  std::vector<std::int64_t> examples;
  std::vector<Source> sources;
  std::vector<unsigned> measured;
  /// The conditions, and for each the number of measured values that it needs. They are sorted by
  /// that number.
  runtime::Formulas conditions;
  std::vector<std::size_t> needs;

  std::vector<Leg> legs;
  std::size_t slot_count = 0;
  /// The graph before it was cut, for dumps.
  std::shared_ptr<const Planner> whole;
  /// What the builder threw, if it failed after a measured value was guessed. Such a path gives no
  /// results. It only measures the true values, for the next trace.
  std::exception_ptr failure;
};

/// Runs `path`, and adds the values that it measures to `known`. Returns nothing, and has written
/// no result, if they show that this is the wrong path. `results` is null if they are to be
/// allocated.
std::optional<std::vector<Tensor>> follow(const Path& path, std::span<const Arguments::Item> inputs,
                                          const Results* results, std::vector<std::int64_t>& known,
                                          Programs& programs, const CompileOptions& options,
                                          Stream stream);

}  // namespace braze::frontend
