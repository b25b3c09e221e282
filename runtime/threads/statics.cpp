// Makes every static and thread-local object in one of braze's shared libraries safe across `fork`
// and `exit`, including those of LLVM and MLIR, which are linked into it.
//
// Compiled code builds and destroys these objects through five functions of the Itanium C++ ABI.
// The linker's `--wrap` sends the library's own calls to them here, and no one else's.
#include <cxxabi.h>
#include <pthread.h>

#include <memory>
#include <new>

#include "runtime/threads/fork.h"

namespace braze::runtime {

using Guard = __cxxabiv1::__guard;
using Destructor = void (*)(void*);

int real_acquire(Guard* guard) asm("__real___cxa_guard_acquire");
void real_release(Guard* guard) asm("__real___cxa_guard_release");
void real_abort(Guard* guard) asm("__real___cxa_guard_abort");
int real_at_exit(Destructor destructor, void* object, void* library) asm("__real___cxa_atexit");

int acquire_guard(Guard* guard) asm("__wrap___cxa_guard_acquire");
void release_guard(Guard* guard) asm("__wrap___cxa_guard_release");
void abort_guard(Guard* guard) asm("__wrap___cxa_guard_abort");
int destroy_at_exit(Destructor destructor, void* object, void* library) asm("__wrap___cxa_atexit");
int destroy_with_thread(Destructor destructor, void* object,
                        void* library) asm("__wrap___cxa_thread_atexit");

/// The destructor of `std::ios_base::Init`, whose address C++ has no way to take.
void release_standard_streams(void* object) asm("_ZNSt8ios_base4InitD1Ev");

/// A thread holds the guard of a function's static variable while it initializes the variable. A
/// child of `fork` would wait for that thread for ever, so `fork` waits for it instead. Once the
/// variable is initialized, compiled code no longer calls this.
int acquire_guard(Guard* guard) {
  forbid_fork();
  const int must_initialize = real_acquire(guard);
  if (must_initialize == 0) allow_fork();
  return must_initialize;
}

void release_guard(Guard* guard) {
  real_release(guard);
  allow_fork();
}

void abort_guard(Guard* guard) {
  real_abort(guard);
  allow_fork();
}

/// Static objects are never destroyed, because other threads, and the destructors of the program's
/// own objects, may still compile during `exit`. The one exception is the object that `<iostream>`
/// defines: `std::cout` is flushed only when the last of those in the process is destroyed.
int destroy_at_exit(Destructor destructor, void* object, void* library) {
  return destructor == release_standard_streams ? real_at_exit(destructor, object, library) : 0;
}

namespace {

/// One of a thread's objects, in a list with the newest first.
struct ThreadObject {
  Destructor destructor;
  void* object;
  ThreadObject* older;
};

void destroy_thread_objects(void* newest) {
  // MLIR's object locks the contexts that the thread made.
  const ForkDelay delay;
  for (auto* next = static_cast<ThreadObject*>(newest); next != nullptr;) {
    const std::unique_ptr<ThreadObject> current(next);
    current->destructor(current->object);
    next = current->older;
  }
}

}  // namespace

/// C++ destroys thread-local objects at the very start of `exit`, and MLIR needs one of them to
/// make a context. So they are left to the destructor of a POSIX key, which `exit` never runs, and
/// which a thread that ends runs after the destructors of the program's own thread-local objects.
int destroy_with_thread(Destructor destructor, void* object, void* /*library*/) {
  static pthread_key_t key;
  static const int error = pthread_key_create(&key, destroy_thread_objects);
  if (error != 0) return error;
  auto* const older = static_cast<ThreadObject*>(pthread_getspecific(key));
  auto* const newest = new (std::nothrow) ThreadObject{destructor, object, older};
  return newest != nullptr ? pthread_setspecific(key, newest) : ENOMEM;
}

}  // namespace braze::runtime
