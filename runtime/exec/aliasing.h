// What a call does when its arguments and results share memory.
#pragma once

#include <span>

#include "runtime/exec/program.h"
#include "runtime/tensor/memory.h"

namespace braze::runtime {

/// Throws unless each element of a result can be written on its own.
void check_result_layout(const std::string& name, const Layout& layout);

/// Makes a run behave as if all inputs were read first. `addresses` has one for each input and then
/// each output. Throws if two outputs share an element. An input that the kernels could overwrite
/// too early is copied, its address is replaced, and its memory is returned; otherwise nothing is
/// allocated. On a GPU the copies are made, and later freed, in the order of `stream`.
std::vector<std::shared_ptr<std::byte>> resolve_aliasing(const Program& program,
                                                         std::span<std::uintptr_t> addresses,
                                                         Stream stream = nullptr);

}  // namespace braze::runtime
