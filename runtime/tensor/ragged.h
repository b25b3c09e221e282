#pragma once

#include <braze/view.h>

#include "runtime/tensor/byte_span.h"
#include "runtime/tensor/ragged_table.h"

/// Makes a view of a table of samples. Only braze may, since it cannot check a caller's table.
struct braze::detail::RaggedView {
  static MutableView of(const std::int64_t* table, DType dtype, const Layout& layout,
                        Device device = Device::cpu) {
    View view;
    view.data_ = table;
    view.dtype_ = dtype;
    view.device_ = device;
    view.layout_ = layout;
    return MutableView(view);
  }
};

namespace braze::runtime {

/// One row of the table behind a ragged view. Axes are the sample's.
class RaggedSample {
 public:
  RaggedSample(const View& batch, std::int64_t sample)
      : row_(static_cast<const std::int64_t*>(batch.data()) +
             (sample * ragged::row_size(batch.rank() - 1))),
        rank_(batch.rank() - 1),
        dtype_(batch.dtype()) {}

  const std::byte* data() const { return address(ragged::sample_address); }
  const std::byte* pad_value() const { return address(ragged::pad_value_address); }
  std::int64_t begin(int axis) const { return row_[ragged::begin(axis)]; }
  std::int64_t length(int axis) const { return row_[ragged::length(axis)]; }
  std::int64_t stride(int axis) const { return row_[ragged::stride(axis)]; }

  /// The elements that the batch reads.
  View view() const {
    PerAxis lengths;
    PerAxis strides;
    for (int axis = 0; axis < rank_; ++axis) {
      lengths.push_back(length(axis));
      strides.push_back(stride(axis));
    }
    return {data(), dtype_, Layout::strided(lengths, strides)};
  }

  /// The span of `view()`, computed without making the view.
  ByteSpan span() const {
    const auto address = static_cast<std::uintptr_t>(row_[ragged::sample_address]);
    ByteSpan span = {address, address + size_of(dtype_)};
    for (int axis = 0; axis < rank_; ++axis) {
      if (length(axis) == 0) return {};
      (stride(axis) < 0 ? span.begin : span.end) +=
          (length(axis) - 1) * stride(axis) * size_of(dtype_);
    }
    return span;
  }

 private:
  const std::byte* address(int column) const {
    return reinterpret_cast<const std::byte*>(row_[column]);
  }

  const std::int64_t* row_;
  int rank_;
  DType dtype_;
};

}  // namespace braze::runtime
