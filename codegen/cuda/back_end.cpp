// A GPU and the emulator share every step up to LLVM's back end.
#include "codegen/back_end.h"

#include "codegen/cpu/loader.h"
#include "codegen/cpu/target.h"
#include "codegen/cuda/block_tiling.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/machine_code.h"
#include "passes/passes.h"
#include "runtime/cuda/driver.h"

namespace braze::codegen::cuda {
namespace {

using runtime::cuda::Driver;

constexpr int first_chip_with_nan_max = 80;
constexpr int first_chip_with_bulk_copies = 90;

const Driver& driver_for_chip(Device device) try {
  return Driver::of(device);
} catch (const RuntimeError& error) {
  fail<RuntimeError>("{}; to dump PTX without a GPU, name a chip", error.what());
}

Chip chip_for(const BackEndOptions& options) {
  if (!options.chip.empty()) return or_throw<UsageError>(find_chip(options.chip), "chip");
  const Driver& driver = driver_for_chip(options.device);
  return or_throw<RuntimeError>(chip_for_device(driver.chip(), driver.shared_bytes()),
                                fmt::format("{} is too old", options.device));
}

class GpuBackEnd : public BackEnd {
 public:
  explicit GpuBackEnd(const BackEndOptions& options)
      : device_(options.device),
        gpu_{.chip = chip_for(options), .assumptions = options.assumptions} {
    gpu_.arithmetic.fast = options.math == Math::fast;
    gpu_.arithmetic.nan_max = gpu_.chip.number >= first_chip_with_nan_max;
    gpu_.bulk_copies = options.bulk_copies && gpu_.chip.number >= first_chip_with_bulk_copies;
  }

  void add_fusion(mlir::OpPassManager& pipeline) const override {
    pipeline.addPass(passes::create_split_column_reductions());
    pipeline.addPass(passes::create_form_stages_for(block_staging));
    pipeline.addPass(passes::create_form_kernels_for(block_tiling(gpu_.scratch_bytes())));
  }

  KernelLoops emit(ir::KernelOp kernel, const Variation& variation,
                   mlir::MLIRContext& context) const override {
    return emit_kernel(kernel, gpu_, variation, context);
  }

  /// The driver takes PTX.
  std::string compile(mlir::ModuleOp loops, Format format) const override {
    if (format == Format::object) format = Format::assembly;
    return or_throw<InternalError>(compile_loops(loops, gpu_.chip, format, should_verify()),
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
    llvm::StringRef(object).split(parts, abi::entry_name);
    return abi::load_ptx(device_.index, llvm::join(parts, name), name);
  }

  void install(runtime::Program& program) const override {
    program.device = device_;
    for (Tensor& constant : program.constants) constant = abi::upload(constant, device_);
  }

 protected:
  Device device_;
  Target gpu_;
};

class EmulatorBackEnd final : public GpuBackEnd {
 public:
  using GpuBackEnd::GpuBackEnd;

  std::string compile(mlir::ModuleOp loops, Format format) const override {
    if (format != Format::object) return GpuBackEnd::compile(loops, format);
    const auto machine = cpu::create_target_machine(host_);
    return or_throw<InternalError>(
        compile_for_emulator(loops, gpu_.chip, *machine, should_verify()),
        "a kernel does not compile");
  }

  std::string identity() const override {
    return GpuBackEnd::identity() + host_.cpu + host_.features;
  }

  /// Any chip will do, but the GPU's own instructions must not become calls into a library.
  void require_device() const override {
    const Arithmetic& has = host_.arithmetic;
    if (!has.fma || !has.f16_conversion || !has.rounding)
      fail<RuntimeError>("the emulator needs a CPU with fused multiply-add and f16 conversions");
  }

  std::shared_ptr<const void> load(std::string_view object,
                                   const std::string& name) const override {
    const auto loaded = or_throw<RuntimeError>(cpu::load_object(object, abi::entry_name, name),
                                               "a kernel cannot be loaded");
    const abi::EmulatedKernel kernel{
        .entry = reinterpret_cast<abi::EmulatedEntry>(reinterpret_cast<void (*)()>(*loaded)),
        .shared_bytes = gpu_.chip.shared_bytes};
    const auto owner =
        std::make_shared<std::pair<abi::EmulatedKernel, std::shared_ptr<const void>>>(kernel,
                                                                                      loaded);
    return {owner, &owner->first};
  }

 private:
  cpu::Target host_ = or_throw<InternalError>(cpu::find_target(""), "the host");
};

}  // namespace

std::shared_ptr<const BackEnd> make_back_end(const BackEndOptions& options) {
  if (options.device == Device::cuda_emulator) return std::make_shared<EmulatorBackEnd>(options);
  return std::make_shared<GpuBackEnd>(options);
}

}  // namespace braze::codegen::cuda
