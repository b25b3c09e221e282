#include "codegen/cpu/runs.h"

#include <llvm/ADT/DenseSet.h>

#include <bit>

#include "codegen/cpu/assemble.h"
#include "codegen/cpu/transpose.h"

namespace braze::codegen::cpu {

/// What a masked store costs more if it leaves gaps, since other stores then write the same line.
constexpr std::int64_t cost_of_gaps = 2;

Offsets cover(llvm::ArrayRef<std::int64_t> offsets, std::int64_t size) {
  Offsets sorted(offsets);
  llvm::sort(sorted);
  Offsets starts;
  for (const std::int64_t offset : sorted) {
    if (starts.empty() || offset >= starts.back() + size) starts.push_back(offset);
  }
  return starts;
}

std::int64_t shuffled_lanes(const Target& target, std::int64_t bytes) {
  const bool crosses_halves = bytes >= (target.masks_are_free(2) ? 2 : 4);
  return (crosses_halves ? target.register_bytes : unpack_bytes) / bytes;
}

bool is_contiguous(llvm::ArrayRef<std::int64_t> offsets) {
  return llvm::equal(offsets, llvm::seq(offsets.front(), offsets.front() + std::ssize(offsets)));
}

bool is_scattered(const Target& target, llvm::ArrayRef<std::int64_t> offsets, std::int64_t bytes) {
  const std::int64_t runs = std::ssize(cover(offsets, shuffled_lanes(target, bytes)));
  return runs > 2 && runs * 2 > std::ssize(offsets);
}

LaneList by_address(llvm::ArrayRef<std::int64_t> offsets) {
  LaneList lanes;
  for (const auto [lane, offset] : llvm::enumerate(offsets)) lanes.emplace_back(offset, lane);
  // A register that overlaps the one before it is stored as it is.
  if (llvm::SmallDenseSet<std::int64_t, 64>(offsets.begin(), offsets.end()).size() == lanes.size())
    llvm::sort(lanes);
  return lanes;
}

llvm::ArrayRef<Lane> first_run(llvm::ArrayRef<Lane> lanes, std::int64_t register_lanes,
                               bool masks_are_free) {
  const std::int64_t start = lanes.front().first;
  std::int64_t dense = 1;
  while (dense < std::ssize(lanes) && lanes[dense].first == start + dense) ++dense;
  const bool is_whole_part =
      std::has_single_bit<std::uint64_t>(dense) && 4 * dense >= register_lanes;
  if (dense >= register_lanes || is_whole_part || !masks_are_free)
    return lanes.take_front(std::bit_floor<std::uint64_t>(dense));
  std::int64_t last = start - 1;
  return lanes.take_while([&](Lane lane) {
    return std::exchange(last, lane.first) < lane.first && lane.first < start + register_lanes;
  });
}

double cost_of_load(const Target& target, llvm::ArrayRef<std::int64_t> offsets, std::int64_t bytes,
                    std::int64_t readers) {
  const std::int64_t lanes = target.register_bytes / bytes;
  const std::int64_t count = std::ssize(offsets);
  if (const auto block = transposed_block(offsets, bytes)) {
    const std::int64_t vectors = count / std::min(count / block->rows, lanes);
    return static_cast<double>(block->columns + (vectors * llvm::Log2_64(block->rows)));
  }
  if (is_contiguous(offsets)) return static_cast<double>(llvm::divideCeilSigned(count, lanes));
  const std::int64_t shuffled = shuffled_lanes(target, bytes);
  std::int64_t cost = 0;
  for (std::int64_t first = 0; first < count; first += shuffled) {
    const auto part = offsets.drop_front(first).take_front(shuffled);
    const std::int64_t runs = std::ssize(cover(part, shuffled));
    const std::int64_t alone = is_contiguous(part) ? 1 : std::max<std::int64_t>((3 * runs) - 2, 2);
    // Each reader still has one shuffle for each halving, and one for each run that is left then.
    const int halvings = std::countr_zero<std::uint64_t>(runs);
    const std::int64_t own = halvings + (runs >> halvings) + 1;
    cost +=
        readers > 1 && short_rows(part) ? std::max(std::min(own, alone), alone / readers) : alone;
  }
  return static_cast<double>(std::min(cost, 2 * count));
}

double cost_of_store(const Target& target, llvm::ArrayRef<std::int64_t> offsets,
                     std::int64_t bytes) {
  const std::int64_t lanes = target.register_bytes / bytes;
  const LaneList sorted = by_address(offsets);
  const Offsets order(llvm::make_second_range(sorted));
  if (const std::int64_t zipped = zipped_registers(target, order, bytes);
      zipped > 0 && sorted.back().first - sorted.front().first < std::ssize(sorted)) {
    // Each register takes a round of shuffles for each factor, one to join halves, and a store.
    const int rounds = std::countr_zero<std::uint64_t>(zipped);
    const std::int64_t odd = zipped >> rounds;
    const std::int64_t registers = std::ssize(order) / lanes;
    return static_cast<double>(registers * (rounds + (odd > 1 ? odd : 0) + 2));
  }
  const bool masks = target.masks_are_free(bytes) && !is_scattered(target, offsets, bytes);
  std::int64_t cost = 0;
  for (llvm::ArrayRef rest(sorted); !rest.empty();) {
    const auto run = first_run(rest, lanes, masks).take_front(lanes);
    llvm::SmallDenseSet<std::int64_t> sources;
    for (const auto& [offset, lane] : run) sources.insert(lane / lanes);
    const bool is_in_order =
        std::ssize(run) == lanes && is_contiguous(llvm::to_vector(llvm::make_second_range(run)));
    cost += is_in_order ? 1 : 2 * std::ssize(sources);
    if (run.back().first - run.front().first >= std::ssize(run)) cost += cost_of_gaps;
    rest = rest.drop_front(run.size());
  }
  return static_cast<double>(
      is_contiguous(offsets) ? llvm::divideCeilSigned(std::ssize(offsets), lanes) : cost);
}

}  // namespace braze::codegen::cpu
