// A device's primary context, which is the one that the CUDA runtime, and so PyTorch and cuDNN,
// use.
#pragma once

#include <braze/device.h>

#include <atomic>
#include <memory>
#include <type_traits>

#include "runtime/cuda/libcuda.h"

namespace braze::runtime::cuda {

/// Thread-safe. It must outlive the handles that it makes.
class Context {
 public:
  explicit Context(int device) : device_(device) {}

  /// Calls `function` in this context, and returns the first error. The thread's current context is
  /// left as it was.
  template <class... Parameters>
  int try_call(int (*function)(Parameters...),
               std::type_identity_t<Parameters>... arguments) noexcept {
    const Scope scope(*this);
    return scope.result == cu::success ? function(arguments...) : scope.result;
  }

  /// The same, but an error is a `RuntimeError`. `doing` completes "CUDA cannot".
  template <class... Parameters>
  void call(const char* doing, int (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
    Libcuda::get().check(try_call(function, arguments...), doing);
  }

  /// Calls `destroy` with the last copy. Its error is dropped: the driver may have shut down.
  template <class Object>
  std::shared_ptr<Object> own(Object* handle, int (*destroy)(Object*)) {
    return {handle, [this, destroy](Object* unused) { try_call(destroy, unused); }};
  }

  std::shared_ptr<CUevent_st> create_event(unsigned flags);
  /// The new stream does not synchronise with the default stream.
  std::shared_ptr<CUstream_st> create_stream();
  /// Whether what `stream` is given goes into a CUDA graph, instead of running.
  bool is_capturing(Stream stream) noexcept;

 private:
  struct Scope {
    explicit Scope(Context& context) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    int result = cu::success;
    /// While any thread captures a graph, the driver's usual mode refuses to allocate, free or
    /// wait, and invalidates that graph. None of braze's own such calls is meant to be a part of
    /// one.
    int capture_mode = cu::capture_mode_relaxed;
  };

  int device_;
  /// Retained when first needed, since a context takes much of a device's memory.
  std::atomic<CUctx_st*> handle_ = nullptr;
};

}  // namespace braze::runtime::cuda
