#pragma once

#include "codegen/back_end.h"
#include "codegen/cpu/target.h"

namespace braze::codegen::cpu {

/// `target` is what `find_target` gave for `name`, with any changes that the options make.
std::unique_ptr<BackEnd> make_back_end(Target target, std::string name);

}  // namespace braze::codegen::cpu
