// What a call does when its arguments and results share memory.
#pragma once

#include "runtime/exec/program.h"
#include "runtime/exec/workspace.h"

namespace braze::runtime {

/// Throws unless each element of a result can be written on its own.
void check_result_layout(const std::string& name, const Layout& layout);

/// Makes a run behave as if all inputs were read first. Throws if two outputs share an element. An
/// input that the kernels could overwrite too early is copied, its address in `call` is replaced,
/// and its memory is returned. On a GPU the copies are made, and later freed, in the order of the
/// call's stream.
std::vector<std::shared_ptr<std::byte>> resolve_aliasing(const Program& program, Workspace& call);

}  // namespace braze::runtime
