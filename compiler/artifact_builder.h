// The steps after the passes: from a graph of kernels to an artifact.
#pragma once

#include <map>
#include <mutex>

#include "codegen/back_end.h"
#include "compiler/artifact.h"
#include "compiler/buffer_plan.h"
#include "compiler/spare_context.h"
#include "runtime/threads/parallel.h"

namespace braze::compiler {

/// Emits each distinct kernel once, and then compiles each distinct object once. The loops live in
/// a context of the builder's own, so compiling them needs neither the graph nor its lock.
class ArtifactBuilder {
 public:
  /// `table` has the plan's symbols, and outlives the builder.
  ArtifactBuilder(const codegen::BackEnd& back_end, const SymbolTable& table);
  ArtifactBuilder(const ArtifactBuilder&) = delete;
  ArtifactBuilder& operator=(const ArtifactBuilder&) = delete;
  ~ArtifactBuilder();

  /// Takes a graph that has not been lowered. Ports past the end of their layouts are dense.
  void add_ports(ir::GraphOp graph, std::span<const Layout> inputs = {},
                 std::span<const Layout> outputs = {});
  /// Plans the memory of the same graph, once it is fused, and adds a launch for each of its
  /// kernels. The plan takes the conditions that the table has afterwards.
  void add_kernels(ir::GraphOp graph, const Weights& weights);

  /// Compiles the objects that the kernel cache lacks, in parallel. Unless `threading` allows only
  /// one thread, the caller must hold no `runtime::Lock` or `runtime::ForkDelay`.
  Artifact finish(const runtime::Threading& threading);

 private:
  /// What all the kernels with one kernel key share.
  struct Emitted {
    /// Its `buffers` and `origins` are empty, since each kernel has its own.
    runtime::Launch launch;
    /// For each buffer, its position among the `tensors` of the kernel's key.
    llvm::SmallVector<std::size_t> buffers;
  };

  Emitted emit(ir::KernelOp kernel, llvm::ArrayRef<mlir::Value> tensors);

  const codegen::BackEnd& back_end_;
  FormulaWriter formulas_;
  Artifact artifact_;
  std::optional<SpareContext> context_;
  /// Guards `context_` while objects are compiled.
  std::mutex context_mutex_;
  /// The loops of each of the artifact's objects.
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> loops_;
  std::map<runtime::Digest, std::size_t> object_positions_;
};

/// Takes loops through LLVM. `context_lock`, if it owns a mutex, is released as soon as their
/// context is no longer needed.
std::string compile_loops(mlir::ModuleOp loops, const codegen::BackEnd& back_end,
                          codegen::Format format, std::unique_lock<std::mutex> context_lock = {});

}  // namespace braze::compiler
