#pragma once

#include <braze/arguments.h>

#include <cstdint>
#include <vector>

#include "runtime/cuda/kernel_call.h"
#include "runtime/exec/formulas.h"
#include "runtime/exec/span_index.h"
#include "runtime/tensor/memory.h"
#include "runtime/threads/hazard_pointer.h"

namespace braze::runtime {

/// What a call needs for its duration. A thread keeps its workspace from call to call, and the
/// workspace only grows, so a warm call allocates nothing.
class Workspace {
 public:
  /// Borrows the calling thread's workspace, or a further one if that is in use: a caller's
  /// parallel-for may start another call on this thread while it waits. The lists that describe a
  /// call start empty.
  class Lease {
   public:
    Lease();
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Workspace& operator*() const { return *workspace_; }
    Workspace* operator->() const { return workspace_; }

   private:
    Workspace* workspace_;
  };

  /// At least `bytes`, aligned to `buffer_alignment`. Growing discards the contents.
  std::byte* memory(std::size_t bytes) {
    if (bytes > memory_bytes_) grow(bytes);
    return memory_.get();
  }

  /// A serial number, which spreads threads over the slots of a `SpreadCounter`.
  unsigned id() const { return id_; }

  /// The key that is being looked up.
  std::vector<std::int64_t> signature;
  /// What the lookups found, held until the lease ends.
  HazardPointer graph;
  HazardPointer program;
  /// The arguments that are not static.
  std::vector<Arguments::Item> inputs;
  /// C++ numbers among the arguments, in the types that kernels read.
  std::vector<Scalar> numbers;
  /// For each input and then each output: its layout, and its element at coordinates zero.
  std::vector<const Layout*> layouts;
  std::vector<std::uintptr_t> addresses;
  /// The values of the program's formulas.
  Values values;
  /// These hold the values and the results' layouts, for a call whose sizes no cache has.
  std::vector<std::int64_t> evaluated;
  std::vector<Layout> result_layouts;
  /// The memory of the outputs, for finding what overlaps them.
  SpanIndex output_spans;
  /// The argument block of the kernel that is running.
  std::vector<std::int64_t> kernel_arguments;
  /// Only a launch on a GPU needs these.
  Stream stream = nullptr;
  std::vector<cuda::KernelCall> kernel_calls;

 private:
  struct Reaper;

  Workspace();
  void grow(std::size_t bytes);

  unsigned id_;
  Block memory_;
  std::size_t memory_bytes_ = 0;
  Workspace* next_idle_ = nullptr;
};

}  // namespace braze::runtime
