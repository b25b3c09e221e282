// Copies that need no compiler: for `Tensor::copy_of`, overlapping arguments and collation.
#pragma once

#include <braze/view.h>

namespace braze::runtime {

/// Writes the elements of `source`, which is on the CPU, to `target` in row-major order.
void copy_to_dense(const View& source, std::byte* target);

/// Copies the rows from `begin` up to `end` of a ragged batch, where `target` is the whole dense
/// batch. A row is one index of the batch's first two axes together, or of its only axis.
void copy_ragged_rows(const View& batch, std::int64_t begin, std::int64_t end, std::byte* target);

/// The rows that `copy_ragged_rows` counts.
inline std::int64_t ragged_rows(const Shape& batch) {
  return batch.rank() > 1 ? batch[0] * batch[1] : batch[0];
}

}  // namespace braze::runtime
