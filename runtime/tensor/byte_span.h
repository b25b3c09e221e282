#pragma once

#include <braze/dtype.h>
#include <braze/layout.h>

namespace braze::runtime {

/// The bytes from the start of a view's lowest element to the end of its highest.
struct ByteSpan {
  /// For a layout that is not ragged, with the element at coordinates zero at `address`.
  static ByteSpan of(std::uintptr_t address, DType dtype, const Layout& layout) {
    const std::uintptr_t begin = address + (layout.min_offset() * size_of(dtype));
    return {begin, begin + (layout.span() * size_of(dtype))};
  }

  bool intersects(const ByteSpan& other) const { return begin < other.end && other.begin < end; }

  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

}  // namespace braze::runtime
