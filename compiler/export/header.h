#pragma once

#include "compiler/export/signature.h"

namespace braze::compiler {

/// The C99 header of an export. `weights_bytes` is the size of the file that calls need, or 0.
std::string write_header(const Signature& signature, const std::vector<std::string>& cpus,
                         std::size_t weights_bytes);

}  // namespace braze::compiler
