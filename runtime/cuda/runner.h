#pragma once

#include <atomic>
#include <span>

#include "runtime/exec/program.h"
#include "runtime/exec/workspace.h"

namespace braze::runtime::cuda {

/// Null unless replaying the plan's launches as a whole is faster than queueing each of them.
std::shared_ptr<Replayer> replayer_for(const Plan& plan, Device device);

/// What holds of the addresses in `call`, whose last `outputs` are those of results. An address
/// that is still null will be a new tensor's.
Assumptions assumptions_of(const Workspace& call, std::size_t outputs);

/// As `runtime::run_program`, but only queues the kernels in `call.stream`. It waits for them if
/// one may report a fault, or they are timed.
void run_program(const Program& program, Workspace& call,
                 std::span<std::atomic<std::int64_t>> nanoseconds = {});

}  // namespace braze::runtime::cuda
