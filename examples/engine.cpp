// braze inside an inference engine. The operations arrive as data, the memory is the engine's, and
// several threads serve requests whose batch size keeps changing.
#include <braze/braze.h>

#include <map>
#include <thread>

#include "check.h"

using namespace braze;

namespace {

constexpr std::int64_t features = 96;
constexpr std::int64_t max_batch = 12;

// As an engine would read it from a model's file.
struct Node {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  double parameter = 0;
};

struct Subgraph {
  std::vector<std::string> inputs;
  std::vector<Node> nodes;
  std::vector<std::string> outputs;
};

Expr translate(const Node& node, const std::vector<Expr>& x) {
  if (node.op == "add") return x.at(0) + x.at(1);
  if (node.op == "scale") return x.at(0) * node.parameter;
  if (node.op == "leaky_relu") return leaky_relu(x.at(0), node.parameter);
  if (node.op == "softmax") return softmax(x.at(0));
  if (node.op == "argmax") return argmax(x.at(0), -1);
  throw std::invalid_argument("unknown operation " + node.op);
}

// The builder runs once for each new set of shapes.
Function to_function(const Subgraph& subgraph) {
  std::vector<Function::Parameter> parameters;
  parameters.reserve(subgraph.inputs.size());
  for (const std::string& name : subgraph.inputs) parameters.push_back({.name = name});

  const auto build = [subgraph](Graph& graph, const std::vector<Expr>& inputs,
                                const std::vector<Tensor>& /*statics*/) {
    std::map<std::string, Expr> values;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[subgraph.inputs[i]] = inputs[i];
    for (const Node& node : subgraph.nodes) {
      std::vector<Expr> operands;
      operands.reserve(node.inputs.size());
      for (const std::string& name : node.inputs) operands.push_back(values.at(name));
      graph.set_label(node.name);
      values[node.name] = translate(node, operands);
    }
    for (const std::string& name : subgraph.outputs) graph.output(name, values.at(name));
  };
  // The engine has a thread for each request, so a call stays on its own.
  return {parameters, build, {.threads = 1}};
}

// One thread's requests, in buffers that it allocates once, for the largest batch.
void serve(const Function& head, const std::vector<float>& bias, int thread) {
  std::vector<float> logits(max_batch * features);
  std::vector<float> probabilities(max_batch * features);
  std::vector<std::int64_t> labels(max_batch);
  for (int request = 0; request < 200; ++request) {
    const std::int64_t batch = 1 + (((request * 5) + thread) % max_batch);
    const auto winner = [&](std::int64_t row) { return (request + (row * 7)) % features; };
    for (std::int64_t i = 0; i < batch * features; ++i)
      logits[i] = (i % features == winner(i / features) ? 8.0F : -10.0F) - bias[i % features];

    head.run({View(logits, {batch, features}), View(bias, {features})},
             {MutableView(probabilities, {batch, features}), MutableView(labels, {batch})});

    const double expected = std::exp(4.0) / (std::exp(4.0) + ((features - 1) * std::exp(-0.5)));
    for (std::int64_t row = 0; row < batch; ++row) {
      check(labels[row], winner(row));
      check(probabilities[(row * features) + winner(row)], expected, 1e-5);
    }
  }
}

}  // namespace

int main() {
  const Function head = to_function({.inputs = {"logits", "bias"},
                                     .nodes = {{"biased", "add", {"logits", "bias"}},
                                               {"active", "leaky_relu", {"biased"}, 0.1},
                                               {"cooled", "scale", {"active"}, 0.5},
                                               {"probabilities", "softmax", {"cooled"}},
                                               {"labels", "argmax", {"cooled"}}},
                                     .outputs = {"probabilities", "labels"}});

  // Before any request, shapes alone compile the largest batch and say what to allocate for it.
  const Executable largest =
      head.prepare({{DType::f32, {max_batch, features}}, {DType::f32, {features}}});
  for (const TensorInfo& output : largest.outputs())
    std::cout << output.name << ": " << output.dtype << output.layout.shape() << '\n';

  std::vector<float> bias(features);
  for (std::int64_t i = 0; i < features; ++i) bias[i] = static_cast<float>(i % 4);
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i) threads[i] = std::jthread(serve, head, bias, i);
  }

  // Each batch size was built once, whichever threads met it first.
  const Metrics metrics = head.metrics();
  check(metrics.work.calls, 4 * 200);
  check(metrics.cache.misses, max_batch);
  std::cout << '\n' << metrics;
}
