#include "compiler/artifact_builder.h"

#include <llvm/ADT/StringMap.h>

#include "compiler/errors.h"
#include "compiler/kernel_facts.h"
#include "compiler/kernel_key.h"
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

ArtifactBuilder::ArtifactBuilder(const codegen::BackEnd& back_end)
    : back_end_(back_end), artifact_{.machine = back_end.machine()} {
  const runtime::ForkDelay delay;
  context_.emplace();
}

ArtifactBuilder::~ArtifactBuilder() {
  const runtime::ForkDelay delay;
  loops_.clear();
  context_.reset();
}

void ArtifactBuilder::set_ports(std::vector<runtime::Port> inputs,
                                std::vector<runtime::Port> outputs) {
  artifact_.plan.inputs = std::move(inputs);
  artifact_.plan.outputs = std::move(outputs);
}

void ArtifactBuilder::add_kernels(ir::GraphOp graph, const Weights& weights, Observe observe) {
  std::vector<runtime::Launch>& launches = artifact_.plan.launches;
  const BufferPlan buffers(graph, weights, artifact_.plan);
  const auto distinguishing = codegen::distinguishing_constants(graph);
  llvm::StringMap<Emitted> known;
  for (auto kernel : graph.getOps<ir::KernelOp>()) {
    codegen::Variation variation = observe(kernel, launches.size());
    kernel.walk([&](ir::ConstantOp constant) {
      if (!distinguishing.contains(constant)) return;
      variation.constants.insert(constant);
      variation.distinguishing.insert(constant);
    });
    const auto [key, tensors] = kernel_key(kernel, variation);
    const auto [entry, is_new] = known.try_emplace(key);
    if (is_new) entry->second = emit(kernel, variation, tensors);
    runtime::Launch& launch = launches.emplace_back(entry->second.launch);
    for (const std::size_t position : entry->second.buffers)
      launch.buffers.push_back(buffers.locate(tensors[position]));
  }
}

ArtifactBuilder::Emitted ArtifactBuilder::emit(ir::KernelOp kernel,
                                               const codegen::Variation& variation,
                                               llvm::ArrayRef<mlir::Value> tensors) {
  auto [loops, interface] = back_end_.emit(kernel, variation, **context_);
  const runtime::Digest key = object_key(*loops, back_end_, context_->spellings());
  const auto [object, is_new] = object_positions_.try_emplace(key, loops_.size());
  Emitted emitted{.launch = {.code = object->second,
                             .parameters = std::move(interface.parameters),
                             .tiles = ir::element_count(kernel.getGrid()),
                             .scratch_bytes = interface.scratch_bytes,
                             .cycles = static_cast<std::int64_t>(kernel.getCycles()),
                             .faults = std::move(interface.faults),
                             .block = std::move(interface.block),
                             .name = readable_name(kernel) + '_' +
                                     runtime::to_hex(key).substr(0, key_digits_in_name),
                             .elements = elements_written(kernel),
                             .bytes = static_cast<std::int64_t>(kernel.getBytes()),
                             .lanes = widest_lanes(*loops)}};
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
