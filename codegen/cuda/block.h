// What the threads of a block do together, in the NVVM dialect.
#pragma once

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/iteration.h"
#include "codegen/kernel_frame.h"

namespace braze::codegen::cuda {

inline constexpr unsigned global_space = 1;
inline constexpr unsigned shared_space = 3;
/// The name of the one array that is all of a block's shared memory.
inline constexpr llvm::StringLiteral shared_memory_name = "shared_memory";

/// Registers NVVM, and its translation to LLVM.
void register_nvvm(mlir::DialectRegistry& registry);

/// Threads that share a fold: `size` of them, whose numbers are `stride` apart. Both are powers of
/// two.
struct Team {
  std::int64_t size = 1;
  std::int64_t stride = 1;
};

class Block {
 public:
  /// Makes `function`, at whose start `builder` is, a kernel for `threads` threads. The first
  /// `scratch_bytes` of shared memory are the caller's.
  Block(LaneBuilder& builder, mlir::LLVM::LLVMFuncOp function, std::int64_t threads,
        ir::Size scratch_bytes);

  std::int64_t threads() const { return threads_; }
  /// The shared memory that the code so far needs.
  ir::Size shared_bytes() const { return scratch_bytes_ + exchange_bytes_; }
  mlir::Value thread_id() const { return thread_id_; }
  mlir::Value block_id() const { return block_id_; }
  mlir::Value shared_address(const ir::Size& offset);

  /// Every thread of the block must reach the barrier.
  void barrier();

  /// The address of shared memory after the scratch, which no thread still uses for anything
  /// earlier. It is the caller's until the next call of `barrier`, `borrow` or `combine_team`.
  /// Every thread must get here. `repeats` says whether it may get here again.
  mlir::Value borrow(std::int64_t bytes, bool repeats);

  using Combine = llvm::function_ref<Values(const Values&, const Values&)>;
  /// Gives each thread the combination of its team's values, in a fixed order: with shuffles inside
  /// a warp, then through shared memory. Every thread must get here. `repeats` says whether it may
  /// get here again.
  Values combine_team(Values values, Team team, bool repeats, Combine combine);

 private:
  mlir::Value shuffle(mlir::Value value, mlir::Value distance);
  Values shuffle(const Values& values, mlir::Value distance);
  /// Reserves `bytes` after the scratch, and waits for the threads that may still be using them.
  void claim(std::int64_t bytes, bool repeats);
  Values exchange(const Values& values, Team warps, bool repeats, Combine combine);

  LaneBuilder& builder_;
  std::int64_t threads_;
  ir::Size scratch_bytes_;
  std::int64_t exchange_bytes_ = 0;
  /// Whether a thread may still be reading what was exchanged last.
  bool exchange_is_busy_ = false;
  mlir::LLVM::GlobalOp shared_memory_;
  mlir::Value thread_id_;
  mlir::Value block_id_;
};

/// Joins neighbours, and then neighbouring pairs, and so on. `count` is a power of two.
Values in_pairs(std::int64_t count, Block::Combine combine,
                llvm::function_ref<Values(std::int64_t)> term);

}  // namespace braze::codegen::cuda
