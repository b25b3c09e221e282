// A compiled graph: the plan that the compiler makes, and the program that the runtime runs.
#pragma once

#include <braze/tensor.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/cuda/kernel_abi.h"
#include "runtime/exec/kernel_abi.h"

namespace braze::runtime {

/// An argument or a result.
struct Port {
  std::string name;
  DType dtype = DType::f32;
  Layout layout;
  /// Whether the kernels may leave some elements of this result unwritten.
  bool partly_written = false;
  /// The integer and boolean types that this scalar argument is implicitly cast to. Its value must
  /// fit each of them.
  std::vector<DType> used_as;
  /// The ascending positions of the arguments whose very elements this result may be, without a
  /// copy.
  std::vector<std::size_t> overwrites;
};

/// Where one of a kernel's buffers is found.
struct BufferRef {
  enum class Kind : std::uint8_t { input, output, constant, temporary };
  Kind kind = Kind::input;
  /// A position in the program's list; for a temporary, a byte offset into the call's block.
  std::size_t index = 0;
  /// How far into that buffer the kernel's part starts.
  std::int64_t byte_offset = 0;
};

/// One kernel, and what to call it with.
struct Launch {
  /// The position of the kernel's code in the program, and of its object in an artifact.
  std::size_t code = 0;
  std::vector<BufferRef> buffers;
  std::vector<std::int64_t> parameters;
  std::int64_t tiles = 0;
  /// The scratch memory of each thread or, on a GPU, the shared memory of each block.
  std::size_t scratch_bytes = 0;
  /// The estimated time of all the tiles on one core.
  std::int64_t cycles = 0;
  /// Fault number `n` means `faults[n - 1]`.
  std::vector<std::string> faults;
  /// Only a GPU uses this. There, each tile is a block of threads.
  cuda::BlockInterface block;

  /// These are only reported, as in `KernelMetrics`.
  std::string name;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  int lanes = 1;
};

/// What to launch, and on which memory. It is plain data, and holds no machine code.
struct Plan {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Tensor> constants;
  /// The size of the one block that holds every tensor passed between kernels.
  std::size_t temporary_bytes = 0;
  /// The launches run in this order.
  std::vector<Launch> launches;
};

/// Machine code that is ready to run. Several launches may share it.
struct Code {
  /// Null on a GPU.
  KernelEntry entry = nullptr;
  /// Keeps `entry` loaded, or is what a GPU's driver launches.
  std::shared_ptr<const void> handle;
};

/// A plan whose code and constants have been loaded on a device.
struct Program : Plan {
  std::vector<Code> code;
  Device device;
};

}  // namespace braze::runtime
