#pragma once

#include <cstdint>
#include <string>

namespace braze::runtime {

/// What a back end's objects are, and what a machine must have to run them.
struct Machine {
  enum class Kind : std::uint8_t {
    cpu,           ///< Object files that each define a `KernelEntry`.
    gpu,           ///< PTX.
    emulated_gpu,  ///< Object files that each define a `cuda::EmulatedEntry`.
  };

  Kind kind = Kind::cpu;
  /// LLVM's name for the CPU, or empty for the one that ran the compiler.
  std::string cpu;
  /// The GPU's compute capability: 90 for sm_90.
  int chip = 0;
  /// The shared memory that the GPU must be able to give a block.
  std::int64_t shared_bytes = 0;
};

}  // namespace braze::runtime
