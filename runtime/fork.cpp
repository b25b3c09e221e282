#include "runtime/fork.h"

#include <pthread.h>

#include <memory>

namespace braze::runtime {
namespace {

/// glibc's lets a reader in ahead of a waiting writer, which is what allows nesting.
constinit std::shared_mutex gate;

// The child's one thread has a new id, and so cannot unlock what the parent's locked.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { std::construct_at(&gate); });

}  // namespace

std::shared_lock<std::shared_mutex> delay_fork() { return std::shared_lock(gate); }

}  // namespace braze::runtime
