// The parts of runtime/standalone that go into each export. The build embeds them.
#pragma once

#include <string_view>

namespace braze::compiler {

/// The text of context.h.
std::string_view standalone_header();
/// The object file of run.cpp.
std::string_view standalone_object(bool is_for_aarch64);

}  // namespace braze::compiler
