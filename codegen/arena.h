#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/MathExtras.h>
#include <mlir/IR/Value.h>

#include <algorithm>
#include <map>

#include "runtime/exec/kernel_abi.h"

namespace braze::codegen {

/// Lays tensors out in one block of memory. Each takes the first gap that fits it.
class Arena {
 public:
  /// Returns the tensor's offset, a multiple of `runtime::buffer_alignment`.
  std::size_t place(mlir::Value tensor, std::size_t bytes) {
    bytes = llvm::alignTo(bytes, runtime::buffer_alignment);
    std::size_t offset = 0;
    for (const auto& [start, other] : live_) {
      if (offset + bytes <= start) break;
      offset = other.end;
    }
    live_[offset] = {offset + bytes, tensor};
    size_ = std::max(size_, offset + bytes);
    return offset;
  }

  void release_if(llvm::function_ref<bool(mlir::Value tensor)> is_dead) {
    std::erase_if(live_, [&](const auto& entry) { return is_dead(entry.second.tensor); });
  }

  /// The size of a block that holds everything placed so far.
  std::size_t size() const { return size_; }

 private:
  struct Live {
    std::size_t end;
    mlir::Value tensor;
  };

  std::map<std::size_t, Live> live_;
  std::size_t size_ = 0;
};

}  // namespace braze::codegen
