// Exporting takes three steps. `survey` traces until it knows a path for each size in the ranges.
// Each path then gets as many variants as it takes for their plans to cover its sizes, for each
// CPU. Those are the JIT's own artifacts, which `LibraryWriter` writes out.
#pragma once

#include <braze/aot.h>

#include "compiler/export/signature.h"
#include "frontend/tracer.h"

namespace braze::frontend {

/// A function or a graph that is to be exported.
struct Subject {
  struct Traced {
    std::shared_ptr<const Path> path;
    /// Whether the path holds only at the sizes that it was traced with.
    bool is_pinned = false;
  };

  /// In the order in which the inputs first name them, which is that of `Path::sources`.
  std::vector<compiler::Signature::Symbol> symbols;
  CompileOptions options;
  /// Takes a length for each symbol. A graph gives its one path, even if that does not hold.
  std::function<Traced(std::span<const std::int64_t> lengths)> trace;
};

/// It refers to `arguments`. Throws if `ranges` are malformed, or name what is not there.
Subject subject_of(const Tracer& tracer, Arguments arguments, const std::vector<DimRange>& ranges);
Subject subject_of(const Graph& graph, const CompileOptions& options,
                   const std::vector<DimRange>& ranges);

ExportedLibrary export_subject(const Subject& subject, const ExportOptions& options);

}  // namespace braze::frontend
