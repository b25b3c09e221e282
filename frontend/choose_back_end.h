#pragma once

#include <memory>

#include "codegen/back_end_options.h"

namespace braze::frontend {

/// Throws in the name of `operation` for options that name no back end. Asks no driver.
void validate_back_end(const codegen::BackEndOptions& options, const char* operation);

std::shared_ptr<const codegen::BackEnd> choose_back_end(const codegen::BackEndOptions& options);

}  // namespace braze::frontend
