#include "runtime/cuda/runner.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/cuda/driver.h"
#include "runtime/exec/runner.h"
#include "runtime/fail.h"
#include "runtime/tensor/ragged_table.h"

namespace braze::runtime::cuda {
namespace {

/// Queueing fewer launches than this costs no more than updating and launching a CUDA graph.
constexpr std::size_t fewest_replayed_launches = 4;

/// A kernel cannot read the host's memory. So a scalar argument gets a null address, since it is
/// passed by value, and a ragged batch gets the address of its table's copy on the device.
void replace_host_addresses(const Program& program, Workspace& call) {
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    std::uintptr_t& address = call.addresses[i];
    if (call.inputs[i].view == nullptr) {
      address = 0;
    } else if (program.inputs[i].layout.is_ragged()) {
      address = reinterpret_cast<const std::int64_t*>(address)[ragged::twin_address];
    }
  }
}

std::int64_t bits_of(const Workspace& call, std::size_t input) {
  std::int64_t bits = 0;
  if (call.inputs[input].view == nullptr)
    std::memcpy(&bits, call.numbers[input].data(), size_of(call.numbers[input].dtype()));
  return bits;
}

void describe(KernelCall& result, Driver& driver, const Program& program, const Launch& launch,
              const Workspace& call, const std::byte* temporaries, const std::byte* status) {
  result.kernel = program.code[launch.code].handle.get();
  result.grid = {launch.tiles.at(call.values), launch.block.threads,
                 static_cast<std::size_t>(launch.scratch_bytes.at(call.values))};
  // The driver checks the other limits, but it takes this number in 32 bits, where it could wrap.
  if (result.grid.blocks > max_blocks) {
    fail<RuntimeError>("a launch has {} blocks, past CUDA's limit of {}", result.grid.blocks,
                       max_blocks);
  }
  std::vector<std::int64_t>& words = result.words;
  words.clear();
  for (const BufferRef buffer : launch.buffers)
    words.push_back(address_of(buffer, program, call, temporaries));
  for (const std::size_t position : launch.block.numbers)
    words.push_back(bits_of(call, launch.buffers[position].index));
  words.push_back(reinterpret_cast<std::intptr_t>(status));
  for (const Number parameter : launch.parameters) words.push_back(parameter.at(call.values));

  result.maps.clear();
  for (const TensorTiling& tiling : launch.block.tilings)
    result.maps.push_back(driver.encode(tiling, reinterpret_cast<void*>(words[tiling.buffer])));
}

void enqueue(Driver& driver, KernelCall& call, std::size_t table_bytes, Stream stream) {
  const Loan table(driver, table_bytes, stream);
  if (table.data() != nullptr) {
    driver.write(table.data(), call.words, stream);
    call.words.assign(1, reinterpret_cast<std::intptr_t>(table.data()));
  }
  driver.launch(call.kernel, call.grid, call.parameters(), call.parameter_bytes(), stream);
}

}  // namespace

std::shared_ptr<Replayer> replayer_for(const Plan& plan, Device device) {
  // A table is filled between launches, and a graph holds only the launches.
  const auto has_table = [](const Launch& launch) { return launch.block.table_bytes > 0; };
  if (plan.launches.size() < fewest_replayed_launches ||
      std::ranges::any_of(plan.launches, has_table))
    return nullptr;
  return Driver::of(device).make_replayer();
}

Assumptions assumptions_of(const Workspace& call, std::size_t outputs) {
  const std::span<const std::uintptr_t> results = std::span(call.addresses).last(outputs);
  Assumptions assumptions;
  for (std::size_t i = 0; i < call.addresses.size(); ++i) {
    const std::uintptr_t address = call.addresses[i];
    const Layout& layout = *call.layouts[i];
    const bool is_number = i < call.inputs.size() && call.inputs[i].view == nullptr;
    if (address == 0 || is_number || layout.is_ragged() || layout.span() == 0) continue;
    if (layout.span() > 1 && address % vector_bytes != 0) assumptions.aligned = false;
    if (i + outputs < call.addresses.size() && std::ranges::count(results, address) != 0)
      assumptions.disjoint = false;
  }
  return assumptions;
}

void run_program(const Program& program, Workspace& call,
                 std::span<std::atomic<std::int64_t>> nanoseconds) {
  Driver& driver = Driver::of(program.device);
  replace_host_addresses(program, call);
  const WorkScope work(driver, call.stream);

  // Each kernel has a status word of its own, so that one wait serves them all.
  const std::vector<Launch>& launches = program.launches;
  const bool may_fault = std::ranges::any_of(launches, [](auto& k) { return !k.faults.empty(); });
  if (may_fault && driver.is_capturing(call.stream)) {
    fail<RuntimeError>(
        "a call that checks indices waits for its stream, so it cannot be captured in a CUDA "
        "graph; OutOfRange::clamp and OutOfRange::fill need no check");
  }
  const std::size_t status_bytes = may_fault ? launches.size() * sizeof(std::int32_t) : 0;
  const std::size_t temporary_bytes = program.temporary_bytes.at(call.values);
  const Loan memory(driver, temporary_bytes + status_bytes, call.stream);
  std::byte* const statuses = memory.data() + temporary_bytes;
  driver.zero(statuses, status_bytes, call.stream);

  std::vector<KernelCall>& calls = call.kernel_calls;
  if (calls.size() < launches.size()) calls.resize(launches.size());
  const bool waits_for_all = nanoseconds.empty() && program.replayer != nullptr;
  std::size_t waiting = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (is_needless(launches[i], program, call, memory.data())) continue;
    KernelCall& next = calls[waiting];
    describe(next, driver, program, launches[i], call, memory.data(),
             may_fault ? statuses + (i * sizeof(std::int32_t)) : nullptr);
    const auto launch = [&] { enqueue(driver, next, launches[i].block.table_bytes, call.stream); };
    if (waits_for_all) {
      ++waiting;
    } else if (nanoseconds.empty()) {
      launch();
    } else {
      nanoseconds[i] += std::llround(1e9 * driver.time(std::ref(launch), call.stream));
    }
  }
  const std::span<KernelCall> all = std::span(calls).first(waiting);
  if (!all.empty() && !program.replayer->replay(all, call.stream)) {
    for (KernelCall& each : all) enqueue(driver, each, /*table_bytes=*/0, call.stream);
  }
  if (!may_fault) return;

  auto* const faults = reinterpret_cast<std::int32_t*>(call.memory(status_bytes));
  driver.copy(faults, statuses, status_bytes, call.stream);
  driver.synchronize(call.stream);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (faults[i] != 0)
      throw RuntimeError(launches[i].faults.at(faults[i] - 1).message_at(call.values));
  }
}

}  // namespace braze::runtime::cuda
