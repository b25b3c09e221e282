// Loops, and values that become sizes. These only mark the graph, and frontend/segmenter.cpp cuts
// it.

#include <llvm/ADT/DenseSet.h>

#include "frontend/graph_builder.h"
#include "runtime/standalone/loop_limit.h"

namespace braze {

using namespace frontend;

namespace {

constexpr std::int64_t most_measured = 64;

/// Whether any of `values` depends on the state of a loop that is still being built, other than
/// `own`.
bool varies_in_a_loop(GraphBuilder& builder, mlir::ValueRange values, ir::LoopBeginOp own = {}) {
  llvm::SmallDenseSet<mlir::Operation*> open;
  for (auto begin : builder.getBlock()->getOps<ir::LoopBeginOp>()) open.insert(begin);
  for (auto end : builder.getBlock()->getOps<ir::LoopEndOp>()) open.erase(end.getBegin());
  open.erase(own);
  llvm::DenseSet<mlir::Operation*> seen;
  for (llvm::SmallVector<Value> left(values); !open.empty() && !left.empty();) {
    mlir::Operation* op = left.pop_back_val().getDefiningOp();
    if (open.contains(op)) return true;
    if (seen.insert(op).second) llvm::append_range(left, op->getOperands());
  }
  return false;
}

Dims measured(const char* name, const Operand& x, std::int64_t typical, std::int64_t most) {
  GraphBuilder builder(name, x);
  const Value given = builder.tensor(x, Elements::bits);
  const std::int64_t count = ir::element_count(given).fixed();
  if (count > most || (most == 1 && count == 0))
    builder.fail("the value has shape {}; expected {}", ir::describe(shape_of(given)),
                 most == 1 ? "one element" : "at most 64 elements");
  if (count == 0) return {};
  if (varies_in_a_loop(builder, given))
    builder.fail("a size or a branch inside a loop depends on that loop's data");
  const bool is_boolean = element_of(given).isInteger(1);
  const Value values = builder.reshape(
      is_boolean ? builder.cast(given, builder.getI64Type()) : builder.indices(x), {count});
  Extents symbols;
  Dims sizes;
  while (std::ssize(sizes) < count) {
    const auto [symbol, size] = builder.state().add_measured(
        "the value at " + builder.origin(), is_boolean && typical != 0 ? 1 : typical);
    symbols.push_back(symbol);
    sizes.push_back(builder.dim(size));
  }
  ir::MeasureOp::create(builder, values, symbols);
  return sizes;
}

class LoopBuilder {
 public:
  LoopBuilder(const char* name, const Graph& graph, std::source_location where)
      : name_(name), state_(GraphState::of(graph)), where_(where) {}

  LoopStep build(const LoopBody& body, const std::vector<Expr>& initial, const Dim& steps,
                 bool may_stop) {
    const auto [step, state] = begin(initial, steps, may_stop);
    return end(body(state, step), may_stop);
  }

 private:
  static std::vector<Expr> finish(GraphBuilder& builder, mlir::ValueRange values) {
    std::vector<Expr> exprs;
    for (const Value value : values) exprs.push_back(builder.finish(value));
    return exprs;
  }

  std::pair<Expr, std::vector<Expr>> begin(const std::vector<Expr>& initial, const Dim& steps,
                                           bool may_stop) {
    GraphBuilder builder(name_, state_, where_);
    constexpr std::int64_t limit = ir::LoopEndOp::most_steps;
    static_assert(limit == runtime::loop_step_limit);
    steps_ = builder.most(builder.size(steps), 0);
    if (steps_ > limit && !may_stop)
      builder.fail("{} steps are past the limit of 2^30", steps.example());
    steps_ = builder.least(steps_, limit);
    const auto values =
        llvm::map_to_vector(initial, [&](const Expr& x) { return builder.tensor(x); });
    if (may_stop &&
        (values.empty() || rank_of(values[0]) != 0 || !element_of(values[0]).isInteger(1)))
      builder.fail("the first state must be a bool of rank 0, which says whether to go on");
    begin_ = ir::LoopBeginOp::create(builder, ir::tensor_type({}, builder.getI64Type()),
                                     mlir::ValueRange(values).getTypes(), values);
    return {builder.finish(begin_.getStep()), finish(builder, begin_.getState())};
  }

