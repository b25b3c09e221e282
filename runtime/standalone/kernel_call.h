// How machine code is called on a CPU.
#pragma once

#include <stddef.h>

#include "float_mode.h"

namespace braze::runtime {

/// Runs the tiles from `begin` up to `end`. Tiles are independent, so threads may run disjoint
/// ranges at once, each with its own `scratch`.
///
/// `arguments` holds the address of each buffer's element at coordinates zero, then the kernel's
/// parameters. A kernel that meets bad data stores a non-zero fault number in `*status`, and
/// carries on safely.
using KernelEntry = void (*)(int64_t begin, int64_t end, void* scratch, int32_t* status,
                             const int64_t* arguments);

/// Of scratch memory, and of the buffers that the runtime allocates.
inline constexpr size_t buffer_alignment = 64;

/// One launch, ready to run on any thread.
struct KernelCall {
  void operator()(int thread, int64_t begin, int64_t end) {
    const DefaultFloatMode mode;
    int32_t status = 0;
    entry(begin, end, static_cast<char*>(scratch) + (thread * scratch_step), &status, arguments);
    if (status != 0) __atomic_store_n(&fault, status, __ATOMIC_RELAXED);
  }

  KernelEntry entry;
  const int64_t* arguments;
  void* scratch;
  size_t scratch_step;
  int32_t fault = 0;
};

}  // namespace braze::runtime
