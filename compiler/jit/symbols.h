#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace braze::compiler {

/// Names a kernel's machine code for `gdb`, until the result is destroyed, and for `perf` if
/// `BRAZE_PERF_MAP` is set.
std::shared_ptr<const void> publish_symbol(std::string_view name, std::uintptr_t address,
                                           std::size_t size);

}  // namespace braze::compiler
