// How kernels find the samples of a ragged batch.
#pragma once

/// A ragged batch is passed as a table of `int64`, with a row for each sample. A row starts with
/// two addresses, followed by three numbers for each axis of the sample.
namespace braze::runtime::ragged {
/// Where the samples are on a GPU, the word before the table has the address of a copy of it there.
inline constexpr int twin_address = -1;
inline constexpr int sample_address = 0;
inline constexpr int pad_value_address = 1;
/// Where the sample starts along `axis` of its padded slot.
constexpr int begin(int axis) { return 2 + (3 * axis); }
constexpr int length(int axis) { return begin(axis) + 1; }
/// In elements.
constexpr int stride(int axis) { return begin(axis) + 2; }
constexpr int row_size(int sample_rank) { return begin(sample_rank); }
}  // namespace braze::runtime::ragged
