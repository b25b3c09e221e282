// How lanes at constant offsets fall into runs of memory, and what it costs to move them.
#pragma once

#include "codegen/cpu/target.h"
#include "codegen/iteration.h"

namespace braze::codegen::cpu {

/// The first offset of each of the fewest runs of `size` elements that cover `offsets`.
Offsets cover(llvm::ArrayRef<std::int64_t> offsets, std::int64_t size);
bool is_contiguous(llvm::ArrayRef<std::int64_t> offsets);
/// The most elements of `bytes` each that one instruction can put in any order.
std::int64_t shuffled_lanes(const Target& target, std::int64_t bytes);
/// Whether so few of `offsets` share a register's worth of memory that shuffles gain nothing.
bool is_scattered(const Target& target, llvm::ArrayRef<std::int64_t> offsets, std::int64_t bytes);

/// An offset, and the lane that is stored there.
using Lane = std::pair<std::int64_t, std::int64_t>;
using LaneList = llvm::SmallVector<Lane, 64>;

/// The lanes in the order of their offsets, or in their own order if two share an offset.
LaneList by_address(llvm::ArrayRef<std::int64_t> offsets);
/// The first of `lanes` that one store can write.
llvm::ArrayRef<Lane> first_run(llvm::ArrayRef<Lane> lanes, std::int64_t register_lanes,
                               bool masks_are_free);

/// Both estimate the instructions that move lanes at `offsets`, whose elements take `bytes` each.
/// About `readers` registers are loaded from the same rows.
double cost_of_load(const Target& target, llvm::ArrayRef<std::int64_t> offsets, std::int64_t bytes,
                    std::int64_t readers);
double cost_of_store(const Target& target, llvm::ArrayRef<std::int64_t> offsets,
                     std::int64_t bytes);

}  // namespace braze::codegen::cpu
