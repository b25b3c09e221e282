// Tensors to and from other libraries, with no copy. Include DLPack's own header to look inside.
#pragma once

#include <braze/tensor.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace braze {

/// Takes ownership: the deleter runs when the last copy of the result is gone. If this throws,
/// `managed` is still the caller's. Pinned memory is on the CPU, and managed memory on the GPU.
BRAZE_API Tensor from_dlpack(DLManagedTensor* managed);

/// Shares the elements until the result's deleter is called. Throws for a tiled layout.
BRAZE_API DLManagedTensor* to_dlpack(Tensor tensor);

/// As `from_dlpack`, for the tensor of DLPack 1. Throws if it is read-only, since a `Tensor` can be
/// written to.
BRAZE_API Tensor from_dlpack_versioned(DLManagedTensorVersioned* managed);
/// Takes any tensor of DLPack 1, read-only or not, to be an argument. The deleter runs when the
/// last copy of the pointer is gone.
BRAZE_API std::shared_ptr<const View> from_dlpack_read_only(DLManagedTensorVersioned* managed);

/// As `to_dlpack`, for the tensor of DLPack 1. `read_only` sets the flag that forbids writing to
/// it.
BRAZE_API DLManagedTensorVersioned* to_dlpack_versioned(Tensor tensor, bool read_only = false);

}  // namespace braze
