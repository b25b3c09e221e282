#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

/// libFuzzer's own mutation of bytes.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,  // NOLINT
                                        std::size_t capacity);

namespace braze::fuzz {

/// A size, an axis or a count: usually small, and otherwise at the edge of some type or limit.
inline std::int64_t some_number(std::minstd_rand& random) {
  constexpr std::array<std::int64_t, 12> edges = {13,       64,        257,       4097,
                                                  1 << 20,  INT32_MAX, 1L << 32,  1L << 45,
                                                  1L << 62, INT64_MAX, INT64_MIN, -99};
  return random() % 3 != 0 ? static_cast<std::int64_t>(random() % 11) - 2
                           : edges[random() % edges.size()];
}

}  // namespace braze::fuzz
