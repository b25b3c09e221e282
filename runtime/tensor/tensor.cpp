#include <braze/tensor.h>

#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/tensor/copy.h"
#include "runtime/tensor/memory.h"

namespace braze {
namespace {

using runtime::cuda::Driver;

/// The emulator's memory is the host's, so a real GPU can copy to and from it.
void transfer(const View& from, const MutableView& to, Stream stream) {
  const bool is_pulled = to.device().kind == Device::Kind::cuda || from.device() == Device::cpu;
  Driver& driver = Driver::of(is_pulled ? to.device() : from.device());
  const std::int64_t first = from.layout().min_offset() * size_of(from.dtype());
  driver.copy(static_cast<std::byte*>(to.data()) + first,
              static_cast<const std::byte*>(from.data()) + first,
              from.layout().span() * size_of(from.dtype()), stream);
  if (from.device() == to.device()) {
    driver.note_work(stream);
  } else {
    driver.synchronize(stream);
  }
}

}  // namespace

Tensor Tensor::uninitialized(DType dtype, const Layout& layout, Device device) {
  if (layout.is_ragged())
    fail("Tensor: only a Collator can make {}; use Layout::dense of its shape", layout);
  const std::size_t bytes = layout.span() * size_of(dtype);
  std::shared_ptr<std::byte> block =
      device == Device::cpu ? runtime::allocate(bytes) : Driver::of(device).allocate(bytes);
  const MutableView view(block.get() + (-layout.min_offset() * size_of(dtype)), dtype, layout,
                         device);
  return {view, std::move(block)};
}

Tensor Tensor::zeros(DType dtype, const Layout& layout, Device device) {
  Tensor tensor = uninitialized(dtype, layout, device);
  const std::size_t bytes = layout.span() * size_of(dtype);
  if (device == Device::cpu) {
    std::memset(tensor.owner_.get(), 0, bytes);
  } else {
    Driver& driver = Driver::of(device);
    driver.zero(tensor.owner_.get(), bytes, driver.own_stream());
    driver.synchronize(driver.own_stream());
  }
  return tensor;
}

Tensor Tensor::copy_of(const View& view, Device device, Stream stream) {
  Tensor tensor = uninitialized(view.dtype(), Layout::dense(view.shape()), device);
  copy(view, tensor, stream);
  return tensor;
}

void copy(const View& from, const MutableView& to, Stream stream) {
  if (from.dtype() != to.dtype() || from.shape() != to.shape() || !to.layout().is_dense()) {
    fail("copy: the target is {}{}; expected a dense {}{}", to.dtype(), to.layout(), from.dtype(),
         from.shape());
  }
  if (from.device() == Device::cpu && to.device() == Device::cpu) {
    runtime::copy_to_dense(from, static_cast<std::byte*>(to.data()));
  } else if (from.layout().is_dense()) {
    transfer(from, to, stream);
  } else if (from.device() == Device::cpu) {
    transfer(Tensor::copy_of(from), to, stream);
  } else if (from.layout().is_ragged()) {
    fail("copy: a ragged batch on {} can only be an argument; pass it to a function",
         from.device());
  } else {
    // Only the host rearranges elements without a kernel.
    Tensor span = Tensor::uninitialized(from.dtype(), from.layout());
    transfer(from, span, stream);
    copy(span, to, stream);
  }
}

}  // namespace braze
