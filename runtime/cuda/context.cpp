#include "runtime/cuda/context.h"

namespace braze::runtime::cuda {

Context::Scope::Scope(Context& context) noexcept {
  const Libcuda& api = Libcuda::get();
  CUctx_st* handle = context.handle_;
  if (handle == nullptr) {
    // It is never released, so threads that both retain it do no harm.
    result = api.retain_primary_context(&handle, context.device_);
    if (result != cu::success) return;
    context.handle_ = handle;
  }
  result = api.push_context(handle);
  if (result == cu::success) api.exchange_capture_mode(&capture_mode);
}

Context::Scope::~Scope() {
  if (result != cu::success) return;
  CUctx_st* popped = nullptr;
  Libcuda::get().exchange_capture_mode(&capture_mode);
  Libcuda::get().pop_context(&popped);
}

std::shared_ptr<CUevent_st> Context::create_event(unsigned flags) {
  CUevent_st* event = nullptr;
  call("create an event", Libcuda::get().create_event, &event, flags);
  return own(event, Libcuda::get().destroy_event);
}

std::shared_ptr<CUstream_st> Context::create_stream() {
  CUstream_st* stream = nullptr;
  call("create a stream", Libcuda::get().create_stream, &stream, cu::stream_non_blocking);
  return own(stream, Libcuda::get().destroy_stream);
}

bool Context::is_capturing(Stream stream) noexcept {
  int status = cu::capture_status_none;
  // The default stream answers with an error while a stream that it synchronises with is capturing.
  return try_call(Libcuda::get().is_capturing, stream, &status) != cu::success ||
         status != cu::capture_status_none;
}

}  // namespace braze::runtime::cuda
