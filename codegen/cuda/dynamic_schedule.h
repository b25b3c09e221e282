// Schedules for dynamic kernels. They fall in few classes, so that few pieces of code serve all
// shapes.
#pragma once

#include "codegen/cuda/dynamic_sweep.h"
#include "codegen/cuda/schedule.h"
#include "codegen/shape_history.h"

namespace braze::codegen::cuda {

/// A dynamic kernel may meet large tiles, so its blocks always have the usual number of threads.
inline constexpr std::int64_t least_dynamic_threads = 256;

/// Whether any reduced extent is known only at run time.
bool varies(ir::FoldOp fold, const Variation& variation);

/// A schedule for `threads` threads that adds a fold's terms in the order that `specialised` does.
Schedule dynamic_schedule(ir::StageOp stage, Schedule specialised, const Variation& variation,
                          std::int64_t threads);

/// How many items of `body` a thread has in flight, if it is not known how many it has.
std::int64_t dynamic_depth(mlir::Block& body, std::int64_t lanes);

/// How many of `workers` should share a row of `columns` items, with `depth` each in a round.
std::int64_t workers_in_a_row(std::int64_t workers, std::int64_t rows, std::int64_t columns,
                              std::int64_t depth);

}  // namespace braze::codegen::cuda
