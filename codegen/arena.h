#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <mlir/IR/Value.h>

#include <vector>

#include "ir/index/conditions.h"
#include "runtime/standalone/kernel_call.h"

namespace braze::codegen {

/// Lays tensors out in one block of memory. Each takes the first gap that fits it.
class Arena {
 public:
  /// Returns the tensor's offset, a multiple of `runtime::buffer_alignment`.
  ir::Size place(mlir::Value tensor, ir::Size bytes) {
    bytes = align_up(bytes, runtime::buffer_alignment);
    ir::Size offset;
    auto next = live_.begin();
    for (; next != live_.end() && !assume_widely_at_most(offset + bytes, next->start); ++next)
      offset = next->end;
    if (next == live_.end()) grow_to(offset + bytes);
    live_.insert(next, {offset, offset + bytes, tensor});
    return offset;
  }

  void release_if(llvm::function_ref<bool(mlir::Value tensor)> is_dead) {
    std::erase_if(live_, [&](const Live& live) { return is_dead(live.tensor); });
  }

  /// The size of a block that holds everything placed so far.
  const ir::Size& size() const { return size_; }

 private:
  /// A `max` would lengthen the size's formula with each tensor, so this compares instead. It falls
  /// back on `max` where nearby sizes would compare the other way, since those would need a new
  /// plan.
  void grow_to(const ir::Size& end) {
    if (assume_widely_at_most(end, size_)) return;
    size_ = assume_widely_at_most(size_, end) ? end : max(size_, end);
  }

  struct Live {
    ir::Size start;
    ir::Size end;
    mlir::Value tensor;
  };

  /// In the order of memory.
  std::vector<Live> live_;
  ir::Size size_;
};

}  // namespace braze::codegen
