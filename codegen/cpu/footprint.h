// How the accesses of a tile lie in memory, and what the caches make of them.
#pragma once

#include "codegen/cpu/target.h"
#include "passes/fuse/tiling.h"

namespace braze::codegen::cpu {

/// How a tile meets a tensor in memory.
struct Footprint {
  double bytes = 0;
  /// The time taken, over that of reading as many bytes in one run.
  double slowdown = 1;
};

Footprint footprint(const passes::StageSummary& stage, const passes::Box& box,
                    const passes::TensorUse& access);

/// How many times each part of `access` comes from the last cache, after the first. A broadcast
/// operand comes again at each step or each tile along an axis that it lacks, if enough passes
/// through the core's own cache meanwhile.
double rereadings(const passes::StageSummary& stage, const passes::Box& box,
                  const passes::TensorUse& access);

/// Whether the innermost loop runs down the columns of `access`, through more cache lines than the
/// first cache keeps until the next column needs them. That happens where the rows are a multiple
/// of a large power of two apart, since they then fall in few of the cache's sets.
bool thrashes(const passes::StageSummary& stage, const passes::Box& box,
              const passes::TensorUse& access);

/// The copy that relieves an access which `thrashes`. If it transposes, the stage takes one row at
/// a time, which pays where its own rows crowd the cache too or can be streamed. The rows that fill
/// a register must fit one set of the cache for that.
passes::TileCopy copy_for(const Target& target, const passes::StageSummary& stage,
                          const passes::Box& box, const passes::TensorUse& access);

/// Where each lane takes one of the short rows of `access`, and does so again for many positions of
/// other axes, the copy that lays their columns side by side.
std::optional<passes::TileCopy> copy_of_columns(const passes::StageSummary& stage,
                                                const passes::Box& box,
                                                const passes::TensorUse& access);

}  // namespace braze::codegen::cpu
