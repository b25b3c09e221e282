#pragma once

#include <braze/options.h>

#include <functional>

namespace braze::compiler {

/// Writes every stage of one compilation to the folder that `BRAZE_DUMP` names, if it is set.
void write_dump_files(const std::function<std::string(Stage)>& dump);

}  // namespace braze::compiler