  Value next_state(GraphBuilder& builder, std::size_t position, const Expr& given) {
    const Value before = begin_.getState()[position];
    const Value next = builder.tensor(given);
    if (element_of(next) != element_of(before) || shape_of(next) != shape_of(before)) {
      builder.fail("a step makes state {} {} {}, but it starts as {} {}", position,
                   ir::describe(element_of(next)), ir::describe(shape_of(next)),
                   ir::describe(element_of(before)), ir::describe(shape_of(before)));
    }
    return next;
  }

  LoopStep end(const LoopStep& step, bool may_stop) {
    GraphBuilder builder(name_, state_, where_);
    const std::size_t states = begin_.getState().size();
    if (step.state.size() != states)
      builder.fail("a step gives {} states; expected {}", step.state.size(), states);
    llvm::SmallVector<Value> values;
    for (const auto [i, x] : llvm::enumerate(step.state))
      values.push_back(next_state(builder, i, x));
    for (const Expr& x : step.outputs) {
      if (rank_of(values.emplace_back(builder.tensor(x))) == max_rank)
        builder.fail("a stacked output is past the limit of {} axes", max_rank);
    }
    const bool is_measured = may_stop && !step.outputs.empty();
    if (is_measured && (varies_in_a_loop(builder, values, begin_) ||
                        varies_in_a_loop(builder, begin_.getInitial())))
      builder.fail("the length of its outputs would depend on the data of a loop around it");
    const Size length =
        is_measured ? state_->add_measured("the steps of " + builder.origin(), 2).symbol : steps_;

    llvm::SmallVector<mlir::Type> types(begin_.getState().getTypes());
    for (const Value output : llvm::drop_begin(values, states)) {
      Extents shape = {length};
      llvm::append_range(shape, shape_of(output));
      types.push_back(ir::tensor_type(shape, element_of(output)));
    }
    auto op = ir::LoopEndOp::create(builder, types, begin_.getStep(), values, steps_, may_stop);
    return {finish(builder, op.getResults().take_front(states)), finish(builder, op.getStacks())};
  }

  const char* name_;
  std::shared_ptr<GraphState> state_;
  std::source_location where_;
  ir::LoopBeginOp begin_;
  Size steps_;
};

}  // namespace

Dim symbolic::measure(const Operand& x, std::int64_t typical) {
  return measured("measure", x, typical, 1).front();
}

Dims symbolic::measure_each(const Operand& x, std::int64_t typical) {
  return measured("measure_each", x, typical, most_measured);
}

LoopStep loop(const Graph& graph, const LoopBody& body, const std::vector<Expr>& initial,
              const Dim& steps, std::source_location where) {
  return LoopBuilder("loop", graph, where).build(body, initial, steps, /*may_stop=*/false);
}

LoopStep loop_while(const LoopBody& body, const std::vector<Expr>& initial, const Dim& max_steps,
                    std::source_location where) {
  if (initial.empty()) fail_at(where, "loop_while", "there is no state to say whether to go on");
  return LoopBuilder("loop_while", initial[0].graph(), where)
      .build(body, initial, max_steps, /*may_stop=*/true);
}

LoopStep scan(const ScanBody& body, const std::vector<Expr>& initial,
              const std::vector<Expr>& sequences, const ScanOptions& options,
              std::source_location where) {
  if (sequences.empty()) fail_at(where, "scan", "there is no sequence to step along");
  const Graph graph = sequences[0].graph();
  for (const Expr& sequence : sequences) {
    const Composition c("scan", graph, where);
    if (sequence.rank() == 0 || length_of(sequence, 0) != length_of(sequences[0], 0))
      c.fail("sequences of shapes {} and {} do not share a first axis", describe(sequences[0]),
             describe(sequence));
  }
  const Dim length = length_of(sequences[0], 0);
  const auto items_at = [&](const Expr& step) {
    const Composition c("scan", graph, where);
    const Expr position = options.reverse ? c.number(length - 1) - step : step;
    std::vector<Expr> items;
    items.reserve(sequences.size());
    // A step is never outside, but only a fill lets an empty sequence be read.
    const OutOfRange policy = length.example() == 0 ? OutOfRange::fill : OutOfRange::clamp;
    for (const Expr& sequence : sequences)
      items.push_back(gather(sequence, position, 0, {.out_of_range = policy}));
    return items;
  };
  LoopStep last = LoopBuilder("scan", graph, where)
                      .build([&](const std::vector<Expr>& state,
                                 const Expr& step) { return body(state, items_at(step)); },
                             initial, length, /*may_stop=*/false);
  for (Expr& output : last.outputs) output = options.reverse ? flip({output, where}, 0) : output;
  return last;
}

}  // namespace braze
