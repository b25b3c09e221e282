#include "runtime/threads/fork.h"

#include <pthread.h>

namespace braze::runtime {
namespace {

/// glibc's lets a reader in ahead of a waiting writer, which is what allows nesting.
constinit std::shared_mutex first_gate;
constinit std::shared_mutex* gate = &first_gate;

// The child's one thread has a new id, and so cannot unlock what the parent's locked. It gets a
// gate of its own.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { gate->lock(); }, [] { gate->unlock(); }, [] { gate = new std::shared_mutex; });

}  // namespace

std::shared_lock<std::shared_mutex> delay_fork() { return std::shared_lock(*gate); }

}  // namespace braze::runtime
