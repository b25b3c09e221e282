#include "compiler/artifact_builder.h"

#include <llvm/ADT/StringMap.h>

#include "compiler/errors.h"
#include "compiler/kernel_facts.h"
#include "compiler/kernel_key.h"
#include "compiler/ports.h"
#include "ir/analysis/origins.h"
#include "ir/dialect/symbols.h"
#include "ir/dialect/tensors.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"
#include "runtime/threads/long_tasks.h"

namespace braze::compiler {
namespace {

/// A kernel's name ends with this many digits of its object's key, to tell it from its namesakes.
constexpr std::size_t key_digits_in_name = 6;

}  // namespace

ArtifactBuilder::ArtifactBuilder(const codegen::BackEnd& back_end, const SymbolTable& table)
    : back_end_(back_end), formulas_(table), artifact_{.machine = back_end.machine()} {
  const runtime::ForkDelay delay;
  context_.emplace(SpareContext::Purpose::loops);
}

ArtifactBuilder::~ArtifactBuilder() {
  const runtime::ForkDelay delay;
  loops_.clear();
  context_.reset();
}

void ArtifactBuilder::add_ports(ir::GraphOp graph, std::span<const Layout> inputs,
                                std::span<const Layout> outputs) {
  runtime::Plan& plan = artifact_.plan;
  describe_ports(graph, formulas_, plan);
  for (auto [port, layout] : llvm::zip(plan.inputs, inputs)) port.layout = layout;
  for (auto [port, layout] : llvm::zip(plan.outputs, outputs)) port.layout = layout;
}

void ArtifactBuilder::add_kernels(ir::GraphOp graph, const Weights& weights) {
  runtime::Plan& plan = artifact_.plan;
  const BufferPlan buffers(graph, weights, formulas_, plan);
  llvm::StringMap<Emitted> known;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    const auto [key, tensors] = kernel_key(kernel);
    const auto [entry, is_new] = known.try_emplace(key);
    if (is_new) entry->second = emit(kernel, tensors);
    runtime::Launch& launch = plan.launches.emplace_back(entry->second.launch);
    launch.origins = llvm::join(ir::origins_of(kernel), ", ");
    for (const std::size_t position : entry->second.buffers)
      launch.buffers.push_back(buffers.locate(tensors[position]));
  }
  plan.formulas = formulas_.finish();
}

ArtifactBuilder::Emitted ArtifactBuilder::emit(ir::KernelOp kernel,
                                               llvm::ArrayRef<mlir::Value> tensors) {
  auto [loops, interface] = back_end_.emit(kernel, **context_);
  const runtime::Digest key = object_key(*loops, back_end_, context_->spellings());
  const auto [object, is_new] = object_positions_.try_emplace(key, loops_.size());
  const ir::Size work = iteration_count(kernel);
  Emitted emitted{.launch = {.code = object->second,
                             .parameters = formulas_.write(interface.parameters),
                             .tiles = formulas_.write(ir::element_count(kernel.getGrid())),
                             .scratch_bytes = formulas_.write(interface.scratch_bytes),
                             .cycles = formulas_.estimate(kernel.getCycles(), work),
                             .only_copies = only_copies(kernel),
                             .block = std::move(interface.block),
                             .name = readable_name(kernel) + '_' +
                                     runtime::to_hex(key).substr(0, key_digits_in_name),
                             .elements = formulas_.write(elements_written(kernel)),
                             .bytes = formulas_.estimate(kernel.getBytes(), work),
                             .flops = formulas_.estimate(flop_count(kernel), work),
                             .lanes = widest_lanes(*loops)}};
  static_assert(runtime::Fault::detail_mark == ir::detail_mark);
  for (const auto& [message, details] : interface.faults) {
    emitted.launch.faults.push_back(
        {message.str(), formulas_.write(details ? details.getSizes() : ir::Sizes())});
  }
  for (const mlir::Value buffer : interface.buffers)
    emitted.buffers.push_back(llvm::find(tensors, buffer) - tensors.begin());
  if (is_new) {
    artifact_.objects.push_back({.key = key, .name = emitted.launch.name});
    loops_.push_back(std::move(loops));
  }
  return emitted;
}

Artifact ArtifactBuilder::finish(const runtime::Threading& threading) {
  runtime::KernelCache& cache = runtime::KernelCache::of_process();
  std::vector<Object>& objects = artifact_.objects;
  cache.count_hits(artifact_.plan.launches.size() - objects.size());
  std::vector<std::size_t> missing;
  for (const auto [position, object] : llvm::enumerate(objects)) {
    object.bytes = cache.find(object.key);
    if (!object.bytes) missing.push_back(position);
  }
  runtime::run_long_tasks(threading, missing.size(), [&](std::size_t task) {
    const std::size_t position = missing[task];
    objects[position].bytes = cache.find_or_compile(objects[position].key, [&] {
      runtime::require_headroom();
      return compile_loops(*loops_[position], back_end_, codegen::Format::object,
                           std::unique_lock(context_mutex_));
    });
  });
  return std::move(artifact_);
}

std::string compile_loops(mlir::ModuleOp loops, const codegen::BackEnd& back_end,
                          codegen::Format format, std::unique_lock<std::mutex> context_lock) {
  constexpr std::string_view failure = "a kernel does not compile";
  llvm::LLVMContext context;
  const auto module =
      or_throw<InternalError>(back_end.translate(loops, context, should_verify()), failure);
  context_lock = {};
  return or_throw<InternalError>(back_end.compile(*module, format, should_verify()), failure);
}

}  // namespace braze::compiler
