#include "codegen/in_order.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include "codegen/math/cast.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen {
namespace {

using math::Lanes;
using mlir::Value;

class RowPass {
 public:
  RowPass(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
          const Iteration& row, const OwnElements& elements)
      : builder_(builder),
        arithmetic_(arithmetic),
        row_(row),
        elements_(elements),
        element_(ir::element_of(stage.getResult())),
        last_axis_(stage.getShape().size() - 1),
        length_(index(builder.size(stage.getShape().back()))) {}

  void scan(ir::StageOp stage) {
    const auto step = [&](Value position, const Values& total) {
      const ScanStep next =
          scan_step(builder_, arithmetic_, stage, total.front(), elements_.load(at(position)));
      elements_.store(at(position), next.element);
      return Values{next.total};
    };
    const Values first = step(builder_.integer(0), {nullptr});
    loop(builder_.integer(1), length_.value(), first, step);
  }

  /// A merge sort from the bottom up, back and forth between the row's two copies. No branch
  /// depends on a key, so its time depends on the length alone.
  void sort() {
    const Lanes passes =
        64 - index(mlir::math::CountLeadingZerosOp::create(builder_, (length_ - 1).value()));
    loop(builder_.integer(0), passes.value(), {}, [&](Value pass, const Values& none) {
      const Lanes run = 1 << index(pass);
      // The last pass writes the first copy.
      const Lanes from = (passes - index(pass)) & 1;
      const auto merge_runs = [&](Value begin, const Values&) {
        merge(from, index(begin), inside(index(begin) + run), inside(index(begin) + run + run));
        return none;
      };
      loop(builder_.integer(0), length_.value(), {}, merge_runs, (run + run).value());
      return none;
    });
  }

 private:
  /// Each step waits for the loads of the last, so two run at once: one takes the least key that is
  /// left, and the other the greatest.
  void merge(const Lanes& from, const Lanes& begin, const Lanes& middle, const Lanes& end) {
    const Lanes last = end - 1;
    const auto key = [&](const Lanes& position) { return load(at(position.value(), from)); };
    // Gives -1 if it takes `left`, and else 0. A select would become a branch, which the processor
    // cannot predict.
    const auto put = [&](const Lanes& place, const Lanes& takes_left, const Lanes& left,
                         const Lanes& right) {
      const Lanes mask = -takes_left.to(place.element());
      elements_.store(at(place.value(), from ^ 1),
                      (right ^ ((left ^ right) & mask.as(element_))).value());
      return mask;
    };
    const auto take_two = [&](Value place, const Values& next) -> Values {
      const Lanes i = index(next[0]);
      const Lanes j = index(next[1]);
      const Lanes k = index(next[2]);
      const Lanes l = index(next[3]);
      const Lanes a = key(i);
      const Lanes b = key(select(j < end, j, last));
      const Lanes c = key(select(k < begin, begin, k));
      const Lanes d = key(l);
      const Lanes front = put(index(place), (j >= end) | ((i < middle) & (a <= b)), a, b);
      const Lanes back =
          put(last + begin - index(place), (l < middle) | ((k >= begin) & (d < c)), c, d);
      return {(i - front).value(), (j + front + 1).value(), (k + back).value(),
              (l - back - 1).value()};
    };
    loop(begin.value(), ((begin + end + 1) >> 1).value(),
         {begin.value(), middle.value(), (middle - 1).value(), last.value()}, take_two);
  }

  void loop(Value begin, Value end, const Values& carried, LaneBuilder::Step body,
            Value stride = {}) {
    builder_.loop(begin, end, carried, body, stride);
    builder_.tag(in_order_tag);
  }

  Lanes index(Value value) const {
    return {{&builder_, arithmetic_}, value, builder_.getI64Type()};
  }
  Lanes inside(const Lanes& position) const {
    return select(position < length_, position, length_);
  }
  Lanes load(const Iteration& place) const { return length_.with(elements_.load(place), element_); }

  Iteration at(Value position, const std::optional<Lanes>& copy = {}) const {
    Iteration place = row_;
    place.bind(last_axis_, position);
    if (copy) place.bind(last_axis_ - 1, copy->value());
    return place;
  }

  LaneBuilder& builder_;
  Arithmetic arithmetic_;
  const Iteration& row_;
  const OwnElements& elements_;
  mlir::Type element_;
  unsigned last_axis_;
  Lanes length_;
};

}  // namespace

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

void emit_row_pass(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                   const Iteration& row, const OwnElements& elements) {
  RowPass pass(builder, arithmetic, stage, row, elements);
  stage.getScans() ? pass.scan(stage) : pass.sort();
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
