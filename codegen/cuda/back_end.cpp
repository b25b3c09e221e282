// A GPU and the emulator share every step up to LLVM's back end.
#include "codegen/cuda/back_end.h"

#include "codegen/cpu/target.h"
#include "codegen/cuda/block_tiling.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/machine_code.h"

namespace braze::codegen::cuda {
namespace {

constexpr int first_chip_with_nan_max = 80;
constexpr int first_chip_with_bulk_copies = 90;

/// One block of threads reduces a row. Longer rows are cut, to give every multiprocessor a block.
constexpr passes::SplitLimits row_limits = {.longest = 16384, .block_size = 4096};
/// Neighbouring columns must stay in one block of threads, which leaves few blocks unless the
/// columns are cut much shorter than rows.
constexpr passes::SplitLimits column_limits = {.longest = 1024, .block_size = 256};

/// A thread scans a row that is long enough for a warp to total. A block sorts one between two
/// copies that take 32 KiB. Sorting an update's indices costs a few launches, which is as long as a
/// thread takes for 64 of its turns.
constexpr passes::SerialLimits serial_limits = {.scans = {.longest = 64, .block_size = 64},
                                                .sorts = {.longest = 2048, .block_size = 2048},
                                                .longest_update = 64,
                                                .enough_threads = 1 << 16};

/// Each way is a thread of a team, or a lane of one. Few steps keep the classes of sizes few.
std::int64_t choose_ways(const passes::Sum& sum) {
  // Few results leave most multiprocessors idle, and many keep them busy with a thread for each.
  constexpr std::int64_t few_results = 1 << 12;
  constexpr std::int64_t many_results = 1 << 16;
  // A thread runs a fold that is inside another by itself.
  if (sum.terms <= block_staging.longest_nested_fold) return 1;
  if (!sum.is_along_terms) {
    // A block then still has eight threads side by side, which read a whole sector.
    if (sum.results < few_results) return 32;
    return sum.results < many_results ? 8 : 1;
  }
  if (sum.terms < 2048) return sum.terms < 256 ? 32 : 128;
  // More ways than a block has threads need terms that are loaded in fours.
  return !sum.is_padded && mod(sum.terms, 4) == 0 ? 4 * usual_threads : usual_threads;
}

class GpuBackEnd : public BackEnd {
 public:
  explicit GpuBackEnd(const Target& target) : gpu_(target) {
    gpu_.arithmetic.nan_max = gpu_.chip.number >= first_chip_with_nan_max;
    gpu_.bulk_copies &= gpu_.chip.number >= first_chip_with_bulk_copies;
  }

  Machine machine() const override { return machine_of(Machine::Kind::gpu); }
  std::string identity() const override { return gpu_.chip.name(); }

  passes::CostModel cost_model() const override {
    const bool is_wide = gpu_.chip.has_wide_tensor_cores();
    return {.reductions = row_limits,
            .column_reductions = column_limits,
            .serial = serial_limits,
            .registers = {.blocks = passes::TensorCores{.bf16 = is_wide, .bytes = is_wide}},
            .ways = choose_ways,
            .has_fma = gpu_.arithmetic.fma,
            .staging = block_staging,
            .tiling = block_tiling(gpu_)};
  }

  KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const override {
    return emit_kernel(kernel, gpu_, context);
  }

  llvm::Expected<std::unique_ptr<llvm::Module>> translate(mlir::ModuleOp loops,
                                                          llvm::LLVMContext& context,
                                                          bool verify) const override {
    return translate_loops(loops, context, verify);
  }

  /// The driver takes PTX.
  llvm::Expected<std::string> compile(llvm::Module& module, Format format,
                                      bool verify) const override {
    if (format == Format::object) format = Format::assembly;
    return compile_module(module, gpu_.chip, format, verify);
  }

 protected:
  Machine machine_of(Machine::Kind kind) const {
    return {.kind = kind, .chip = gpu_.chip.number, .shared_bytes = gpu_.chip.shared_bytes};
  }

  Target gpu_;
};

class EmulatorBackEnd final : public GpuBackEnd {
 public:
  using GpuBackEnd::GpuBackEnd;

  Machine machine() const override { return machine_of(Machine::Kind::emulated_gpu); }
  std::string identity() const override {
    return GpuBackEnd::identity() + host_.cpu + host_.features;
  }

  llvm::Expected<std::string> compile(llvm::Module& module, Format format,
                                      bool verify) const override {
    if (format != Format::object) return GpuBackEnd::compile(module, format, verify);
    return compile_for_emulator(module, gpu_.chip, *cpu::create_target_machine(host_), verify);
  }

 private:
  cpu::Target host_ = llvm::cantFail(cpu::find_target(""));
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end(const Target& target) {
  return std::make_unique<GpuBackEnd>(target);
}

std::unique_ptr<BackEnd> make_emulator_back_end(const Target& target) {
  return std::make_unique<EmulatorBackEnd>(target);
}

}  // namespace braze::codegen::cuda
