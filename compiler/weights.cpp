#include "compiler/weights.h"

#include "compiler/artifact_builder.h"
#include "compiler/choose_back_end.h"
#include "compiler/dtypes.h"
#include "compiler/jit/loader.h"
#include "compiler/pipeline.h"
#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"
#include "runtime/exec/runner.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"
#include "runtime/threads/long_tasks.h"

namespace braze::compiler {

Tensor tensor_of(ir::ConstantOp constant, const Weights& weights) {
  if (const auto name = ir::weight_name(constant)) return weights.at(*name);
  const auto values = llvm::cast<mlir::DenseElementsAttr>(constant.getValue());
  Tensor tensor(to_dtype(values.getElementType()), example_shape(constant));
  if (values.getElementType().isInteger(1)) {
    llvm::copy(values.getValues<bool>(), static_cast<bool*>(tensor.data()));
  } else {
    llvm::copy(values.getRawData(), static_cast<char*>(tensor.data()));
  }
  return tensor;
}

// Other threads may be waiting for these results, and the caller's pool may be made of them. So the
// work never goes to that pool.
WeightEvaluator::WeightEvaluator(std::mutex& mutex, runtime::WeightStore& store, Math math,
                                 std::string cpu, const runtime::Threading& threading)
    : mutex_(mutex),
      store_(store),
      math_(math),
      cpu_(std::move(cpu)),
      threading_{.threads = threading.parallel_for ? 1 : threading.threads} {}

void WeightEvaluator::evaluate(llvm::SmallVector<ir::GraphOp> graphs, Weights& weights) const {
  struct Task {
    ir::GraphOp graph;
    std::string name;
    Tensor result;
  };
  const auto is_known = [&](ir::ConstantOp constant) {
    const auto name = ir::weight_name(constant);
    return !name || weights.contains(*name);
  };
  while (!graphs.empty()) {
    std::vector<Task> ready;
    {
      const runtime::Lock lock(mutex_);
      llvm::erase_if(graphs, [&](ir::GraphOp graph) {
        if (!llvm::all_of(graph.getOps<ir::ConstantOp>(), is_known)) return false;
        ready.push_back({graph, (*graph.getOps<ir::OutputOp>().begin()).getName().str()});
        return true;
      });
    }
    runtime::run_long_tasks(threading_, ready.size(), [&](std::size_t position) {
      Task& task = ready[position];
      const std::string key = fmt::format("{} with {} math on {}", task.name,
                                          math_ == Math::fast ? "fast" : "strict", cpu_);
      task.result =
          store_.find_or_make(key, [&] { return compile_and_run(task.graph, weights); }).front();
    });
    for (const Task& task : ready) weights.try_emplace(task.name, task.result);
  }
}

std::vector<Tensor> WeightEvaluator::compile_and_run(ir::GraphOp nested,
                                                     const Weights& weights) const {
  const auto host = choose_host_back_end(math_, cpu_);
  const SymbolTable no_symbols;
  ArtifactBuilder builder(*host, no_symbols);
  {
    const runtime::Lock lock(mutex_);
    mlir::OwningOpRef<ir::GraphOp> graph = nested.clone();
    builder.add_ports(*graph);
    run_passes(*graph, fusion_passes(host->cost_model()));
    builder.add_kernels(*graph, weights);
  }
  // The store's lock forbids `fork`, and compiling on other threads must not happen under that.
  const runtime::Program program = load(builder.finish({.threads = 1}), Device::cpu, store_);

  const runtime::Workspace::Lease call;
  call->values = call->evaluated = runtime::first_values({});
  std::vector<Tensor> results;
  for (const runtime::Port& port : program.outputs) {
    Tensor& result = results.emplace_back(Tensor::uninitialized(port.dtype, port.layout));
    call->addresses.push_back(reinterpret_cast<std::uintptr_t>(result.data()));
  }
  runtime::run_program(program, threading_, *call);
  return results;
}

}  // namespace braze::compiler
