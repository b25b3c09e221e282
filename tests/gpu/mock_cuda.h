// A stand-in for libcuda.so.1. It keeps the driver's rules about contexts, handles and captures,
// moves memory, and notes each launch, but runs no kernel. A launch counts as unfinished until
// something waits for it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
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
  /// The device that has no memory pools.
  int without_pools = 1;
  /// The symbol of a function that is to fail, and its result.
  std::map<std::string, int> failures;

  /// The symbol of each call, apart from those that enter and leave a context or only ask.
  std::vector<std::string> calls;
  std::vector<Launch> launches;
  /// The devices whose contexts have been pushed, innermost last.
  std::vector<int> contexts;
  /// The size of each allocation, by its address.
  std::map<std::uint64_t, std::size_t> memory;
  /// The device of the last call.
  int last_device = -1;
  /// Launches by their number, until they are finished.
  std::map<std::size_t, Launch> unfinished;
  std::size_t launches_ever = 0;
  /// The streams that are capturing a graph, in the driver's strictest mode.
  std::set<CUstream_st*> capturing;
  /// The calling thread's.
  int capture_mode = 0;
  /// What a real driver would punish: each free of memory or code that an unfinished launch uses,
  /// and each call that invalidates a capture.
  std::vector<std::string> offences;
  int modules = 0;
  int events = 0;
  int graphs = 0;
};

[[gnu::visibility("default")]] MockCuda& mock_cuda();

}  // namespace braze::testing
