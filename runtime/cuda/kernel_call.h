#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/cuda/kernel_abi.h"

namespace braze::runtime::cuda {

struct Grid {
  std::int64_t blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;

  bool operator==(const Grid&) const = default;
};

/// One launch of a kernel, with the values of its parameters: first the maps, and then the words.
struct KernelCall {
  /// The address of each parameter, as the driver takes them. They last until the next change.
  void** parameters() {
    addresses.clear();
    for (TensorMap& map : maps) addresses.push_back(&map);
    for (std::int64_t& word : words) addresses.push_back(&word);
    return addresses.data();
  }
  std::size_t parameter_bytes() const {
    return std::span(maps).size_bytes() + std::span(words).size_bytes();
  }
  bool operator==(const KernelCall& other) const {
    return kernel == other.kernel && grid == other.grid && words == other.words &&
           maps == other.maps;
  }

  /// What `load_ptx` gave or, for the emulator, points to an `EmulatedKernel`.
  const void* kernel = nullptr;
  Grid grid;
  std::vector<TensorMap> maps;
  std::vector<std::int64_t> words;
  /// Only `parameters` uses this, so that a warm call need not allocate.
  std::vector<void*> addresses;
};

}  // namespace braze::runtime::cuda
