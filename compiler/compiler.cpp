#include "compiler/compiler.h"

#include "compiler/artifact_builder.h"
#include "compiler/dense_bytes.h"
#include "compiler/dump_files.h"
#include "compiler/pipeline.h"
#include "compiler/ports.h"
#include "compiler/print.h"
#include "compiler/size_class.h"
#include "ir/analysis/dot.h"
#include "ir/dialect/symbols.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

using codegen::BackEnd;
using OwnedGraph = mlir::OwningOpRef<ir::GraphOp>;

/// A generous guess at the memory that compiling takes.
constexpr std::size_t working_bytes_per_operation = 4096;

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
  Snapshot(const SharedGraph& source, const CompileOptions& options)
      : mutex(source.mutex),
        store(source.store),
        fuse(options.fuse),
        math(options.math),
        threading{.threads = options.threads, .parallel_for = options.parallel_for} {
    const runtime::Lock lock(*mutex);
    auto original = llvm::cast<ir::GraphOp>(source.graph);
    working_bytes = working_bytes_per_operation * llvm::count_if(*original.getBody(), [](auto& op) {
                      return op.getNumOperands() > 0;
                    });
    runtime::require_headroom(working_bytes);
    locked.graph = original.clone();
    symbols = *source.symbols;
    FormulaWriter formulas(symbols);
    describe_ports(*locked.graph, formulas, interface);
    interface.formulas = formulas.finish();
    for (const auto& [name, values] : *source.weights) weights.try_emplace(name, values);
  }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  /// The caller holds the mutex.
  ir::GraphOp clone() const { return locked.graph.get().clone(); }

  /// Lowers a copy of the graph to primitives and, unless `stage` is `lowered`, fuses those.
  void advance(ir::GraphOp copy, Stage stage, const BackEnd& back_end,
               const SizeClass& sizes) const {
    const passes::CostModel target = back_end.cost_model();
    run_passes(copy, lowering_passes(target, {sizes.inputs(), sizes.outputs(), fuse, math, facts}));
    if (stage != Stage::lowered) run_passes(copy, fusion_passes(target));
  }

  std::shared_ptr<std::mutex> mutex;
  std::shared_ptr<runtime::WeightStore> store;
  SymbolTable symbols;
  LockedGraph locked{.mutex = *mutex};
  Weights weights;
  std::shared_ptr<passes::WeightFacts> facts = std::make_shared<passes::WeightFacts>(
      [this](llvm::StringRef name) { return llvm::ArrayRef<char>(dense_bytes(weights.at(name))); });
  bool fuse;
  Math math;
  runtime::Threading threading;
  std::size_t working_bytes = 0;
  runtime::Interface interface;
};

Compiler::Compiler(const SharedGraph& graph, const CompileOptions& options)
    : snapshot_(std::make_shared<const Snapshot>(graph, options)) {}

const runtime::Interface& Compiler::interface() const { return snapshot_->interface; }

std::vector<std::int64_t> Compiler::examples() const { return snapshot_->symbols.examples(); }

runtime::WeightStore& Compiler::weight_store() const { return *snapshot_->store; }

Artifact Compiler::compile(const BackEnd& back_end, const Call& call) const {
  write_dump_files([&](Stage stage) { return dump(back_end, stage, call); });
  runtime::require_headroom(snapshot_->working_bytes);
  const Snapshot& source = *snapshot_;

  LockedGraph copy{.mutex = *source.mutex};
  std::optional<runtime::Lock> lock(std::in_place, *source.mutex);
  copy.graph = source.clone();
  const SizeClass sizes(*copy.graph, source.symbols, call);
  ArtifactBuilder builder(back_end, sizes.table());
  builder.add_ports(*copy.graph, call.inputs, call.outputs);
  source.advance(*copy.graph, Stage::fused, back_end, sizes);
  const auto nested = llvm::to_vector(copy.graph->getOps<ir::GraphOp>());
  lock.reset();

  Weights weights = source.weights;
  const WeightEvaluator evaluator(*source.mutex, *source.store, source.math, back_end.machine().cpu,
                                  source.threading);
  evaluator.evaluate(nested, weights);

  lock.emplace(*source.mutex);
  builder.add_kernels(*copy.graph, weights);
  lock.reset();
  return builder.finish(source.threading);
}

std::string Compiler::dump(const BackEnd& back_end, Stage stage, const Call& call) const {
  runtime::require_headroom(snapshot_->working_bytes);
  const runtime::Lock lock(*snapshot_->mutex);
  OwnedGraph graph = snapshot_->clone();
  if (stage == Stage::graph) {
    // This is the format that users save, and it has only numbers.
    if (!call.symbols.empty())
      ir::substitute_symbols(*graph, ir::Extents(call.symbols.begin(), call.symbols.end()));
    return print_with_weights(*graph, snapshot_->weights);
  }

  const SizeClass sizes(*graph, snapshot_->symbols, call);
  snapshot_->advance(*graph, stage, back_end, sizes);
  if (stage == Stage::dot) return ir::to_dot(*graph);
  const auto legend = [&] { return call.symbols.empty() ? "" : print(sizes.table()); };
  if (stage == Stage::lowered || stage == Stage::fused)
    return legend() + print(*graph, mlir::OpPrintingFlags().enableDebugInfo());

  const SpareContext context(SpareContext::Purpose::loops);
  std::string text;
  for (const auto kernel : graph->getOps<ir::KernelOp>()) {
    const auto [loops, interface] = back_end.emit(kernel, *context);
    const auto format = stage == Stage::llvm ? codegen::Format::llvm_ir : codegen::Format::assembly;
    text += stage == Stage::loops ? print_formulas(interface.parameters) + print(*loops)
                                  : compile_loops(*loops, back_end, format);
  }
  return stage == Stage::loops ? legend() + text : text;
}

}  // namespace braze::compiler
