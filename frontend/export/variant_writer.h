#pragma once

#include "compiler/export/library_writer.h"
#include "frontend/export/survey.h"

namespace braze::frontend {

/// The plans of a route's segments for one class of sizes, in an export's tables.
struct WrittenVariant {
  /// Its `ranges` are for the caller to fill in.
  compiler::tables::Variant variant;
  /// Copies of the variant's lists, which the tables hold only as bytes.
  std::vector<runtime::Step> checks;
  std::vector<runtime::Step> sizing_steps;
  /// For each output, the inputs that it may be in place of. Absent if it has no elements.
  std::vector<std::optional<std::vector<std::size_t>>> overwrites;
};

/// Compiles `route` for the sizes at `point`. What `follow` does during a call is decided here:
/// each tensor between segments gets a place in the workspace.
WrittenVariant write_variant(const Route& route, const compiler::Point& point,
                             const codegen::BackEnd& back_end, const compiler::Signature& signature,
                             compiler::LibraryWriter& library);

}  // namespace braze::frontend
