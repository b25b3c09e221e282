// How the runtime calls machine code on a CPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace braze::runtime {

/// Runs the tiles from `begin` up to `end`. Tiles are independent, so threads may run disjoint
/// ranges at once, each with its own `scratch`.
///
/// `arguments` holds the address of each buffer's element at coordinates zero, then the kernel's
/// parameters. A kernel that meets bad data stores a non-zero fault number in `*status`, and
/// carries on safely.
using KernelEntry = void (*)(std::int64_t begin, std::int64_t end, std::byte* scratch,
                             std::int32_t* status, const std::int64_t* arguments);

/// Of scratch memory, and of the buffers that the runtime allocates.
inline constexpr std::size_t buffer_alignment = 64;

/// A ragged batch is passed as a table of `int64`, with a row for each sample. A row starts with
/// two addresses, followed by three numbers for each axis of the sample.
namespace ragged {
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
}  // namespace ragged

}  // namespace braze::runtime
