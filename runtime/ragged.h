#pragma once

#include <braze/view.h>

#include "runtime/kernel_abi.h"

namespace braze::runtime {

/// One row of the table behind a ragged view. Axes are the sample's.
class RaggedSample {
 public:
  RaggedSample(const View& batch, std::int64_t sample)
      : row_(static_cast<const std::int64_t*>(batch.data()) +
             (sample * ragged::row_size(batch.rank() - 1))) {}

  const std::byte* data() const { return address(ragged::sample_address); }
  const std::byte* pad_value() const { return address(ragged::pad_value_address); }
  std::int64_t begin(int axis) const { return row_[ragged::begin(axis)]; }
  std::int64_t length(int axis) const { return row_[ragged::length(axis)]; }
  std::int64_t stride(int axis) const { return row_[ragged::stride(axis)]; }

 private:
  const std::byte* address(int column) const {
    return reinterpret_cast<const std::byte*>(row_[column]);
  }

  const std::int64_t* row_;
};

}  // namespace braze::runtime
