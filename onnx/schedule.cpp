// Decides in what order nodes are built, and which of them are evaluated while that happens.

#include <algorithm>
#include <utility>

#include "errors.h"
#include "network.h"
#include "operator.h"

namespace braze::importer {
namespace {

// The position of the node that defines each value, if one does.
std::vector<std::optional<std::size_t>> find_producers(const Network& network) {
  std::vector<std::optional<std::size_t>> producers(network.value_names.size());
  for (std::size_t i = 0; i < network.nodes.size(); ++i) {
    for (const ValueId& output : network.nodes[i].outputs) {
      if (output) producers[*output] = i;
    }
  }
  return producers;
}

// A depth-first search, which keeps an order that is already right. It has its own stack, since a
// chain of nodes may be deeper than the thread's.
std::vector<std::size_t> sort_nodes(const Network& network) {
  enum class State : std::uint8_t { unseen, open, done };
  struct Visit {
    std::size_t node = 0;
    std::size_t next_input = 0;
  };
  const std::vector<std::optional<std::size_t>> producers = find_producers(network);
  std::vector<State> states(network.nodes.size(), State::unseen);
  std::vector<Visit> stack;
  const auto enter = [&](std::size_t node) {
    if (states[node] == State::open)
      refuse("has a cycle: {} depends on its own result", describe(network.nodes[node]));
    if (states[node] == State::done) return;
    states[node] = State::open;
    stack.push_back({.node = node});
  };

  std::vector<std::size_t> order;
  for (std::size_t root = 0; root < network.nodes.size(); ++root) {
    enter(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      const std::vector<ValueId>& inputs = network.nodes[visit.node].inputs;
      if (visit.next_input == inputs.size()) {
        states[visit.node] = State::done;
        order.push_back(visit.node);
        stack.pop_back();
      } else if (const ValueId input = inputs[visit.next_input++]) {
        if (const std::optional<std::size_t> producer = producers[*input]) enter(*producer);
      }
    }
  }
  return order;
}

// How much of a value is needed. Each level includes those before it.
enum class Need : std::uint8_t { nothing, in_graph, on_host };

Need need_of_results(const Node& node, const std::vector<Need>& needs) {
  Need most = Need::nothing;
  for (const ValueId& output : node.outputs) {
    if (output) most = std::max(most, needs[*output]);
  }
  return most;
}

Need need_of_input(Slot slot, Need results) {
  switch (slot.use) {
  case Slot::Use::fixed: return Need::on_host;
  case Slot::Use::type_only: return Need::in_graph;
  case Slot::Use::data: break;
  }
  return results;
}

}  // namespace

void schedule(Network& network) {
  std::vector<std::size_t> users_first = sort_nodes(network);
  std::ranges::reverse(users_first);

  std::vector<Need> needs(network.value_names.size(), Need::nothing);
  for (const Network::Output& output : network.outputs) needs[output.value] = Need::in_graph;
  std::vector<Node> kept;
  for (const std::size_t position : users_first) {
    Node& node = network.nodes[position];
    const Need need = need_of_results(node, needs);
    if (need == Need::nothing) continue;
    node.decides_shape = need == Need::on_host;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (const ValueId input = node.inputs[i])
        needs[*input] = std::max(needs[*input], need_of_input(node.op->slot(i), need));
    }
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  network.nodes = std::move(kept);

  for (std::size_t i = 0; i < network.inputs.size(); ++i)
    network.inputs[i].is_static = needs[i] == Need::on_host;
}

}  // namespace braze::importer
