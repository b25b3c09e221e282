#include "frontend/compiler.h"

#include <mlir/Pass/PassManager.h>

#include <set>

#include "codegen/back_end.h"
#include "frontend/bind_layouts.h"
#include "frontend/buffer_plan.h"
#include "frontend/dump_files.h"
#include "frontend/graph_state.h"
#include "frontend/kernel_facts.h"
#include "frontend/spare_context.h"
#include "ir/analysis/dot.h"
#include "ir/analysis/stages.h"
#include "passes/passes.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/fail.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {
namespace {

using Layouts = std::span<const Layout>;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;
using OwnedLoops = mlir::OwningOpRef<mlir::ModuleOp>;

/// A generous guess at the memory that compiling takes.
constexpr std::size_t working_bytes_per_operation = 4096;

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
  pipeline.enableVerifier(codegen::should_verify());
  add_passes(pipeline);
  if (failed(pipeline.run(graph))) fail<InternalError>("a pass failed: {}", errors);
}

/// Gives `launch` its code, and ends its name with the start of the code's key.
void attach_code(runtime::Launch& launch, mlir::ModuleOp loops, const BackEnd& back_end,
                 const SpareContext& context) {
  using runtime::KernelCache;
  const KernelCache::Key key =
      KernelCache::key_of(back_end.identity() + codegen::structure_of(loops, context.spellings()));
  launch.name += '_' + runtime::to_hex(key).substr(0, 6);
  launch.code = KernelCache::of_process().find_or_compile(
      key, [&] { return back_end.compile(loops, codegen::Format::object); },
      [&](std::string_view code) { return back_end.load(code, launch.name); });
}

std::vector<runtime::Port> with_layouts(std::vector<runtime::Port> ports, Layouts layouts) {
  for (auto [port, layout] : llvm::zip_equal(ports, layouts)) port.layout = layout;
  return ports;
}

std::vector<DType> exact_uses(mlir::Value input) {
  std::set<DType> types;
  for (mlir::Operation* user : input.getUsers()) {
    if (llvm::isa<ir::CastOp>(user) && user->hasAttr(exact_attribute))
      types.insert(to_dtype(ir::element_of(user->getResult(0))));
  }
  return {types.begin(), types.end()};
}

runtime::Port port_for(llvm::StringRef name, mlir::Value tensor) {
  return {.name = name.str(),
          .dtype = to_dtype(ir::element_of(tensor)),
          .layout = Layout::dense(Shape(ir::shape_of(tensor))),
          .partly_written = static_cast<bool>(tensor.getDefiningOp<ir::ScatterOp>())};
}

}  // namespace

