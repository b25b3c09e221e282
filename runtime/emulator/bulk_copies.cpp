#include "runtime/emulator/bulk_copies.h"

#include <algorithm>
#include <cstring>

#include "runtime/emulator/traffic.h"
#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

/// What the emulator keeps in a `TensorMap`.
struct Encoded {
  TensorTiling tiling;
  std::byte* address = nullptr;
};
static_assert(sizeof(Encoded) <= sizeof(TensorMap));

Encoded decode(const TensorMap& map) {
  Encoded encoded;
  std::memcpy(static_cast<void*>(&encoded), &map, sizeof(encoded));
  return encoded;
}

void require(bool holds, const char* rule) {
  if (!holds) fail<RuntimeError>("a bulk copy breaks the rule that {}", rule);
}

}  // namespace

TensorMap encode_for_emulator(const TensorTiling& tiling, void* address) {
  require(tiling.rank >= 1 && tiling.rank <= TensorTiling::max_rank, "a tensor has 1 to 5 axes");
  require(reinterpret_cast<std::uintptr_t>(address) % vector_bytes == 0,
          "a tensor is aligned to 16 bytes");
  require(tiling.box[0] * tiling.element_bytes % vector_bytes == 0,
          "a box's rows are multiples of 16 bytes");
  std::uint64_t inner_bytes = tiling.element_bytes;
  for (std::uint32_t axis = 0; axis < tiling.rank; ++axis) {
    require(tiling.extents[axis] - 1 < std::uint64_t{1} << 32, "extents are 1 to 2^32");
    require(tiling.box[axis] - 1 < TensorTiling::max_box_extent, "a box's extents are 1 to 256");
    if (axis == 0) continue;
    const std::uint64_t stride = tiling.strides[axis - 1];
    require(stride % vector_bytes == 0 && stride < std::uint64_t{1} << 40,
            "strides are multiples of 16 bytes, below 2^40");
    require(stride >= inner_bytes * tiling.extents[axis - 1], "a stride spans the axes inside it");
    inner_bytes = stride;
  }
  const Encoded encoded{tiling, static_cast<std::byte*>(address)};
  TensorMap map{};
  std::memcpy(&map, &encoded, sizeof(encoded));
  return map;
}

BulkCopies::Copy BulkCopies::describe(std::int64_t shared, std::int64_t map,
                                      const std::int64_t* origin) {
  Copy copy{reinterpret_cast<std::byte*>(shared), reinterpret_cast<const TensorMap*>(map), {}};
  const TensorTiling tiling = decode(*copy.map).tiling;
  std::copy_n(origin, tiling.rank, copy.origin.begin());
  require(shared % TensorTiling::shared_alignment == 0, "shared memory is aligned to 128 bytes");
  require(origin[0] * tiling.element_bytes % vector_bytes == 0,
          "a box's rows start at multiples of 16 bytes");
  return copy;
}

BulkCopies::Barrier& BulkCopies::barrier_at(int thread, std::int64_t address) {
  const auto found = barriers_.find(address);
  require(found != barriers_.end() && found->second.thread == thread,
          "a thread sets up the barrier that it uses");
  return found->second;
}

std::int64_t BulkCopies::move(int thread, const Copy& copy, bool is_store) {
  const auto [tiling, tensor] = decode(*copy.map);
  const std::int64_t element = tiling.element_bytes;
  const std::int64_t width = tiling.box[0];
  const auto length = static_cast<std::int64_t>(tiling.extents[0]);
  const std::int64_t begin = std::clamp<std::int64_t>(-copy.origin[0], 0, width);
  const std::int64_t bytes = (std::clamp(length - copy.origin[0], begin, width) - begin) * element;
  std::int64_t rows = 1;
  for (std::uint32_t axis = 1; axis < tiling.rank; ++axis) rows *= tiling.box[axis];
  if (!is_store) {
    shared_.check_write(thread, copy.shared, rows * width * element);
    std::memset(copy.shared, 0, rows * width * element);
  }

  for (std::int64_t row = 0; row < rows; ++row) {
    std::int64_t offset = (copy.origin[0] + begin) * element;
    bool is_inside = bytes > 0;
    for (std::int64_t axis = 1, rest = row; axis < tiling.rank; rest /= tiling.box[axis++]) {
      const std::int64_t at = copy.origin[axis] + (rest % tiling.box[axis]);
      is_inside &= static_cast<std::uint64_t>(at) < tiling.extents[axis];
      offset += at * static_cast<std::int64_t>(tiling.strides[axis - 1]);
    }
    if (!is_inside) continue;
    std::byte* const in_box = copy.shared + (((row * width) + begin) * element);
    if (is_store) shared_.check_bulk_read(thread, in_box, bytes);
    std::memcpy(is_store ? tensor + offset : in_box, is_store ? in_box : tensor + offset, bytes);
    if (TrafficCounter* counter = TrafficCounter::current())
      counter->record_run(reinterpret_cast<std::uintptr_t>(tensor + offset), bytes);
  }
  return rows * width * element;
}

void BulkCopies::perform(int thread, BulkStep step, const std::int64_t* operands) {
  switch (step) {
  case BulkStep::init_barrier:
    require(operands[0] % 8 == 0, "a barrier is aligned to 8 bytes");
    shared_.check_write(thread, reinterpret_cast<std::byte*>(operands[0]), 8);
    barriers_[operands[0]] = {.thread = thread, .arrivals_due = operands[1]};
    break;
  case BulkStep::expect_bytes:
    barrier_at(thread, operands[0]).bytes_due += operands[1];
    --barrier_at(thread, operands[0]).arrivals_due;
    break;
  case BulkStep::load:
    shared_.check_bulk_read(thread, reinterpret_cast<std::byte*>(operands[1]), 8);
    barrier_at(thread, operands[1])
        .loads.push_back(describe(operands[0], operands[2], operands + 3));
    break;
  case BulkStep::await_load: {
    Barrier& barrier = barrier_at(thread, operands[0]);
    for (const Copy& copy : barrier.loads) barrier.bytes_due -= move(thread, copy, false);
    require(barrier.arrivals_due == 0 && barrier.bytes_due == 0 && operands[1] == 0,
            "a barrier gets the threads and the bytes that it expects");
    barriers_.erase(operands[0]);
    break;
  }
  case BulkStep::fence: shared_.fence(thread); break;
  case BulkStep::store:
    stores_.push_back(describe(operands[0], operands[1], operands + 2));
    require(std::ranges::min(stores_.back().origin) >= 0, "a store starts inside its tensor");
    break;
  case BulkStep::commit_stores: committed_ = stores_.size(); break;
  case BulkStep::await_stores:
    for (; committed_ > 0; --committed_, stores_.erase(stores_.begin()))
      move(thread, stores_.front(), true);
    break;
  }
}

void BulkCopies::finish_block() {
  require(barriers_.empty() && stores_.empty(), "a block waits for its copies before it ends");
}

}  // namespace braze::runtime::cuda
