#pragma once

#include "frontend/path.h"

namespace braze::frontend {

/// The paths that calls of one graph have taken, or of one function with given types and static
/// values. Thread-safe.
class Paths {
 public:
  using Inputs = std::span<const Arguments::Item>;
  /// Runs the builder again, for a call whose first measured values are known.
  using Retrace =
      std::function<std::shared_ptr<const Path>(Inputs, std::span<const std::int64_t> known)>;

  /// Without `retrace`, a call that no path serves is an error.
  Paths(std::shared_ptr<Programs> programs, CompileOptions options, Retrace retrace)
      : programs_(std::move(programs)),
        options_(std::move(options)),
        retrace_(std::move(retrace)) {}

  Programs& programs() const { return *programs_; }
  void add(std::shared_ptr<const Path> path) const;

  /// `results` is null if they are to be allocated.
  std::vector<Tensor> run(Inputs inputs, const Results* results, Stream stream) const;

  /// A path, and values for its symbols.
  struct Way {
    std::shared_ptr<const Path> path;
    std::vector<std::int64_t> symbols;
  };
  /// The way that a call would try first. It reads no element.
  Way first_way(Inputs inputs) const { return choose(inputs, {}); }
  /// The way of the latest call, if that had the inputs' shapes of `start`. Otherwise `start`.
  Way latest(const Way& start) const;

  /// The programs of the segments along `way`, for dense layouts. With `all` false, it stops where
  /// the way rests on a guess.
  std::vector<Planned> plan(const Way& way, bool all) const;
  std::string dump(const Way& way, Stage stage) const;

 private:
  Way choose(Inputs inputs, std::span<const std::int64_t> known) const;

  std::shared_ptr<Programs> programs_;
  CompileOptions options_;
  Retrace retrace_;
  mutable std::mutex mutex_;
  /// The latest first.
  mutable std::vector<std::shared_ptr<const Path>> paths_;
  mutable Way latest_;
};

}  // namespace braze::frontend
