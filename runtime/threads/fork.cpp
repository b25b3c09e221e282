#include "runtime/threads/fork.h"

#include <pthread.h>

namespace braze::runtime {
namespace {

/// Threads that forbid `fork` hold it for reading, and `fork` holds it for writing.
struct Gate {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

constinit Gate first_gate;
constinit Gate* gate = &first_gate;

/// How many times this thread has entered the gate. Only the first time takes the lock.
constinit thread_local int depth = 0;

/// A thread that is inside the gate cannot wait for it to empty. Such a thread forks only when a
/// library that it calls, such as a GPU's driver, starts a helper program.
void before_fork() {
  if (depth++ == 0) pthread_rwlock_wrlock(&gate->lock);
}

/// The child's one thread has a new id, and so cannot unlock what the parent's locked. It gets a
/// gate of its own.
void in_child() {
  gate = new Gate;
  if (--depth > 0) pthread_rwlock_rdlock(&gate->lock);
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, allow_fork, in_child);

}  // namespace

void forbid_fork() noexcept {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate->lock);
}

void allow_fork() noexcept {
  if (--depth == 0) pthread_rwlock_unlock(&gate->lock);
}

}  // namespace braze::runtime
