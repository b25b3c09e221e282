// The function that a kernel becomes, on any target: its parameters, and where its tensors are.
#pragma once

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/kernel_interface.h"
#include "codegen/lane_builder.h"
#include "codegen/math/elementwise.h"

namespace braze::codegen {

struct Memory {
  /// A pointer, or a vector of them.
  mlir::Value address;
  /// The type of an element as registers hold it. Booleans are bytes in memory.
  mlir::Type element;
  /// Whether a load may run up to a register past the last element. Scratch has room for that.
  bool padded = false;
  /// How many elements lie here without a gap, if those are all. Otherwise 1.
  ir::Size dense_elements = 1;
  /// A number of bytes that `address` is known to be a multiple of.
  std::int64_t alignment = 1;
  /// Whether it is known that nothing writes here while the kernel runs.
  bool read_only = false;
  /// Whether stores should go past the caches.
  bool streamed = false;
  /// Whether they should do so only where they start at a cache line.
  bool streams_only_lines = false;
  /// Unless it is 0, each access prefetches the elements this far on, which the next tile needs.
  ir::Size next_tile = 0;
  /// The same for a later row or strip in this tile. It takes the place of the other distances.
  ir::Size later_row = 0;
  /// Unless it is 0, each store prefetches the elements this far on, for writing.
  std::int64_t write_ahead = 0;
  /// The same for each masked load or store.
  std::int64_t masked_ahead = 0;
  /// The dialect's type of the elements, if they are narrow integers that a load's users only cast
  /// to 32 bits. Otherwise null.
  mlir::IntegerType widened;
};

void register_loop_dialects(mlir::DialectRegistry& registry);
/// Loads the dialects that loops are written in, and any `others`.
void load_loop_dialects(mlir::MLIRContext& context,
                        mlir::DialectRegistry others = mlir::DialectRegistry());

class KernelFrame {
 public:
  /// Starts a module, and leaves `builder` in its function. The builder's arguments become the last
  /// parameters.
  KernelFrame(LaneBuilder& builder, ir::KernelOp kernel, llvm::StringRef name);
  KernelFrame(const KernelFrame&) = delete;
  KernelFrame& operator=(const KernelFrame&) = delete;

  mlir::LLVM::LLVMFuncOp function() const { return function_; }
  KernelInterface& interface() { return result_.interface; }

  mlir::Value add_parameter(mlir::Type type);
  /// Adds the address of each tensor that is not scratch, and returns them as the stages name them.
  llvm::SmallVector<mlir::Value> add_tensors(mlir::Type pointer);
  void add_status(mlir::Type pointer) { status_ = add_parameter(pointer); }

  /// Records that `tensor` starts at `address`. The reference lasts until the next call.
  Memory& locate(mlir::Value tensor, mlir::Value address);
  Memory& memory_of(mlir::Value tensor) { return memories_.find(tensor)->second; }
  /// Emits the code that makes the call fail.
  void report_fault(Fault fault);

  KernelLoops finish(const Arithmetic& arithmetic);

 private:
  LaneBuilder& builder_;
  ir::KernelOp kernel_;
  KernelLoops result_;
  mlir::LLVM::LLVMFuncOp function_;
  mlir::Value status_;
  llvm::DenseMap<mlir::Value, Memory> memories_;
};

}  // namespace braze::codegen
