#pragma once

#include "runtime/cuda/driver.h"

namespace braze::runtime::cuda {

/// Runs each block in turn on the calling thread, with a fiber for each of its threads. Throws a
/// `RuntimeError` at the first thing that a GPU would trap on, hang at, or get wrong by chance.
void run_grid(EmulatedEntry entry, const Grid& grid, void* const* parameters);

}  // namespace braze::runtime::cuda
