// If, Loop and Scan.

#include <algorithm>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

using Exprs = std::vector<Expr>;

std::vector<Value> branch(C c) { return c.build(c.dim(0) != 0 ? "then_branch" : "else_branch"); }

/// Builds the body. Its first `states` outputs are the next state.
LoopStep step_of(C c, const Exprs& inputs, std::size_t states) {
  LoopStep step;
  for (const Value& value : c.build("body", Outputs(inputs).values))
    (step.state.size() < states ? step.state : step.outputs).push_back(value.in(c.graph()));
  return step;
}

Exprs joined(Exprs a, const Exprs& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The number of a step is a scalar, but some exporters declare a vector.
Shape step_shape(C c) {
  const auto& inputs = c.body("body").declared_inputs;
  return !inputs.empty() && inputs[0].shape.size() == 1 ? Shape{1} : Shape{};
}

/// The stacked output of a loop that took no step. Its type and shape are those that the body
/// declares for its output `position`.
Expr empty_stack(C c, std::size_t position) {
  const auto& outputs = c.body("body").declared_outputs;
  if (position >= outputs.size()) refuse("its body has too few outputs");
  PerAxis shape = {0};
  for (const std::int64_t length : outputs[position].shape) shape.push_back(length);
  return c.graph().constant(0, outputs[position].dtype, shape);
}

Exprs rolled(C c, const Dim& most) {
  const Expr first = c.has(1) ? reshape(c[1], {}) : c.graph().constant(true, DType::boolean);
  const auto body = [&](const Exprs& state, const Expr& number) {
    Exprs inputs = joined({reshape(number, step_shape(c))}, state);
    // `loop_while` carries the condition as a scalar, but the body takes it in the node's shape.
    if (c.has(1) && c[1].rank() > 0) inputs[1] = reshape(inputs[1], example_shape(c[1]));
    LoopStep step = step_of(c, inputs, state.size());
    if (!step.state.empty()) step.state[0] = reshape(step.state[0], {});
    return step;
  };
  const Exprs initial = joined({first}, c.exprs(2));
  const LoopStep last = c.has(1) || !c.has(0) ? loop_while(body, initial, most)
                                              : loop(c.graph(), body, initial, most);
  return joined({last.state.begin() + 1, last.state.end()}, last.outputs);
}

/// Each step has its own operations, and so may have its own sizes and branches.
Exprs unrolled(C c, const Dim& most) {
  constexpr std::int64_t max_steps = 4096;
  Graph graph = c.graph();
  std::vector<Value> state = {c.has(1) ? c.input(1) : Value::of(DType::boolean, {}, {1})};
  for (std::size_t i = 2; i < c.input_count(); ++i) state.push_back(c.input(i));
  std::vector<Exprs> stacks(c.output_count() - std::min(c.output_count(), state.size() - 1));
  // A condition that depends on data is guessed until a call has measured it. Guessing true saves
  // building the graph again for each step, but builds all of them, so only a short loop does that.
  constexpr std::int64_t max_guessed_steps = 64;
  const auto goes_on = [&] {
    if (c.has(0) && !c.has(1)) return true;
    return (state[0].known
                ? state[0].elements().at(0)
                : symbolic::measure(state[0].in(graph), most <= max_guessed_steps ? 1 : 0)) != 0;
  };
  for (std::int64_t step = 0; step < most && goes_on(); ++step) {
    if (step == max_steps)
      refuse("its sizes or branches change from step to step; the limit for that is {} steps",
             max_steps);
    std::vector<Value> values = state;
    values.insert(values.begin(), Value::of(DType::i64, step_shape(c), {step}));
    values = c.build("body", values);
    if (values.size() < state.size() + stacks.size()) refuse("its body has too few outputs");
    std::copy_n(values.begin(), state.size(), state.begin());
    for (std::size_t i = 0; i < stacks.size(); ++i)
      stacks[i].push_back(values[state.size() + i].in(graph));
  }
  Exprs results;
  for (std::size_t i = 1; i < state.size(); ++i) results.push_back(state[i].in(graph));
  for (const Exprs& items : stacks)
    results.push_back(items.empty() ? empty_stack(c, results.size() + 1) : stack(items));
  return results;
}

Exprs repeat(C c) {
  const Dim most = c.has(0) ? c.dim(0) : INT64_MAX;
  try {
    return rolled(c, most);
  } catch (const UsageError&) {
    // The body may need to be built for each step. If it has a mistake, unrolling reports that too.
    if (c.has(0) && !c.has(1) && most > INT32_MAX) throw;
    return unrolled(c, most);
  }
}

/// The entry of a list that is an attribute, which is 0 if the list is absent.
std::int64_t entry(C c, std::string_view name, std::size_t i) {
  const auto* list = c.find<Integers>(name);
  if (list != nullptr && i >= list->size()) refuse("{} is too short", name);
  return list != nullptr ? (*list)[i] : 0;
}

/// `inputs` has the states, and then the sequences.
Exprs scan_over(C c, const Exprs& inputs, std::string_view directions) {
  const std::int64_t count = c.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    refuse("num_scan_inputs is {}, of {} inputs", count, inputs.size());
  Exprs sequences(inputs.end() - count, inputs.end());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = move_axis(sequences[i], entry(c, "scan_input_axes", i), 0);
    if (entry(c, directions, i) != 0) sequences[i] = flip(sequences[i], 0);
  }
  LoopStep last =
      scan([&](const Exprs& state,
               const Exprs& items) { return step_of(c, joined(state, items), state.size()); },
           {inputs.begin(), inputs.end() - count}, sequences);
  for (std::size_t i = 0; i < last.outputs.size(); ++i) {
    Expr& output = last.outputs[i];
    if (entry(c, "scan_output_directions", i) != 0) output = flip(output, 0);
    output = move_axis(output, 0, entry(c, "scan_output_axes", i));
  }
  return joined(last.state, last.outputs);
}

// In opset 8 every input has a batch axis in front.
Exprs scan_each_sample(C c) {
  if (c.has(0)) refuse("uses what braze lacks: sequence_lens");
  const auto sample = [&](const Exprs& /*state*/, const Exprs& inputs) {
    return LoopStep{{}, scan_over(c, inputs, "directions")};
  };
  return scan(sample, {}, c.exprs(1)).outputs;
}

}  // namespace

std::vector<Operator> control_operators() {
  const AttributeRule body{"body", Holds::graph};
  constexpr std::size_t any = Operator::any_number;
  // clang-format off
  return {
      {"If", 1, {measured}, {{"else_branch", Holds::graph}, {"then_branch", Holds::graph}}, branch,
       any},
      {"Loop", 1, {optional_measured, optional_data, any_data}, {body}, repeat, any},
      {"Scan", 8, {optional_data, repeated_data},
       {body, {"directions", Holds::integers}, {"num_scan_inputs"}}, scan_each_sample, any},
      {"Scan", 9, {repeated_data},
       {body, {"num_scan_inputs"}, {"scan_input_axes", Holds::integers},
        {"scan_input_directions", Holds::integers}, {"scan_output_axes", Holds::integers},
        {"scan_output_directions", Holds::integers}},
       [](C c) { return scan_over(c, c.exprs(), "scan_input_directions"); }, any},
  };
  // clang-format on
}

}  // namespace braze::importer
