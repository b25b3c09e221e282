#include "frontend/compiler.h"

#include <braze/version.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/TargetParser/Host.h>
#include <mlir/Pass/PassManager.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>

#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/loader.h"
#include "codegen/cpu/machine_code.h"
#include "frontend/bind_layouts.h"
#include "frontend/buffer_plan.h"
#include "frontend/graph_state.h"
#include "frontend/kernel_facts.h"
#include "ir/dot.h"
#include "ir/stages.h"
#include "passes/passes.h"
#include "runtime/fail.h"
#include "runtime/fork.h"
#include "runtime/kernel_cache.h"
#include "runtime/memory.h"

namespace braze::frontend {
namespace {

namespace cpu = codegen::cpu;
using Layouts = std::span<const Layout>;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;
using OwnedLoops = mlir::OwningOpRef<mlir::ModuleOp>;

/// A generous guess at the memory that compiling takes.
constexpr std::size_t working_bytes_per_operation = 4096;

/// Empty if it is not set.
llvm::StringRef environment(const char* name) { return std::getenv(name); }

/// Tests check the IR after every step. It doubles the time that planning takes.
bool should_verify() { return !environment("BRAZE_VERIFY").empty(); }

template <class Kind, class T>
T or_throw(llvm::Expected<T> result, std::string_view what) {
  if (!result) fail<Kind>("{}: {}", what, llvm::toString(result.takeError()));
  return std::move(*result);
}

cpu::Target target_for(Math math) {
  auto target = or_throw<UsageError>(cpu::find_target(environment("BRAZE_CPU")), "BRAZE_CPU");
  target.arithmetic.fast = math == Math::fast;
  return target;
}

std::string print(mlir::Operation* op, mlir::OpPrintingFlags flags = {}) {
  std::string text;
  llvm::raw_string_ostream out(text);
  op->print(out, flags.assumeVerified().useLocalScope());
  return text + '\n';
}

void run_passes(ir::GraphOp graph, llvm::function_ref<void(mlir::OpPassManager&)> add_passes) {
  std::string errors;
  const mlir::ScopedDiagnosticHandler handler(
      graph.getContext(), [&](const mlir::Diagnostic& error) { errors += error.str() + '\n'; });
  auto pipeline = mlir::PassManager::on<ir::GraphOp>(graph.getContext());
  pipeline.enableVerifier(should_verify());
  add_passes(pipeline);
  if (failed(pipeline.run(graph))) fail<InternalError>("a pass failed: {}", errors);
}

std::string compile_loops(mlir::ModuleOp loops, const cpu::Target& target, cpu::Format format) {
  return or_throw<InternalError>(cpu::compile_loops(loops, target, format, should_verify()),
                                 "a kernel does not compile");
}

/// Gives `launch` its code, and ends its name with the start of the code's key.
void attach_code(runtime::Launch& launch, mlir::ModuleOp loops, const cpu::Target& target) {
  using runtime::KernelCache;
  const KernelCache::Key key =
      KernelCache::key_of(target.triple + target.cpu + target.features + print(loops));
  launch.name += '_' + runtime::to_hex(key).substr(0, 6);
  launch.code = KernelCache::of_process().find_or_compile(
      key, [&] { return compile_loops(loops, target, cpu::Format::object); },
      [&](std::string_view object) {
        return or_throw<RuntimeError>(cpu::load_object(object, cpu::entry_name, launch.name),
                                      "a kernel cannot be loaded");
      });
  launch.entry = *static_cast<const runtime::KernelEntry*>(launch.code.get());
}

std::vector<runtime::Port> with_layouts(std::vector<runtime::Port> ports, Layouts layouts) {
  for (auto [port, layout] : llvm::zip_equal(ports, layouts)) port.layout = layout;
  return ports;
}

runtime::Port port_for(llvm::StringRef name, mlir::Value tensor) {
  return {.name = name.str(),
          .dtype = to_dtype(llvm::cast<mlir::TensorType>(tensor.getType()).getElementType()),
          .layout = Layout::dense(Shape(ir::shape_of(tensor))),
          .partly_written = static_cast<bool>(tensor.getDefiningOp<ir::ScatterOp>())};
}

}  // namespace

/// Its graph, and every copy, lives in the context of the user's, and so needs that one's lock.
struct Compiler::Snapshot {
  Snapshot(const Graph& source, const CompileOptions& options)
      : state(GraphState::of(source)), fuse(options.fuse), math(options.math) {
    const runtime::Lock lock(state->mutex);
    working_bytes = state->operation_count * working_bytes_per_operation;
    runtime::require_headroom(working_bytes);
    graph = state->graph->clone();
    for (auto input : graph->getOps<ir::InputOp>()) {
      inputs.push_back(port_for(input.getName(), input));
    }
    for (auto output : graph->getOps<ir::OutputOp>()) {
      outputs.push_back(port_for(output.getName(), output.getValue()));
    }
  }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() {
    const runtime::Lock lock(state->mutex);
    graph = nullptr;
  }

  /// A copy of the graph, as primitives or, from that stage on, as kernels.
  OwnedGraph advanced_to(Stage stage, Layouts input_layouts, Layouts output_layouts) const {
    OwnedGraph copy = graph.get().clone();
    bind_layouts(*copy, input_layouts, output_layouts);
    run_passes(*copy, [&](mlir::OpPassManager& pipeline) {
      passes::add_lowering(pipeline, fuse, math == Math::fast);
      if (stage != Stage::lowered) passes::add_fusion(pipeline);
    });
    return copy;
  }

