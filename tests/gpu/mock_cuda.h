// A stand-in for libcuda.so.1. It keeps the driver's rules about contexts and handles, moves
// memory, and notes each launch, but runs no kernel.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/cuda/libcuda.h"

namespace braze::testing {

struct MockCuda {
  struct Launch {
    std::string ptx;
    unsigned blocks;
    unsigned threads;
    unsigned shared_bytes;
    CUstream_st* stream;
    /// The first word of each that the PTX declares.
    std::vector<std::uint64_t> parameters;
  };

  int version = 13000;
  /// The chip of each device.
  std::vector<int> chips = {90, 86, 70};
  /// The symbol of a function that is to fail, and its result.
  std::map<std::string, int> failures;

  /// The symbol of each call, apart from those that enter and leave a context.
  std::vector<std::string> calls;
  std::vector<Launch> launches;
  /// The devices whose contexts have been pushed, innermost last.
  std::vector<int> contexts;
  /// The size of each allocation, by its address.
  std::map<std::uint64_t, std::size_t> memory;
  /// The device of the last call.
  int last_device = -1;
  int modules = 0;
  int events = 0;
};

[[gnu::visibility("default")]] MockCuda& mock_cuda();

}  // namespace braze::testing
