#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/standalone/steps.h"

namespace braze::compiler {

/// As `(n_height + 1) / 2`, for a number of `steps` whose symbols have these names. It is empty if
/// it would be too long to read.
std::string formula_text(runtime::Number number, std::span<const runtime::Step> steps,
                         std::span<const std::string> symbols);

}  // namespace braze::compiler
