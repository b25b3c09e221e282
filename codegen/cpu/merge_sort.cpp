#include "codegen/cpu/merge_sort.h"

namespace braze::codegen::cpu {
namespace {

using math::Lanes;
using mlir::Value;

/// Merges the runs `[begin, middle)` and `[middle, end)` of the copy `from` into the other copy.
/// Each step of a merge waits for the loads of the step before, so two merges run at once: one
/// takes the least key that is left, and the other the greatest.
void merge(LaneBuilder& builder, const MergePasses& passes, const Iteration& row, const Lanes& from,
           const Lanes& begin, const Lanes& middle, const Lanes& end) {
  const Lanes last = end - 1;
  const auto key = [&](const Lanes& position) { return passes.load(row, from, position); };
  // Gives -1 if it takes `left`, and else 0. A select would become a branch, which the processor
  // cannot predict.
  const auto put = [&](const Lanes& place, const Lanes& takes_left, const Lanes& left,
                       const Lanes& right) {
    const Lanes mask = -takes_left.to(place.element());
    passes.store(row, from ^ 1, place, right ^ ((left ^ right) & mask.as(left.element())));
    return mask;
  };
  const auto take_two = [&](Value step, const Values& next) -> Values {
    const Lanes place = passes.index(step);
    // The left and the right run have `i` and `j` at their fronts, and `k` and `l` at their backs.
    const Lanes i = passes.index(next[0]);
    const Lanes j = passes.index(next[1]);
    const Lanes k = passes.index(next[2]);
    const Lanes l = passes.index(next[3]);
    const Lanes a = key(i);
    const Lanes b = key(select(j < end, j, last));
    const Lanes c = key(select(k < begin, begin, k));
    const Lanes d = key(l);
    const Lanes front = put(place, (j >= end) | ((i < middle) & (a <= b)), a, b);
    const Lanes back = put(last + begin - place, (l < middle) | ((k >= begin) & (d < c)), c, d);
    return {(i - front).value(), (j + front + 1).value(), (k + back).value(),
            (l - back - 1).value()};
  };
  builder.loop(begin.value(), ((begin + end + 1) >> 1).value(),
               {begin.value(), middle.value(), (middle - 1).value(), last.value()}, take_two);
  builder.tag(in_order_tag);
}

}  // namespace

void emit_merge_sort(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                     const Iteration& row, const OwnElements& elements) {
  const MergePasses passes(builder, arithmetic, stage, elements, 64);
  const Lanes& length = passes.length();
  const auto inside = [&](const Lanes& position) {
    return select(position < length, position, length);
  };
  builder.for_each(builder.integer(0), passes.count().value(), [&](Value pass) {
    const Lanes run = 1 << passes.index(pass);
    const Lanes from = passes.source(passes.index(pass));
    const auto merge_runs = [&](Value first) {
      const Lanes begin = passes.index(first);
      merge(builder, passes, row, from, begin, inside(begin + run), inside(begin + run + run));
    };
    builder.for_each(builder.integer(0), length.value(), merge_runs, (run + run).value());
    builder.tag(in_order_tag);
  });
  builder.tag(in_order_tag);
}

}  // namespace braze::codegen::cpu
