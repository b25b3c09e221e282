#pragma once

#include <cstdint>

namespace braze::runtime {

/// Folds one word into a hash. Cheap enough for every call; keys are compared in full as well.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

}  // namespace braze::runtime
