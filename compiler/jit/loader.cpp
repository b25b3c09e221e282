#include "compiler/jit/loader.h"

#include <llvm/ADT/StringExtras.h>

#include "codegen/cpu/emit_kernel.h"
#include "compiler/errors.h"
#include "compiler/jit/link_object.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/runner.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

namespace cuda = runtime::cuda;
using runtime::Machine;
using Handle = runtime::KernelCache::Code;

void require_cpu(const Machine& machine) {
  const auto cpu = or_throw<UsageError>(codegen::cpu::find_target(machine.cpu), "cpu");
  if (!cpu.missing_on_host.empty()) {
    fail("BRAZE_CPU: code for {} cannot run here, since this CPU lacks {}", cpu.cpu,
         cpu.missing_on_host);
  }
}

void require_gpu(const Machine& machine, Device device) {
  const cuda::Driver& driver = cuda::Driver::of(device);
  if (machine.chip <= driver.chip() && machine.shared_bytes <= driver.shared_bytes()) return;
  fail<RuntimeError>(
      "code for sm_{} cannot run on {}, which is sm_{} with {} KiB of shared memory; "
      "leave the chip unnamed",
      machine.chip, device, driver.chip(), driver.shared_bytes() >> 10);
}

/// The emulator stands in for any chip, but a GPU's own instructions must not have become calls
/// into a library.
void require_emulator() {
  const codegen::Arithmetic has = llvm::cantFail(codegen::cpu::find_target("")).arithmetic;
  if (!has.fma || !has.f16_conversion || !has.rounding)
    fail<RuntimeError>("the emulator needs a CPU with fused multiply-add and f16 conversions");
}

void require(const Machine& machine, Device device) {
  switch (machine.kind) {
  case Machine::Kind::cpu: return require_cpu(machine);
  case Machine::Kind::gpu: return require_gpu(machine, device);
  case Machine::Kind::emulated_gpu: return require_emulator();
  }
}

std::shared_ptr<const runtime::KernelEntry> link(const Object& object, llvm::StringRef entry) {
  return or_throw<RuntimeError>(link_object(*object.bytes, entry, object.name),
                                "a kernel cannot be loaded");
}

/// A GPU's profilers show the name in the PTX, so the entry point is renamed.
Handle load_on_gpu(const Object& object, Device device) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(*object.bytes).split(parts, cuda::entry_name);
  return cuda::load_ptx(device.index, llvm::join(parts, object.name), object.name);
}

Handle load_on_emulator(const Object& object, const Machine& machine) {
  const auto linked = link(object, cuda::entry_name);
  const cuda::EmulatedKernel kernel{
      .entry = reinterpret_cast<cuda::EmulatedEntry>(reinterpret_cast<void (*)()>(*linked)),
      .shared_bytes = machine.shared_bytes};
  const auto owner = std::make_shared<std::pair<cuda::EmulatedKernel, Handle>>(kernel, linked);
  return {owner, &owner->first};
}

runtime::Code load(const Object& object, const Machine& machine, Device device) {
  runtime::Code code;
  code.handle =
      runtime::KernelCache::of_process().find_or_load(object.key, device, [&]() -> Handle {
        if (machine.kind == Machine::Kind::cpu) return link(object, codegen::cpu::entry_name);
        if (machine.kind == Machine::Kind::gpu) return load_on_gpu(object, device);
        return load_on_emulator(object, machine);
      });
  if (machine.kind == Machine::Kind::cpu)
    code.entry = *static_cast<const runtime::KernelEntry*>(code.handle.get());
  return code;
}

}  // namespace

runtime::Program load(Artifact artifact, Device device, runtime::WeightStore& store) {
  const runtime::ForkDelay delay;
  require(artifact.machine, device);
  runtime::Program program{std::move(artifact.plan), {}, device, nullptr};
  for (const Object& object : artifact.objects)
    program.code.push_back(load(object, artifact.machine, device));
  if (device != Device::cpu) {
    for (Tensor& constant : program.constants) constant = store.upload(constant, device);
    program.replayer = cuda::replayer_for(program, device);
  }
  return program;
}

}  // namespace braze::compiler