  /// Fills in all of `program` but its machine code, and returns the loops of each launch.
  std::vector<OwnedLoops> plan(runtime::Program& program, Layouts input_layouts,
                               Layouts output_layouts, const cpu::Target& target,
                               mlir::MLIRContext& context) const {
    const runtime::Lock lock(state->mutex);
    OwnedGraph fused = advanced_to(Stage::fused, input_layouts, output_layouts);
    const BufferPlan buffers = plan_buffers(*fused, program);
    std::vector<OwnedLoops> all_loops;
    for (auto kernel : fused->getOps<ir::KernelOp>()) {
      auto [loops, interface] = cpu::emit_kernel(kernel, target, context);
      runtime::Launch& launch = program.launches.emplace_back(
          runtime::Launch{.parameters = std::move(interface.parameters),
                          .tiles = ir::element_count(kernel.getGrid()),
                          .scratch_bytes = interface.scratch_bytes,
                          .cycles = static_cast<std::int64_t>(kernel.getCycles()),
                          .faults = std::move(interface.faults),
                          .name = readable_name(kernel),
                          .elements = elements_written(kernel),
                          .bytes = static_cast<std::int64_t>(kernel.getBytes()),
                          .lanes = widest_lanes(*loops)});
      for (const mlir::Value tensor : interface.buffers)
        launch.buffers.push_back(buffers.at(tensor));
      all_loops.push_back(std::move(loops));
    }
    return all_loops;
  }

  std::shared_ptr<GraphState> state;
  OwnedGraph graph;
  bool fuse;
  Math math;
  std::size_t working_bytes = 0;
  std::vector<runtime::Port> inputs;
  std::vector<runtime::Port> outputs;
};

Compiler::Compiler(const Graph& graph, const CompileOptions& options)
    : snapshot_(std::make_shared<const Snapshot>(graph, options)) {}

const std::vector<runtime::Port>& Compiler::inputs() const { return snapshot_->inputs; }
const std::vector<runtime::Port>& Compiler::outputs() const { return snapshot_->outputs; }

runtime::Program Compiler::compile(Layouts inputs, Layouts outputs) const {
  if (const llvm::StringRef folder = environment("BRAZE_DUMP"); !folder.empty()) {
    write_dumps(folder.str(), inputs, outputs);
  }
  const cpu::Target target = target_for(snapshot_->math);
  if (!target.missing_on_host.empty()) {
    fail("BRAZE_CPU: code for {} cannot run here, since this CPU lacks {}", target.cpu,
         target.missing_on_host);
  }

  const auto delay = runtime::delay_fork();
  runtime::Program program{.inputs = with_layouts(snapshot_->inputs, inputs),
                           .outputs = with_layouts(snapshot_->outputs, outputs)};
  runtime::require_headroom(snapshot_->working_bytes);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  // The loops have a context of their own, so LLVM works on them without the graph's lock.
  const std::vector<OwnedLoops> loops = snapshot_->plan(program, inputs, outputs, target, context);
  for (auto [launch, module] : llvm::zip_equal(program.launches, loops)) {
    attach_code(launch, module.get(), target);
  }
  return program;
}

std::string Compiler::dump(Stage stage, Layouts inputs, Layouts outputs) const {
  runtime::require_headroom(snapshot_->working_bytes);
  const runtime::Lock lock(snapshot_->state->mutex);
  mlir::OpPrintingFlags flags;
  if (stage == Stage::graph) return print(snapshot_->graph.get(), flags.enableDebugInfo());

  OwnedGraph graph = snapshot_->advanced_to(stage, inputs, outputs);
  if (stage == Stage::dot) return ir::to_dot(*graph);
  if (stage == Stage::lowered || stage == Stage::fused) {
    return print(*graph, flags.enableDebugInfo().elideLargeElementsAttrs());
  }

  const cpu::Target target = target_for(snapshot_->math);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string text;
  for (const auto kernel : graph->getOps<ir::KernelOp>()) {
    const auto loops = cpu::emit_kernel(kernel, target, context).module;
    const auto format = stage == Stage::llvm ? cpu::Format::llvm_ir : cpu::Format::assembly;
    text += stage == Stage::loops ? print(*loops) : compile_loops(*loops, target, format);
  }
  return text;
}

void Compiler::write_dumps(const std::filesystem::path& folder, Layouts inputs,
                           Layouts outputs) const {
  static std::atomic<int> compilations;
  const int number = compilations++;
  std::error_code ignored;  // The first write reports it.
  std::filesystem::create_directories(folder, ignored);
  for (const auto& [stage, ending] : {std::pair(Stage::graph, "mlir"),
                                      {Stage::lowered, "mlir"},
                                      {Stage::fused, "mlir"},
                                      {Stage::dot, "dot"},
                                      {Stage::loops, "mlir"},
                                      {Stage::llvm, "ll"},
                                      {Stage::assembly, "s"}}) {
    const auto path =
        folder / fmt::format("{}-{:04}-{}.{}", getpid(), number, to_string(stage), ending);
    const std::string text = dump(stage, inputs, outputs);
    if (!(std::ofstream(path) << text << std::flush)) {
      fail<RuntimeError>("BRAZE_DUMP: cannot write {}: {}", quote(path.string()),
                         std::generic_category().message(errno));
    }
  }
}

}  // namespace braze::frontend

std::string braze::describe_cpu() {
  const codegen::cpu::Target target = frontend::target_for(Math::strict);
  const auto machine = codegen::cpu::create_target_machine(target);
  // The features that a CPU can be asked about are instruction sets; the others are for tuning.
  const llvm::StringMap<bool> instruction_sets = llvm::sys::getHostCPUFeatures();
  std::string text = target.cpu + ':';
  for (const auto& feature : machine->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    if (instruction_sets.contains(feature.Key)) text += std::string(" ") + feature.Key;
  }
  return text;
}