/// Its graph, and every copy, lives in the context of the user's, and so needs that one's lock.
struct Compiler::Snapshot {
  Snapshot(const Graph& source, const CompileOptions& options, History history)
      : state(GraphState::of(source)),
        history(std::move(history)),
        fuse(options.fuse),
        math(options.math) {
    const runtime::Lock lock(state->mutex);
    working_bytes = state->operation_count * working_bytes_per_operation;
    runtime::require_headroom(working_bytes);
    graph = state->graph->clone();
    for (auto input : graph->getOps<ir::InputOp>()) {
      inputs.emplace_back(port_for(input.getName(), input)).used_as = exact_uses(input);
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
  OwnedGraph advanced_to(Stage stage, const BackEnd& back_end, Layouts input_layouts,
                         Layouts output_layouts) const {
    OwnedGraph copy = graph.get().clone();
    bind_layouts(*copy, input_layouts, output_layouts);
    run_passes(*copy, [&](mlir::OpPassManager& pipeline) {
      passes::add_lowering(pipeline, fuse, math == Math::fast);
      if (stage != Stage::lowered) back_end.add_fusion(pipeline);
    });
    return copy;
  }

  /// Fills in all of `program` but its machine code, and returns the loops of each launch.
  std::vector<OwnedLoops> plan(runtime::Program& program, Layouts input_layouts,
                               Layouts output_layouts, const BackEnd& back_end,
                               mlir::MLIRContext& context) const {
    const runtime::Lock lock(state->mutex);
    OwnedGraph fused = advanced_to(Stage::fused, back_end, input_layouts, output_layouts);
    const BufferPlan buffers = plan_buffers(*fused, program);
    const auto varying = history->observe(graph.get());
    std::vector<OwnedLoops> all_loops;
    for (auto kernel : fused->getOps<ir::KernelOp>()) {
      const codegen::Variation variation =
          history->observe(kernel, program.launches.size(), varying);
      auto [loops, interface] = back_end.emit(kernel, variation, context);
      runtime::Launch& launch = program.launches.emplace_back(
          runtime::Launch{.parameters = std::move(interface.parameters),
                          .tiles = ir::element_count(kernel.getGrid()),
                          .scratch_bytes = interface.scratch_bytes,
                          .cycles = static_cast<std::int64_t>(kernel.getCycles()),
                          .faults = std::move(interface.faults),
                          .block = std::move(interface.block),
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
  History history;
  OwnedGraph graph;
  bool fuse;
  Math math;
  std::size_t working_bytes = 0;
  std::vector<runtime::Port> inputs;
  std::vector<runtime::Port> outputs;
};

Compiler::History Compiler::new_history() {
  // Tests use this to reach the kernels that a function makes only after several shapes.
  std::uint64_t presumed = 0;
  llvm::StringRef(std::getenv("BRAZE_VARY")).getAsInteger(0, presumed);
  return std::make_shared<codegen::ShapeHistory>(presumed);
}

Compiler::Compiler(const Graph& graph, const CompileOptions& options, History history)
    : snapshot_(std::make_shared<const Snapshot>(graph, options, std::move(history))) {}

const std::vector<runtime::Port>& Compiler::inputs() const { return snapshot_->inputs; }
const std::vector<runtime::Port>& Compiler::outputs() const { return snapshot_->outputs; }

runtime::Program Compiler::compile(const BackEnd& back_end, Layouts inputs, Layouts outputs) const {
  write_dump_files([&](Stage stage) { return dump(back_end, stage, inputs, outputs); });
  back_end.require_device();

  const runtime::ForkDelay delay;
  runtime::Program program{.inputs = with_layouts(snapshot_->inputs, inputs),
                           .outputs = with_layouts(snapshot_->outputs, outputs)};
  runtime::require_headroom(snapshot_->working_bytes);
  const SpareContext context;
  // The loops have a context of their own, so LLVM works on them without the graph's lock.
  const std::vector<OwnedLoops> loops =
      snapshot_->plan(program, inputs, outputs, back_end, *context);
  for (auto [launch, module] : llvm::zip_equal(program.launches, loops)) {
    attach_code(launch, module.get(), back_end, context);
  }
  back_end.install(program);
  return program;
}

std::string Compiler::dump(const BackEnd& back_end, Stage stage, Layouts inputs,
                           Layouts outputs) const {
  runtime::require_headroom(snapshot_->working_bytes);
  const runtime::Lock lock(snapshot_->state->mutex);
  mlir::OpPrintingFlags flags;
  if (stage == Stage::graph) return print(snapshot_->graph.get(), flags.enableDebugInfo());

  OwnedGraph graph = snapshot_->advanced_to(stage, back_end, inputs, outputs);
  if (stage == Stage::dot) return ir::to_dot(*graph);
  if (stage == Stage::lowered || stage == Stage::fused) {
    return print(*graph, flags.enableDebugInfo().elideLargeElementsAttrs());
  }

  const SpareContext context;
  std::string text;
  for (const auto kernel : graph->getOps<ir::KernelOp>()) {
    const auto loops = back_end.emit(kernel, new_history()->observe(kernel, 0), *context).module;
    const auto format = stage == Stage::llvm ? codegen::Format::llvm_ir : codegen::Format::assembly;
    text += stage == Stage::loops ? print(*loops) : back_end.compile(*loops, format);
  }
  return text;
}

}  // namespace braze::frontend
