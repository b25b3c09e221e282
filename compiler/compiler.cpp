#include "compiler/compiler.h"

#include <set>

#include "compiler/artifact_builder.h"
#include "compiler/dtypes.h"
#include "compiler/dump_files.h"
#include "compiler/pipeline.h"
#include "ir/analysis/dot.h"
#include "ir/dialect/tensors.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

using codegen::BackEnd;
using Layouts = std::span<const Layout>;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;

/// A generous guess at the memory that compiling takes.
constexpr std::size_t working_bytes_per_operation = 4096;

std::string print(mlir::Operation* op, mlir::OpPrintingFlags flags = {}) {
  std::string text;
  llvm::raw_string_ostream out(text);
  op->print(out, flags.assumeVerified().useLocalScope());
  return text + '\n';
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

/// The graph, and each copy of it, lives in the context of the original, and so needs its mutex.
struct Compiler::Snapshot {
  Snapshot(const SharedGraph& source, const CompileOptions& options, History history)
      : mutex(source.mutex),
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
    const runtime::Lock lock(*mutex);
    graph = nullptr;
  }

  /// A copy of the graph, as primitives or, from that stage on, as kernels.
  OwnedGraph advanced_to(Stage stage, const BackEnd& back_end, Layouts input_layouts,
                         Layouts output_layouts) const {
    OwnedGraph copy = graph.get().clone();
    run_passes(*copy, {back_end.cost_model(), input_layouts, output_layouts, fuse, math}, stage);
    return copy;
  }

  std::shared_ptr<std::mutex> mutex;
  History history;
  OwnedGraph graph;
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

Artifact Compiler::compile(const BackEnd& back_end, Layouts inputs, Layouts outputs) const {
  write_dump_files([&](Stage stage) { return dump(back_end, stage, inputs, outputs); });
  runtime::require_headroom(snapshot_->working_bytes);
  ArtifactBuilder builder({.inputs = with_layouts(snapshot_->inputs, inputs),
                           .outputs = with_layouts(snapshot_->outputs, outputs)},
                          back_end);
  {
    const runtime::Lock lock(*snapshot_->mutex);
    OwnedGraph fused = snapshot_->advanced_to(Stage::fused, back_end, inputs, outputs);
    codegen::ShapeHistory& history = *snapshot_->history;
    const auto varying = history.observe(snapshot_->graph.get());
    builder.add_kernels(*fused, [&](ir::KernelOp kernel, std::size_t position) {
      return history.observe(kernel, position, varying);
    });
  }
  return builder.finish(snapshot_->threading);
}

std::string Compiler::dump(const BackEnd& back_end, Stage stage, Layouts inputs,
                           Layouts outputs) const {
  runtime::require_headroom(snapshot_->working_bytes);
  const runtime::Lock lock(*snapshot_->mutex);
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
    text += stage == Stage::loops ? print(*loops) : compile_loops(*loops, back_end, format);
  }
  return text;
}

}  // namespace braze::compiler
