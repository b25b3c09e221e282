// A GPU and the emulator share every step up to LLVM's back end.
#include "codegen/cpu/loader.h"
#include "codegen/cpu/target.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/machine_code.h"
#include "frontend/targets/target.h"
#include "passes/passes.h"
#include "runtime/cuda/driver.h"

namespace braze::frontend {
namespace {

namespace cuda = codegen::cuda;
using runtime::cuda::Driver;

constexpr int first_chip_with_bulk_copies = 90;

const Driver& driver_for_chip(Device device) try {
  return Driver::of(device);
} catch (const RuntimeError& error) {
  fail<RuntimeError>("{}; to dump PTX without a GPU, name a chip", error.what());
}

cuda::Chip chip_for(const TargetOptions& options) {
  if (!options.chip.empty()) return or_throw<UsageError>(cuda::find_chip(options.chip), "chip");
  const Driver& driver = driver_for_chip(options.device);
  return or_throw<RuntimeError>(cuda::chip_for_device(driver.chip(), driver.shared_bytes()),
                                fmt::format("{} is too old", options.device));
}

class CudaTarget : public Target {
 public:
  CudaTarget(const TargetOptions& options, runtime::cuda::Assumptions assumptions)
      : device_(options.device), gpu_{.chip = chip_for(options), .assumptions = assumptions} {
    gpu_.arithmetic.fast = options.math == Math::fast;
    gpu_.bulk_copies = options.bulk_copies && gpu_.chip.number >= first_chip_with_bulk_copies;
  }

  void add_fusion(mlir::OpPassManager& pipeline) const override {
    passes::add_block_fusion(pipeline, gpu_.buffer_bytes());
  }

  codegen::KernelLoops emit(ir::KernelOp kernel, const codegen::Variation& /*variation*/,
                            mlir::MLIRContext& context) const override {
    return cuda::emit_kernel(kernel, gpu_, context);
  }

  /// The driver takes PTX.
  std::string compile(mlir::ModuleOp loops, codegen::Format format) const override {
    if (format == codegen::Format::object) format = codegen::Format::assembly;
    return or_throw<InternalError>(cuda::compile_loops(loops, gpu_.chip, format, should_verify()),
                                   "a kernel does not compile");
  }

  std::string identity() const override { return to_string(device_) + gpu_.chip.name(); }

  void require_device() const override {
    const Driver& driver = Driver::of(device_);
    if (gpu_.chip.number <= driver.chip() && gpu_.chip.shared_bytes <= driver.shared_bytes())
      return;
    fail<RuntimeError>(
        "code for {} cannot run on {}, which is sm_{} with {} KiB of shared memory; "
        "leave the chip unnamed",
        gpu_.chip.name(), device_, driver.chip(), driver.shared_bytes() >> 10);
  }

  std::shared_ptr<const void> load(std::string_view object,
                                   const std::string& name) const override {
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::StringRef(object).split(parts, runtime::cuda::entry_name);
    return runtime::cuda::load_ptx(device_.index, llvm::join(parts, name), name);
  }

  void install(runtime::Program& program) const override {
    program.device = device_;
    for (Tensor& constant : program.constants) constant = Tensor::copy_of(constant, device_);
  }

 protected:
  Device device_;
  cuda::Target gpu_;
};

class EmulatorTarget final : public CudaTarget {
 public:
  using CudaTarget::CudaTarget;

  std::string compile(mlir::ModuleOp loops, codegen::Format format) const override {
    if (format != codegen::Format::object) return CudaTarget::compile(loops, format);
    const auto machine = codegen::cpu::create_target_machine(host_);
    return or_throw<InternalError>(
        cuda::compile_for_emulator(loops, gpu_.chip, *machine, should_verify()),
        "a kernel does not compile");
  }

  std::string identity() const override {
    return CudaTarget::identity() + host_.cpu + host_.features;
  }

  /// Any chip will do, but the GPU's own instructions must not become calls into a library.
  void require_device() const override {
    const codegen::Arithmetic& has = host_.arithmetic;
    if (!has.fma || !has.f16_conversion || !has.rounding)
      fail<RuntimeError>("the emulator needs a CPU with fused multiply-add and f16 conversions");
  }

  std::shared_ptr<const void> load(std::string_view object,
                                   const std::string& name) const override {
    const auto loaded =
        or_throw<RuntimeError>(codegen::cpu::load_object(object, runtime::cuda::entry_name, name),
                               "a kernel cannot be loaded");
    using Entry = runtime::cuda::EmulatedEntry;
    const auto owner = std::make_shared<std::pair<Entry, std::shared_ptr<const void>>>(
        reinterpret_cast<Entry>(reinterpret_cast<void (*)()>(*loaded)), loaded);
    return {owner, static_cast<const void*>(&owner->first)};
  }

 private:
  codegen::cpu::Target host_ = or_throw<InternalError>(codegen::cpu::find_target(""), "the host");
};

}  // namespace

std::shared_ptr<const Target> make_cuda_target(const TargetOptions& options,
                                               runtime::cuda::Assumptions assumptions) {
  if (options.device == Device::cuda_emulator)
    return std::make_shared<EmulatorTarget>(options, assumptions);
  return std::make_shared<CudaTarget>(options, assumptions);
}

}  // namespace braze::frontend
