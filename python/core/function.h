#pragma once

#include <braze/function.h>

#include "trace.h"

namespace braze::python {

/// A `Function`, and the memory that its weights lie in.
struct BoundFunction {
  Weights weights;
  Function function;
};

}  // namespace braze::python
