#pragma once

#include <braze/view.h>

#include <string_view>

namespace braze::compiler {

/// The memory of `values`, which are dense and on the CPU.
inline std::string_view dense_bytes(const View& values) {
  return {static_cast<const char*>(values.data()),
          values.shape().elements() * size_of(values.dtype())};
}

}  // namespace braze::compiler
