#include "frontend/compiler.h"

#include <llvm/Support/xxhash.h>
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
#include "ir/dot.h"
#include "ir/stages.h"
#include "passes/passes.h"
#include "runtime/fail.h"
#include "runtime/kernel_cache.h"

namespace braze::frontend {
namespace {

namespace cpu = codegen::cpu;
using Layouts = std::span<const Layout>;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;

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

runtime::KernelCache::Code machine_code(mlir::ModuleOp loops, const cpu::Target& target) {
  const std::string source = target.cpu + target.features + print(loops);
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(source));
  return runtime::KernelCache::of_process().find_or_compile({hash.low64, hash.high64}, [&] {
    const std::string object = compile_loops(loops, target, cpu::Format::object);
    return or_throw<RuntimeError>(cpu::load_object(object, cpu::entry_name),
                                  "a kernel cannot be loaded");
  });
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
    const std::lock_guard lock(state->mutex);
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
    const std::lock_guard lock(state->mutex);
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

  std::shared_ptr<GraphState> state;
  OwnedGraph graph;
  bool fuse;
  Math math;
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

  runtime::Program program{.inputs = with_layouts(snapshot_->inputs, inputs),
                           .outputs = with_layouts(snapshot_->outputs, outputs)};
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const std::lock_guard lock(snapshot_->state->mutex);
  OwnedGraph fused = snapshot_->advanced_to(Stage::fused, inputs, outputs);
  const BufferPlan buffers = plan_buffers(*fused, program);
  for (auto kernel : fused->getOps<ir::KernelOp>()) {
    auto [loops, interface] = cpu::emit_kernel(kernel, target, context);
    const runtime::KernelCache::Code code = machine_code(*loops, target);
    runtime::Launch& launch = program.launches.emplace_back(
        runtime::Launch{.entry = *code,
                        .code = code,
                        .parameters = std::move(interface.parameters),
                        .tiles = ir::element_count(kernel.getGrid()),
                        .scratch_bytes = interface.scratch_bytes,
                        .cycles = static_cast<std::int64_t>(kernel.getCycles()),
                        .faults = std::move(interface.faults)});
    for (const mlir::Value tensor : interface.buffers) launch.buffers.push_back(buffers.at(tensor));
  }
  return program;
}

std::string Compiler::dump(Stage stage, Layouts inputs, Layouts outputs) const {
  const std::lock_guard lock(snapshot_->state->mutex);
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
