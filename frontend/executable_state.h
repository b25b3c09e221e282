#pragma once

#include <braze/executable.h>

#include "frontend/paths.h"
#include "frontend/specializer.h"

/// A compiled graph. An ordinary graph has the first three fields, and a graph with segments has
/// the last two.
struct braze::Executable::State {
  /// Binds and counts a call, as `Specializer::bind` does.
  const frontend::Compiled& bind(runtime::Workspace& call, Arguments arguments,
                                 const Results* results) const;
  /// Makes a call along `paths`.
  std::vector<Tensor> follow(Arguments arguments, const Results* results, Stream stream) const;
  /// The program of each segment, or the graph's only one.
  std::vector<frontend::Planned> all_programs() const;
  frontend::Programs& programs() const {
    return paths ? paths->programs() : specializer->programs();
  }

  std::shared_ptr<const frontend::Specializer> specializer;
  /// The program that `inputs`, `outputs` and `dump` describe.
  std::shared_ptr<const frontend::Compiled> compiled;
  /// Whether the graph is a `Graph` with symbols, and so takes other sizes too.
  bool is_dynamic = false;

  std::shared_ptr<const frontend::Paths> paths = {};
  /// The path and the sizes that the executable was made for.
  frontend::Paths::Way start = {};
};
