// The tensors behind a graph's weights, and those that are computed from weights alone.
#pragma once

#include <braze/options.h>
#include <braze/tensor.h>
#include <llvm/ADT/StringMap.h>

#include <mutex>

#include "ir/dialect/ops.h"
#include "runtime/cache/weight_store.h"
#include "runtime/threads/parallel.h"

namespace braze::compiler {

/// Dense tensors on the CPU, by the names that a graph refers to them by.
using Weights = llvm::StringMap<Tensor>;

/// The elements of a constant, on the CPU. `weights` must hold it, if it is a weight.
Tensor tensor_of(ir::ConstantOp constant, const Weights& weights);

/// Runs the graphs that `hoist_weights` nests in another. They run on this machine's CPU whatever
/// the target is, so that an artifact holds only their results, and making it needs no device.
class WeightEvaluator {
 public:
  /// `mutex` guards the context of the graphs. Results are kept in `store`. They have the bits
  /// that `cpu` would give them, if this machine can run its code.
  WeightEvaluator(std::mutex& mutex, runtime::WeightStore& store, Math math, std::string cpu,
                  const runtime::Threading& threading);

  /// Adds the outputs of `graphs` to `weights`, and computes in parallel those that the store
  /// lacks. A graph may read the outputs of earlier ones. The caller must hold no lock.
  void evaluate(llvm::SmallVector<ir::GraphOp> graphs, Weights& weights) const;

 private:
  std::vector<Tensor> compile_and_run(ir::GraphOp nested, const Weights& weights) const;

  std::mutex& mutex_;
  runtime::WeightStore& store_;
  Math math_;
  std::string cpu_;
  runtime::Threading threading_;
};

}  // namespace braze::compiler
