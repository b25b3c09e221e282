// Tensors to and from other libraries, with no copy. Include DLPack's own header to look inside.
#pragma once

#include <braze/tensor.h>

struct DLManagedTensor;

namespace braze {

/// Takes ownership: the deleter runs when the last copy of the result is gone. If this throws,
/// `managed` is still the caller's.
BRAZE_API Tensor from_dlpack(DLManagedTensor* managed);

/// Shares the elements until the result's deleter is called. Throws for a tiled layout.
BRAZE_API DLManagedTensor* to_dlpack(Tensor tensor);

}  // namespace braze
