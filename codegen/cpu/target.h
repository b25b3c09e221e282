// The CPU that code is generated for.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

#include "codegen/cpu/instruction_sets.h"
#include "codegen/math/elementwise.h"

namespace braze::codegen::cpu {

inline constexpr std::int64_t cache_line_bytes = 64;
/// A nominal first cache. Each set holds one line of each way.
inline constexpr std::int64_t cache_ways = 8;
inline constexpr std::int64_t bytes_in_a_way = 4096;

/// How a CPU is best kept supplied from memory.
struct Caches {
  /// The bytes that a kernel must move before its stores go past the caches; 0 for never.
  std::int64_t streams_beyond = 0;
  /// Where such stores run beside the loads, they pay sooner for a call on one thread: if the
  /// bytes that it moves, with those that it reads counted twice, pass this. 0 if they do not.
  std::int64_t streams_beside_loads_beyond = 0;
  /// A kernel that is bound by memory, and moves no more bytes than this, is only slowed by
  /// prefetches.
  std::int64_t keeps_up_within = 0;
  /// How far a run of stores should prefetch ahead of itself; 0 if it should not.
  std::int64_t write_ahead_bytes = 0;
  /// The same for masked loads and stores, if the hardware's prefetcher does not see them.
  std::int64_t masked_ahead_bytes = 0;
  /// The largest part of a tensor in short runs that a tile should prefetch for the next one.
  std::int64_t most_bytes_of_short_runs = 128 << 10;
  /// A lone stage that goes through no more runs than this side by side is only slowed by that.
  std::int64_t followed_runs = 0;
  /// Whether a tile should prefetch what the next one will write.
  bool prefetches_results = true;
  /// Whether even what is needed later should go straight to the first cache.
  bool prefetches_to_first = false;
};

struct Target {
  std::string triple;
  std::string cpu;
  std::string features;
  /// The features that this CPU has and the host lacks. Code for it runs only if there are none.
  std::string missing_on_host;
  /// False for x86-64.
  bool is_aarch64 = false;

  std::int64_t register_bytes = 16;
  std::int64_t registers = 16;
  /// The narrowest element that loads and stores can be masked for; 0 if none.
  std::int64_t masked_element_bytes = 0;
  bool has_mask_registers = false;
  Caches caches;
  /// The most `i32` lanes of the instructions for `dot_pairs`.
  std::int64_t pair_lanes = 0;
  /// The same for x86's `dot_quads`, or AArch64's `dot_signed_quads`. Not every CPU has one.
  std::int64_t quad_lanes = 0;
  /// The most `i32` lanes of x86's instruction for a shuffle that is data; 0 if there is none.
  std::int64_t permuted_lanes = 0;
  Arithmetic arithmetic;
  /// The threads that a call may use. They decide tiles, and never the bits of a result.
  std::int64_t threads = 1;

  /// Plans as for x86 registers of 16, 32 or 64 bytes. LLVM splits vectors that the CPU lacks.
  void set_register_bytes(std::int64_t bytes) {
    register_bytes = bytes;
    registers = bytes == 64 ? 32 : 16;
    masked_element_bytes = bytes == 16 ? 0 : bytes == 64 && has_mask_registers ? 1 : 4;
  }

  bool can_mask(std::int64_t element_bytes) const {
    return masked_element_bytes != 0 && element_bytes >= masked_element_bytes;
  }
  /// Whether a constant mask is cheaper than several narrower accesses.
  bool masks_are_free(std::int64_t element_bytes) const {
    return register_bytes == 64 && can_mask(element_bytes);
  }
};

/// The host, if `cpu` is empty; else the CPU that LLVM knows by that name, of x86-64 or AArch64.
llvm::Expected<Target> find_target(llvm::StringRef cpu);

/// What a CPU needs to run code for `target`, beyond its architecture.
std::vector<InstructionSet> required_instruction_sets(const Target& target);

std::unique_ptr<llvm::TargetMachine> create_target_machine(const Target& target);

}  // namespace braze::codegen::cpu
