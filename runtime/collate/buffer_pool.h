#pragma once

#include <map>
#include <mutex>

#include "runtime/tensor/memory.h"

namespace braze::runtime {

/// Keeps a bounded number of blocks for reuse, preferring large ones. Thread-safe. Must be owned by
/// a `shared_ptr`.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(std::size_t capacity) : capacity_(capacity) {}

  /// Fills the pool with blocks of `bytes` whose pages are mapped already.
  void warm(std::size_t bytes);

  /// Returns at least `bytes`, with unspecified contents. The block comes back when its last owner
  /// goes, and may outlive the pool.
  std::shared_ptr<std::byte> acquire(std::size_t bytes);

 private:
  /// The key is a block's size in bytes.
  using Blocks = std::multimap<std::size_t, Block>;
  struct Loan;

  static Blocks::node_type make_node(std::size_t bytes);
  void keep(Blocks::node_type node);

  std::size_t capacity_;
  std::mutex mutex_;
  Blocks idle_;
};

}  // namespace braze::runtime
