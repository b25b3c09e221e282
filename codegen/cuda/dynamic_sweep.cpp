#include "codegen/cuda/dynamic_sweep.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace braze::codegen::cuda {

using mlir::Value;
namespace arith = mlir::arith;

llvm::SmallVector<DynamicRun, 4> dynamic_runs_of(LaneBuilder& builder, ir::StageOp stage,
                                                 const Iteration& iteration,
                                                 llvm::ArrayRef<Loop> loops) {
  llvm::SmallVector<DynamicRun, 4> runs;
  Run fixed;
  for (const Loop& loop : loops) {
    const std::int64_t extent = stage.getShape()[loop.variable];
    if (loop.varies) {
      const Run run{.variables = {loop.variable},
                    .shape = {extent},
                    .size = (*stage.getTile())[loop.variable],
                    .extent = extent};
      runs.push_back({run, iteration.emit(builder, loop.begin), iteration.emit(builder, loop.end)});
    } else {
      fixed.variables.push_back(loop.variable);
      fixed.shape.push_back(extent);
      fixed.size = fixed.extent *= extent;
    }
  }
  if (fixed.size > 1 || runs.empty())
    runs.push_back({fixed, builder.integer(0, 32), builder.integer(fixed.size, 32)});
  return runs;
}

std::pair<Worker, Worker> Worker::split(LaneBuilder& builder, std::int64_t size) const {
  const Value low = arith::AndIOp::create(builder, number, builder.size(size - 1, 32));
  const Value high = arith::ShRUIOp::create(builder, number, builder.size(llvm::Log2_64(size), 32));
  return {{low, size}, {high, count / size}};
}

DynamicSweep::DynamicSweep(LaneBuilder& builder, llvm::ArrayRef<DynamicRun> runs, Worker worker,
                           std::int64_t lanes, std::int64_t depth)
    : lanes(lanes),
      depth(depth),
      runs_(llvm::map_to_vector<4>(runs, std::mem_fn(&DynamicRun::run))),
      worker_(worker.number),
      workers_(builder.size(worker.count, 32)),
      steps_(llvm::divideCeilSigned(item_count(runs_, lanes), worker.count)),
      rounds_(builder.size(llvm::divideCeilSigned(steps_, depth), 32)) {
  for (const DynamicRun& dynamic : runs) {
    const std::int64_t unit = &dynamic == &runs.back() ? lanes : 1;
    const auto in_items = [&](Value position) {
      return builder.createOrFold<arith::DivUIOp>(position, builder.integer(unit, 32));
    };
    Axis& axis = axes_.emplace_back();
    axis.first = in_items(dynamic.begin);
    axis.last = arith::SubIOp::create(builder, in_items(dynamic.end), builder.integer(1, 32));
    if (axes_.size() == 1) continue;
    // A GPU has no instruction that divides. This is exact below 2^31.
    const std::int64_t size = dynamic.run.size / unit;
    const unsigned shift = 31 + llvm::Log2_64_Ceil(size);
    axis.size = builder.size(size, 32);
    axis.multiplier = builder.size(llvm::divideCeilSigned(std::int64_t{1} << shift, size), 32);
    axis.shift = builder.size(shift, 32);
  }
}

Iteration DynamicSweep::enter(LaneBuilder& builder, Iteration outside, Value round,
                              std::int64_t step) const {
  const auto multiply_add = [&](Value a, Value b, Value c) {
    return builder.createOrFold<arith::AddIOp>(builder.createOrFold<arith::MulIOp>(a, b), c);
  };
  const auto wide = [&](Value n) {
    return arith::ExtUIOp::create(builder, builder.getI64Type(), n);
  };
  const Value turn = multiply_add(round, builder.integer(depth, 32), builder.integer(step, 32));
  Value rest = multiply_add(turn, workers_, worker_);

  // All the items that do not exist stand at one place, where their loads cost a warp one sector.
  Value exists = outside.run_time_mask();
  llvm::SmallVector<Value, 4> coordinates;
  for (const Axis& axis : llvm::reverse(axes_)) {
    Value offset = rest;
    if (axis.size) {
      const Value product = arith::MulIOp::create(builder, wide(rest), wide(axis.multiplier));
      rest = builder.resize(arith::ShRUIOp::create(builder, product, wide(axis.shift)), 32);
      offset =
          arith::SubIOp::create(builder, offset, arith::MulIOp::create(builder, rest, axis.size));
    }
    const Value at = builder.createOrFold<arith::AddIOp>(offset, axis.first);
    exists = builder.both(exists,
                          arith::CmpIOp::create(builder, arith::CmpIPredicate::sle, at, axis.last));
    coordinates.insert(coordinates.begin(), builder.select(exists, at, axis.last));
  }
  outside.set_mask(exists);
  enter_item(outside, runs_, lanes, coordinates);
  return outside;
}

}  // namespace braze::codegen::cuda
