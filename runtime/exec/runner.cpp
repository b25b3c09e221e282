#include "runtime/exec/runner.h"

#include <braze/error.h>

#include <algorithm>
#include <optional>

#include "runtime/cuda/runner.h"
#include "runtime/exec/stopwatch.h"

namespace braze::runtime {
namespace {

std::size_t aligned(std::size_t bytes) { return round_up(bytes, buffer_alignment); }

std::uintptr_t start_of(BufferRef buffer, const Program& program, const Workspace& workspace,
                        const std::byte* temporaries) {
  switch (buffer.kind) {
  case BufferRef::Kind::input: return workspace.addresses[buffer.index];
  case BufferRef::Kind::output: return workspace.addresses[program.inputs.size() + buffer.index];
  case BufferRef::Kind::constant:
    return reinterpret_cast<std::uintptr_t>(program.constants[buffer.index].data());
  default: return reinterpret_cast<std::uintptr_t>(temporaries);
  }
}

}  // namespace

std::uintptr_t address_of(BufferRef buffer, const Program& program, const Workspace& workspace,
                          const std::byte* temporaries) {
  return start_of(buffer, program, workspace, temporaries) +
         buffer.byte_offset.at(workspace.values);
}

bool is_needless(const Launch& launch, const Program& program, const Workspace& workspace,
                 const std::byte* temporaries) {
  return launch.only_copies && address_of(launch.buffers[0], program, workspace, temporaries) ==
                                   address_of(launch.buffers[1], program, workspace, temporaries);
}

std::size_t scratch_bytes(const Program& program, Values values) {
  std::int64_t most = 0;
  for (const Launch& launch : program.launches)
    most = std::max(most, launch.scratch_bytes.at(values));
  return program.temporary_bytes.at(values) + (program.device == Device::cpu ? most : 0);
}

int threads_for(const Launch& launch, const Threading& threading, Values values) {
  const std::int64_t tiles = launch.tiles.at(values);
  return tiles > 1 ? threading.threads_for(tiles, launch.cycles.at(values)) : 1;
}

void run_program(const Program& program, const Threading& threading, Workspace& workspace,
                 std::span<std::atomic<std::int64_t>> nanoseconds) {
  if (program.device != Device::cpu) return cuda::run_program(program, workspace, nanoseconds);

  // All threads' scratch comes from the caller's workspace, so that a worker never allocates.
  const Values values = workspace.values;
  std::size_t all_scratch = 0;
  for (const Launch& launch : program.launches) {
    if (const std::size_t bytes = aligned(launch.scratch_bytes.at(values)); bytes > 0)
      all_scratch = std::max(all_scratch, threads_for(launch, threading, values) * bytes);
  }
  std::byte* const scratch = workspace.memory(all_scratch + program.temporary_bytes.at(values));
  const std::byte* const temporaries = scratch + all_scratch;

  std::vector<std::int64_t>& arguments = workspace.kernel_arguments;
  for (const Launch& launch : program.launches) {
    if (is_needless(launch, program, workspace, temporaries)) continue;
    arguments.clear();
    for (const BufferRef buffer : launch.buffers)
      arguments.push_back(address_of(buffer, program, workspace, temporaries));
    for (const Number parameter : launch.parameters) arguments.push_back(parameter.at(values));

    KernelCall call{.entry = program.code[launch.code].entry,
                    .arguments = arguments.data(),
                    .scratch = scratch,
                    .scratch_step = aligned(launch.scratch_bytes.at(values))};
    const std::int64_t tiles = launch.tiles.at(values);
    const int threads = threads_for(launch, threading, values);
    std::optional<Stopwatch> stopwatch;
    if (!nanoseconds.empty()) stopwatch.emplace();
    if (threads > 1) {
      for_each_tile(threading, threads, tiles, std::ref(call));
    } else if (tiles > 0) {
      call(0, 0, tiles);
    }
    if (stopwatch) nanoseconds[&launch - program.launches.data()] += stopwatch->elapsed().count();
    if (call.fault != 0) throw RuntimeError(launch.faults.at(call.fault - 1).message_at(values));
  }
}

}  // namespace braze::runtime
