#include "compiler/export/standalone_files.h"

asm(R"(
  .pushsection .rodata
  .balign 8
braze_x86_begin:
  .incbin "standalone-x86_64.o"
braze_x86_end:
  .balign 8
braze_aarch64_begin:
  .incbin "standalone-aarch64.o"
braze_aarch64_end:
braze_context_begin:
  .incbin "context.h"
braze_context_end:
  .popsection
)");

#pragma GCC visibility push(hidden)
extern "C" const char braze_x86_begin[], braze_x86_end[];
extern "C" const char braze_aarch64_begin[], braze_aarch64_end[];
extern "C" const char braze_context_begin[], braze_context_end[];
#pragma GCC visibility pop

namespace braze::compiler {

std::string_view standalone_header() { return {+braze_context_begin, +braze_context_end}; }

std::string_view standalone_object(bool is_for_aarch64) {
  if (is_for_aarch64) return {+braze_aarch64_begin, +braze_aarch64_end};
  return {+braze_x86_begin, +braze_x86_end};
}

}  // namespace braze::compiler
