#pragma once

#include "compiler/export/cover.h"
#include "frontend/export/export.h"

namespace braze::frontend {

/// A path, and the sizes that take it.
struct Route {
  std::shared_ptr<const Path> path;
  /// Each of the path's symbols, as a slot of an export's formulas.
  std::vector<runtime::Number> symbols;
  /// They pass exactly where the path holds.
  std::vector<runtime::Step> tests;
  std::vector<compiler::Box> boxes;
};

/// What `formula_text` calls the symbols of an export's formulas.
std::vector<std::string> slot_names(const std::vector<compiler::Signature::Symbol>& symbols);

struct Survey {
  /// There is at least one.
  std::vector<Route> routes;
  compiler::Signature signature;
};

/// Finds the path of each size in the subject's ranges, or that it has none. Throws if a path
/// cannot be exported, or if the subject never takes the least or the greatest length of some
/// range.
Survey survey(const Subject& subject);

}  // namespace braze::frontend
