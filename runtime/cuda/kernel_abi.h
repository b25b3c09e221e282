// How the runtime calls a GPU kernel, on the device or in the emulator.
//
// A kernel's parameters are its tensor maps, and then 64-bit words: the address of each buffer; the
// bits of each input of rank 0, which are used if its address is null; the address of a status
// word; and the kernel's own parameters, of which it may take only the low bytes. If they would
// take more than `max_parameter_bytes`, the words lie in global memory instead, and their address
// follows the maps. Blocks and threads are numbered along x only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace braze::runtime::cuda {

inline constexpr const char* entry_name = "braze_kernel";

inline constexpr int warp_size = 32;
/// The widest load or store.
inline constexpr int vector_bytes = 16;
/// Global memory moves in sectors, and shared memory is spread over banks of words.
inline constexpr int sector_bytes = 32;
inline constexpr int bank_bytes = 4;
inline constexpr int bank_count = 32;

inline constexpr std::int64_t max_blocks = (std::int64_t{1} << 31) - 1;
inline constexpr int max_block_threads = 1024;
/// Every chip and driver takes this many bytes of parameters.
inline constexpr std::size_t max_parameter_bytes = 4096;
/// Tensor maps cannot move to global memory, so they may take only half of those bytes.
inline constexpr std::size_t max_tensor_maps = 16;
/// The most shared memory that any chip gives a block.
inline constexpr std::int64_t max_shared_bytes = 227 << 10;

/// What a kernel's code assumes of the addresses in a call. Results do not depend on it.
struct Assumptions {
  /// The address of each argument and result is a multiple of `vector_bytes`.
  bool aligned = true;
  /// No result is the memory of an argument.
  bool disjoint = true;

  bool operator==(const Assumptions&) const = default;
};

/// A tensor in global memory, as the bulk copy moves it: a box at a time, to or from dense shared
/// memory. Axes are innermost first.
struct TensorTiling {
  static constexpr int max_rank = 5;
  static constexpr std::uint32_t max_box_extent = 256;
  static constexpr int shared_alignment = 128;

  /// Which of the kernel's buffers it is.
  std::uint32_t buffer = 0;
  std::uint32_t rank = 0;
  std::uint32_t element_bytes = 0;
  std::array<std::uint32_t, max_rank> box{};
  std::array<std::uint64_t, max_rank> extents{};
  /// The stride of every axis but the innermost, in bytes.
  std::array<std::uint64_t, max_rank - 1> strides{};
};

/// A driver's own description of a tiling at an address.
struct alignas(128) TensorMap {
  std::array<std::byte, 128> opaque;

  bool operator==(const TensorMap&) const = default;
};

/// What a launch needs beyond a CPU kernel's buffers and parameters.
struct BlockInterface {
  int threads = 0;
  /// The positions among the buffers of the inputs of rank 0.
  std::vector<std::size_t> numbers;
  std::vector<TensorTiling> tilings;
  /// The size of the words if they lie in global memory, and otherwise 0.
  std::size_t table_bytes = 0;
};

/// A load or a store instruction, as the emulator is told of it.
struct Access {
  /// The number of the instruction among the kernel's accesses.
  std::uint32_t site;
  std::uint8_t bytes;
  std::uint8_t alignment;
  bool is_shared;
  bool is_store;
};

/// The steps of a bulk copy. Each is an instruction, whose operands follow its name here.
enum class BulkStep : std::uint8_t {
  init_barrier,  ///< The barrier, and how many threads arrive at it.
  expect_bytes,  ///< The barrier, and the bytes.
  load,          ///< The shared memory, the barrier, the map, and the coordinates.
  await_load,    ///< The barrier, and the parity of its phase.
  fence,
  store,  ///< The shared memory, the map, and the coordinates.
  commit_stores,
  await_stores,
};

/// What a warp does with fragments of matrices: `ldmatrix` of four, once each thread has read its
/// row, or `mma.sync` of 16 rows and 8 columns, by the type and the number of its terms.
enum class MatrixInstruction : std::uint8_t {
  load_four,
  f16_by_8,
  f16_by_16,
  bf16_by_16,
  i8_by_32
};

/// All that one thread of an emulated kernel can see. Each `site` tells instructions apart.
struct EmulatedThread {
  std::int32_t thread_id = 0;
  std::int32_t block_id = 0;
  std::byte* shared_memory = nullptr;
  /// Comes before the instruction, with the bits of its `Access`.
  void (*access)(EmulatedThread*, std::byte* address, std::uint64_t access) = nullptr;
  void (*barrier)(EmulatedThread*, std::int32_t site) = nullptr;
  /// Returns the `value` of the lane whose number differs in the bits of `distance`.
  std::int32_t (*shuffle)(EmulatedThread*, std::int32_t site, std::int32_t value,
                          std::int32_t distance) = nullptr;
  void (*bulk)(EmulatedThread*, std::int32_t step, const std::int64_t* operands) = nullptr;
  /// `registers` come with the operands, and the first four get the results.
  void (*matrix)(EmulatedThread*, std::int32_t site, std::int32_t instruction,
                 std::uint32_t* registers) = nullptr;
  /// `cp.async` of a vector, its `commit_group`, and its `wait_group`.
  void (*start_copy)(EmulatedThread*, std::byte* target, const std::byte* source,
                     std::int32_t bytes) = nullptr;
  void (*commit_copies)(EmulatedThread*) = nullptr;
  void (*await_copies)(EmulatedThread*, std::int32_t latest) = nullptr;
};

/// `parameters` has the address of each, as for `cuLaunchKernel`.
using EmulatedEntry = void (*)(EmulatedThread* thread, void* const* parameters);

struct EmulatedKernel {
  EmulatedEntry entry = nullptr;
  /// The most shared memory that a block gets on the chip that the kernel was compiled for.
  std::int64_t shared_bytes = max_shared_bytes;
};

}  // namespace braze::runtime::cuda
