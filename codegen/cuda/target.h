// The GPU that code is generated for.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "codegen/math/elementwise.h"
#include "runtime/cuda/kernel_abi.h"

namespace braze::codegen::cuda {

namespace abi = runtime::cuda;

/// Up to this, coordinates and the arithmetic on them fit 32 bits.
inline constexpr std::int64_t max_narrow_extent = 1 << 28;

/// The threads of a block, unless its tile is small or takes much shared memory.
inline constexpr std::int64_t usual_threads = 256;

struct Chip {
  /// The compute capability: 90 for sm_90.
  int number = 0;
  /// The first version of PTX that knows it: 78 for 7.8.
  int ptx_version = 0;
  /// The most shared memory that a block can ask for.
  std::int64_t shared_bytes = 0;

  std::string name() const { return "sm_" + std::to_string(number); }
  bool has_async_copies() const { return number >= 80; }
  /// Whether `mma.sync` takes 32 bytes of each row, and so `bf16` and 8-bit integers too.
  bool has_wide_tensor_cores() const { return number >= 80; }
  /// Whether a bulk load can name its block's own shared memory. Before PTX 8.6 it must name that
  /// of a cluster of blocks, which some later chips do only through a call into the driver.
  bool has_bulk_loads_to_blocks() const { return ptx_version >= 86; }
};

/// The chips that braze compiles for, from the oldest to the newest.
llvm::ArrayRef<Chip> known_chips();
llvm::Expected<Chip> find_chip(llvm::StringRef name);
/// The newest known chip whose PTX runs on a device with this number and this much shared memory.
llvm::Expected<Chip> chip_for_device(int number, std::int64_t shared_bytes);

struct Target {
  Chip chip;
  Arithmetic arithmetic = {.fma = true, .f16_conversion = true, .rounding = true};
  abi::Assumptions assumptions;
  /// Whether to use the bulk tensor copy, which the chip then has.
  bool bulk_copies = false;

  /// Warps exchange up to 16 bytes for each of 512 threads, and the rest is for aligning scratch.
  static constexpr std::int64_t reserved_shared_bytes = 12 << 10;
  /// The shared memory that the scratch of stages may take.
  std::int64_t scratch_bytes() const { return chip.shared_bytes - reserved_shared_bytes; }
};

std::unique_ptr<llvm::TargetMachine> create_target_machine(const Chip& chip);

}  // namespace braze::codegen::cuda
