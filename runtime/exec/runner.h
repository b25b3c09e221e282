#pragma once

#include <atomic>
#include <span>

#include "runtime/exec/program.h"
#include "runtime/exec/workspace.h"
#include "runtime/threads/parallel.h"

namespace braze::runtime {

std::uintptr_t address_of(BufferRef buffer, const Program& program, const Workspace& workspace,
                          const std::byte* temporaries);

/// Whether `launch` would copy a buffer onto itself.
bool is_needless(const Launch& launch, const Program& program, const Workspace& workspace,
                 const std::byte* temporaries);

/// The memory that a call needs for its temporaries and, on the CPU, for one thread's scratch.
std::size_t scratch_bytes(const Program& program, Values values);

/// How many of a CPU's threads repay their cost.
int threads_for(const Launch& launch, const Threading& threading, Values values);

/// Runs the kernels with `workspace.values` on `workspace.addresses`, which suit the program's
/// ports and have been through `resolve_aliasing`. Throws a `RuntimeError` if a kernel reports a
/// fault. Unless `nanoseconds` is empty, each kernel's time is added to its place there.
void run_program(const Program& program, const Threading& threading, Workspace& workspace,
                 std::span<std::atomic<std::int64_t>> nanoseconds = {});

}  // namespace braze::runtime
