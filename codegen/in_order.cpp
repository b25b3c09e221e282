#include "codegen/in_order.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <bit>

#include "codegen/math/cast.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen {
using math::Lanes;
using mlir::Value;

void for_each_in_order(LaneBuilder& builder, Iteration iteration, llvm::ArrayRef<Loop> loops,
                       AtPosition body) {
  if (loops.empty()) return body(iteration);
  const Loop& loop = loops.front();
  const Value begin = builder.resize(iteration.emit(builder, loop.begin), 64);
  const Value end = builder.resize(iteration.emit(builder, loop.end), 64);
  builder.for_each(begin, end, [&](Value index) {
    iteration.bind(loop.variable, index);
    for_each_in_order(builder, iteration, loops.drop_front(), body);
  });
  builder.tag(in_order_tag);
}

ScanStep scan_step(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                   Value total, Value term) {
  const mlir::Type element = ir::element_of(stage.getResult());
  const mlir::Type running = ir::running_type(element);
  Lanes next = cast(Lanes({&builder, arithmetic}, term, element), running);
  // The first term starts the total, since an identity would lose the sign of a zero.
  if (total) {
    next = next.with(emit_combine(builder, arithmetic, *stage.getScans(), running, total,
                                  next.value(), TermOrder::ascending)
                         .front());
  }
  return {.total = next.value(), .element = cast(next, element).value()};
}

void emit_scan(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
               const Iteration& row, const OwnElements& elements) {
  const auto at = [&](Value position) {
    Iteration place = row;
    place.bind(stage.getShape().size() - 1, position);
    return place;
  };
  // A vector with spare lanes reaches into the next short row, whose load would wait for the store
  // in spite of its mask. So such a result is stored a step late.
  const bool lags = !std::has_single_bit<std::uint64_t>(row.active());
  const auto step = [&](Value position, const Values& before) {
    const Value term = elements.load(at(position));
    if (lags && before.back()) {
      const Value previous = mlir::arith::SubIOp::create(builder, position, builder.integer(1));
      elements.store(at(previous), before.back());
    }
    const ScanStep next = scan_step(builder, arithmetic, stage, before.front(), term);
    if (!lags) elements.store(at(position), next.element);
    return Values{next.total, next.element};
  };
  const ir::Size& length = stage.getShape().back();
  const Values first = step(builder.integer(0), {nullptr, nullptr});
  const Values last = builder.loop(builder.integer(1), builder.size(length), first, step);
  builder.tag(in_order_tag);
  if (lags) elements.store(at(builder.size(length - 1)), last.back());
}

MergePasses::MergePasses(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                         const OwnElements& elements, unsigned bits)
    : elements_(elements),
      key_type_(ir::element_of(stage.getResult())),
      last_axis_(stage.getShape().size() - 1),
      length_({&builder, arithmetic}, builder.size(stage.getShape().back(), bits),
              builder.getIntegerType(bits)),
      count_(bits -
             index(mlir::math::CountLeadingZerosOp::create(builder, (length_ - 1).value()))) {}

Lanes MergePasses::load(const Iteration& row, const Lanes& copy, const Lanes& position) const {
  return length_.with(elements_.load(at(row, copy, position)), key_type_);
}

void MergePasses::store(const Iteration& row, const Lanes& copy, const Lanes& position,
                        const Lanes& key) const {
  elements_.store(at(row, copy, position), key.value());
}

Iteration MergePasses::at(Iteration row, const Lanes& copy, const Lanes& position) const {
  row.bind(last_axis_ - 1, copy.value());
  row.bind(last_axis_, position.value());
  return row;
}

llvm::SmallVector<Loop> take_whole_loops(ir::StageOp stage, llvm::SmallVector<Loop>& loops) {
  const auto is_whole = [axes = ir::whole_axes(stage)](const Loop& loop) {
    return llvm::is_contained(axes, loop.variable);
  };
  llvm::SmallVector<Loop> whole(llvm::make_filter_range(loops, is_whole));
  llvm::erase_if(loops, is_whole);
  return whole;
}

}  // namespace braze::codegen
