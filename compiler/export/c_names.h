// Users' names, as C identifiers.
#pragma once

#include "compiler/export/signature.h"

namespace braze::compiler {

/// Throws unless a program in C or C++ can have a function of this name.
void check_function_name(const std::string& name);

/// Distinct identifiers that resemble the names. With a `prefix`, none is a keyword or a common
/// macro.
std::vector<std::string> identifiers(std::string_view prefix,
                                     const std::vector<Signature::Tensor>& tensors);
std::vector<std::string> identifiers(const std::vector<Signature::Symbol>& symbols);

}  // namespace braze::compiler
