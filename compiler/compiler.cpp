#include "compiler/compiler.h"

#include "compiler/artifact_builder.h"
#include "compiler/dump_files.h"
#include "compiler/pipeline.h"
#include "compiler/ports.h"
#include "compiler/print.h"
#include "ir/analysis/dot.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

using codegen::BackEnd;
using Layouts = std::span<const Layout>;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;

/// A generous guess at the memory that compiling takes.
constexpr std::size_t working_bytes_per_operation = 4096;

std::vector<runtime::Port> with_layouts(std::vector<runtime::Port> ports, Layouts layouts) {
  for (auto [port, layout] : llvm::zip_equal(ports, layouts)) port.layout = layout;
  return ports;
}

/// Takes the mutex of a graph's context to destroy the graph.
struct LockedGraph {
  ~LockedGraph() {
    const runtime::Lock lock(mutex);
    graph = nullptr;
  }

  std::mutex& mutex;
  OwnedGraph graph;
};

}  // namespace

/// The graph, and each copy of it, lives in the context of the original, and so needs its mutex.
struct Compiler::Snapshot {
  Snapshot(const SharedGraph& source, const CompileOptions& options, History history)
      : mutex(source.mutex),
        store(source.store),
        history(std::move(history)),
        fuse(options.fuse),
        math(options.math),
        threading{.threads = options.threads, .parallel_for = options.parallel_for} {
    const runtime::Lock lock(*mutex);
    auto original = llvm::cast<ir::GraphOp>(source.graph);
    working_bytes = working_bytes_per_operation * llvm::count_if(*original.getBody(), [](auto& op) {
                      return op.getNumOperands() > 0;
                    });
    runtime::require_headroom(working_bytes);
    graph = original.clone();
    inputs = inputs_of(*graph);
    outputs = outputs_of(*graph);
    for (const auto& [name, values] : *source.weights) weights.try_emplace(name, values);
  }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() {
    const runtime::Lock lock(*mutex);
    graph = nullptr;
  }

  /// A copy of the graph, as primitives or, from that stage on, as kernels.
  OwnedGraph advanced_to(Stage stage, const BackEnd& back_end, Layouts input_layouts,
                         Layouts output_layouts) const {
    OwnedGraph copy = graph.get().clone();
    const passes::CostModel target = back_end.cost_model();
    run_passes(*copy, lowering_passes(target, {input_layouts, output_layouts, fuse, math}));
    if (stage != Stage::lowered) run_passes(*copy, fusion_passes(target));
    return copy;
  }

  std::shared_ptr<std::mutex> mutex;
  std::shared_ptr<runtime::WeightStore> store;
  History history;
  OwnedGraph graph;
  Weights weights;
  bool fuse;
  Math math;
  runtime::Threading threading;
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

Compiler::Compiler(const SharedGraph& graph, const CompileOptions& options, History history)
    : snapshot_(std::make_shared<const Snapshot>(graph, options, std::move(history))) {}

const std::vector<runtime::Port>& Compiler::inputs() const { return snapshot_->inputs; }
const std::vector<runtime::Port>& Compiler::outputs() const { return snapshot_->outputs; }
runtime::WeightStore& Compiler::weight_store() const { return *snapshot_->store; }

Artifact Compiler::compile(const BackEnd& back_end, Layouts inputs, Layouts outputs) const {
  write_dump_files([&](Stage stage) { return dump(back_end, stage, inputs, outputs); });
  runtime::require_headroom(snapshot_->working_bytes);
  const Snapshot& source = *snapshot_;
  ArtifactBuilder builder(back_end);
  builder.set_ports(with_layouts(source.inputs, inputs), with_layouts(source.outputs, outputs));

  LockedGraph fused{.mutex = *source.mutex};
  llvm::SmallVector<ir::GraphOp> nested;
  {
    const runtime::Lock lock(*source.mutex);
    fused.graph = source.advanced_to(Stage::fused, back_end, inputs, outputs);
    llvm::append_range(nested, fused.graph->getOps<ir::GraphOp>());
  }
  Weights weights = source.weights;
  const WeightEvaluator evaluator(*source.mutex, *source.store, source.math, source.threading);
  for (const ir::GraphOp graph : nested) evaluator.evaluate(graph, weights);
  {
    const runtime::Lock lock(*source.mutex);
    const auto varying = source.history->observe(source.graph.get());
    builder.add_kernels(*fused.graph, weights, [&](ir::KernelOp kernel, std::size_t position) {
      return source.history->observe(kernel, position, varying);
    });
  }
  return builder.finish(source.threading);
}

std::string Compiler::dump(const BackEnd& back_end, Stage stage, Layouts inputs,
                           Layouts outputs) const {
  runtime::require_headroom(snapshot_->working_bytes);
  const runtime::Lock lock(*snapshot_->mutex);
  if (stage == Stage::graph) return print_with_weights(snapshot_->graph.get(), snapshot_->weights);

  OwnedGraph graph = snapshot_->advanced_to(stage, back_end, inputs, outputs);
  if (stage == Stage::dot) return ir::to_dot(*graph);
  if (stage == Stage::lowered || stage == Stage::fused)
    return print(*graph, mlir::OpPrintingFlags().enableDebugInfo());

  const SpareContext context;
  std::string text;
  for (const auto kernel : graph->getOps<ir::KernelOp>()) {
    const auto loops = back_end.emit(kernel, new_history()->observe(kernel, 0), *context).module;
    const auto format = stage == Stage::llvm ? codegen::Format::llvm_ir : codegen::Format::assembly;
    text += stage == Stage::loops ? print(*loops) : compile_loops(*loops, back_end, format);
  }
  return text;
}

}  // namespace braze::compiler
