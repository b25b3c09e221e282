#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace braze::runtime {

/// A hash of 128 bits, so that two texts never share one by accident.
using Digest = std::array<std::uint64_t, 2>;

Digest digest_of(std::string_view bytes);
/// Differs from one build of braze to another, and so with the LLVM that is linked into it.
Digest digest_for_this_build(std::string_view bytes);

/// As 32 hexadecimal digits.
std::string to_hex(const Digest& digest);

}  // namespace braze::runtime
