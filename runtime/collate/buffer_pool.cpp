#include "runtime/collate/buffer_pool.h"

#include <cstring>

#include "runtime/threads/fork.h"

namespace braze::runtime {

/// Holds its block as a node of the map, so that giving it back allocates nothing and cannot fail.
struct BufferPool::Loan {
  Loan(std::weak_ptr<BufferPool> pool, Blocks::node_type node)
      : pool(std::move(pool)), node(std::move(node)) {}
  ~Loan() {
    if (const std::shared_ptr<BufferPool> owner = pool.lock()) owner->keep(std::move(node));
  }

  std::weak_ptr<BufferPool> pool;
  Blocks::node_type node;
};

BufferPool::Blocks::node_type BufferPool::make_node(std::size_t bytes) {
  Blocks blocks;
  return blocks.extract(blocks.emplace(bytes, allocate(bytes)));
}

void BufferPool::keep(Blocks::node_type node) {
  Blocks::node_type evicted;  // Freed once the lock is released.
  const Lock lock(mutex_);
  idle_.insert(std::move(node));
  if (idle_.size() > capacity_) evicted = idle_.extract(idle_.begin());
}

void BufferPool::warm(std::size_t bytes) {
  for (std::size_t i = 0; i < capacity_; ++i) {
    Blocks::node_type node = make_node(bytes);
    std::memset(node.mapped().get(), 0, bytes);
    keep(std::move(node));
  }
}

std::shared_ptr<std::byte> BufferPool::acquire(std::size_t bytes) {
  Blocks::node_type node;
  {
    const Lock lock(mutex_);
    if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end()) node = idle_.extract(fit);
  }
  if (node.empty()) node = make_node(bytes);
  const auto loan = std::make_shared<Loan>(weak_from_this(), std::move(node));
  return {loan, loan->node.mapped().get()};
}

}  // namespace braze::runtime
