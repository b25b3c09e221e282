#include <braze/tensor.h>

#include "runtime/copy.h"
#include "runtime/fail.h"
#include "runtime/memory.h"

namespace braze {

Tensor Tensor::uninitialized(DType dtype, const Layout& layout) {
  if (layout.is_ragged())
    fail("Tensor: only a Collator can make {}; use Layout::dense of its shape", layout);
  runtime::Block block = runtime::allocate(layout.span() * size_of(dtype));
  const MutableView view(block.get() + (-layout.min_offset() * size_of(dtype)), dtype, layout);
  return {view, std::move(block)};
}

Tensor Tensor::zeros(DType dtype, const Layout& layout) {
  Tensor tensor = uninitialized(dtype, layout);
  std::memset(tensor.owner_.get(), 0, layout.span() * size_of(dtype));
  return tensor;
}

Tensor Tensor::copy_of(const View& view) {
  if (view.device() != Device::cpu)
    fail("Tensor::copy_of: the elements are on {}; expected the cpu", view.device());
  Tensor tensor = uninitialized(view.dtype(), Layout::dense(view.shape()));
  runtime::copy_to_dense(view, static_cast<std::byte*>(tensor.data()));
  return tensor;
}

}  // namespace braze
