#include "compiler/export/library_writer.h"

#include "codegen/back_end.h"
#include "codegen/cpu/target.h"
#include "compiler/choose_back_end.h"
#include "compiler/errors.h"
#include "compiler/export/archive.h"
#include "compiler/export/c_names.h"
#include "compiler/export/header.h"
#include "runtime/draft_file.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

namespace fs = std::filesystem;

/// The threads that tiles are cut for by default. The exporting machine's own count would say
/// nothing about the machine that runs the library.
constexpr int usual_threads = 4;
/// The most bytes of weights that can be built in. Code reaches them by 32-bit offsets, and the
/// rest of the program has to fit in the same range.
constexpr std::size_t built_in_limit = 1 << 30;

}  // namespace

LibraryWriter::LibraryWriter(ExportOptions options, const CompileOptions& compile_options)
    : options_(std::move(options)) {
  check_function_name(options_.name);
  if (options_.max_built_in_bytes > built_in_limit) {
    fail("export: {} bytes of weights cannot be built in; the limit is {}",
         options_.max_built_in_bytes, built_in_limit);
  }
  std::error_code error;
  if (options_.output_dir.empty() ||
      (fs::exists(options_.output_dir, error) && !fs::is_directory(options_.output_dir, error)))
    fail("export: {} is not a folder", quote(options_.output_dir));

  const runtime::ForkDelay delay;
  if (options_.cpus.empty()) add_cpu("", compile_options);
  for (const std::string& name : options_.cpus) {
    if (name.empty()) fail("export: the name of a CPU is empty");
    if (llvm::count(options_.cpus, name) > 1)
      fail("export: the CPU {} is named twice", quote(name));
    add_cpu(name == "native" ? "" : name, compile_options);
  }
  std::ranges::sort(cpus_, std::greater(), [](const Cpu& cpu) {
    return std::tuple(cpu.register_bytes, cpu.requirements.size(), cpu.name);
  });
}

void LibraryWriter::add_cpu(const std::string& name, const CompileOptions& compile_options) {
  const auto back_end = choose_back_end(
      {.math = compile_options.math,
       .cpu = name,
       .threads = compile_options.threads != 0 ? compile_options.threads : usual_threads});
  const auto target = llvm::cantFail(codegen::cpu::find_target(back_end->machine().cpu));
  const std::string& shown = name.empty() ? target.cpu : name;
  if (!cpus_.empty() && target.is_aarch64 != is_for_aarch64_) {
    fail("export: {} and {} have different architectures; export for each on its own",
         cpus_.front().name, shown);
  }
  is_for_aarch64_ = target.is_aarch64;

  Cpu& cpu = cpus_.emplace_back(Cpu{shown, back_end, target.register_bytes});
  for (const auto& [set, probe] : required_instruction_sets(target)) {
    cpu.requirements.push_back(
        {probe, tables_.text(fmt::format("the code for {} needs {}", cpu.name, set.str()))});
  }
}

std::vector<std::shared_ptr<const codegen::BackEnd>> LibraryWriter::back_ends() const {
  const auto all = llvm::map_range(cpus_, std::mem_fn(&Cpu::back_end));
  return {all.begin(), all.end()};
}

std::uint32_t LibraryWriter::add_kernel(const Object& object) {
  const auto [entry, is_new] = kernel_numbers_.try_emplace(object.key, kernels_.size());
  if (is_new) kernels_.push_back(object);
  return entry->second;
}

void LibraryWriter::add_variant(std::size_t cpu, const tables::Variant& variant) {
  cpus_[cpu].variants.push_back(variant);
}

tables::Root LibraryWriter::root_for(const Signature& signature) {
  std::vector<tables::Symbol> symbols;
  symbols.reserve(signature.symbols.size());
  for (const auto& [name, range] : signature.symbols) {
    symbols.push_back({range, tables_.text(fmt::format("the length {} must be from {} to {}",
                                                       quote(name), range.least, range.most))});
  }
  const auto parameters = [&](const std::vector<Signature::Tensor>& tensors, bool are_outputs) {
    std::vector<tables::Parameter> list;
    for (const Signature::Tensor& tensor : tensors) {
      const std::string name = (are_outputs ? "the output " : "the input ") + quote(tensor.name);
      list.push_back({size_of(tensor.dtype), tables_.text(name + " is null or misaligned")});
      if (are_outputs) list.back().overlapped = tables_.text(name + " overlaps another array");
    }
    return tables_.list(list);
  };
  std::vector<tables::Cpu> cpus;
  std::uint32_t most_steps = 0;
  for (const Cpu& cpu : cpus_) {
    cpus.push_back({tables_.list(cpu.requirements), tables_.list(cpu.variants)});
    for (const tables::Variant& variant : cpu.variants)
      most_steps = std::max({most_steps, variant.checks.count, variant.steps.count});
  }
  return {.weights = weights_.header(),
          .symbols = tables_.list(symbols),
          .inputs = parameters(signature.inputs, false),
          .outputs = parameters(signature.outputs, true),
          .cpus = tables_.list(cpus),
          .slots = 2 + symbols.size() + most_steps,
          .max_threads = max_threads};
}

ExportedLibrary LibraryWriter::write(const Signature& signature) && {
  const fs::path folder = options_.output_dir;
  ExportedLibrary written{.header = folder / (options_.name + ".h"),
                          .archive = folder / ("lib" + options_.name + ".a"),
                          .weights = folder / (options_.name + ".weights"),
                          .needs_weights = weights_.tensor_bytes() > options_.max_built_in_bytes,
                          .rejected_sizes = signature.rejected_sizes};
  std::vector<std::string> cpu_names;
  for (const Cpu& cpu : cpus_) {
    cpu_names.push_back(cpu.name);
    written.plans += cpu.variants.size();
  }
  const tables::Root root = root_for(signature);
  LibraryData data{.tables = std::move(tables_).finish(root)};
  if (!written.needs_weights)
    weights_.write([&](std::string_view bytes) { data.built_in_weights += bytes; });
  const std::string code = [&] {
    const runtime::ForkDelay delay;
    return write_archive(signature, kernels_, std::move(data), is_for_aarch64_);
  }();

  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail<RuntimeError>("cannot make the folder {}: {}", quote(options_.output_dir),
                       error.message());
  runtime::DraftFile header(written.header);
  runtime::DraftFile archive(written.archive);
  runtime::DraftFile weights(written.weights);
  header.write(
      write_header(signature, cpu_names, written.needs_weights ? root.weights.file_bytes : 0));
  archive.write(code);
  weights_.write([&](std::string_view bytes) { weights.write(bytes); });
  for (runtime::DraftFile* file : {&weights, &archive, &header}) file->close();
  for (runtime::DraftFile* file : {&weights, &archive, &header}) file->commit();
  return written;
}

}  // namespace braze::compiler
