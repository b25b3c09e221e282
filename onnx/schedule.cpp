// Decides in what order nodes are built, and which of them are evaluated while that happens.

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "errors.h"
#include "network.h"
#include "operator.h"

namespace braze::importer {
namespace {

// The position of the node that defines each value.
std::unordered_map<std::size_t, std::size_t> find_producers(const std::vector<Node>& nodes) {
  std::unordered_map<std::size_t, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const ValueId& output : nodes[i].outputs) {
      if (output) producers[*output] = i;
    }
  }
  return producers;
}

// A depth-first search, which keeps an order that is already right. It has its own stack, since a
// chain of nodes may be deeper than the thread's.
std::vector<std::size_t> find_order(const std::vector<Node>& nodes) {
  enum class State : std::uint8_t { unseen, open, done };
  struct Visit {
    std::size_t node = 0;
    std::size_t next_input = 0;
  };
  const auto producers = find_producers(nodes);
  std::vector<State> states(nodes.size(), State::unseen);
  std::vector<Visit> stack;
  const auto enter = [&](std::size_t node) {
    if (states[node] == State::open)
      refuse("has a cycle: {} depends on its own result", describe(nodes[node]));
    if (states[node] == State::done) return;
    states[node] = State::open;
    stack.push_back({.node = node});
  };

  std::vector<std::size_t> order;
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    enter(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      const Node& node = nodes[visit.node];
      const std::size_t next = visit.next_input++;
      if (next == node.inputs.size() + node.captures.size()) {
        states[visit.node] = State::done;
        order.push_back(visit.node);
        stack.pop_back();
      } else if (const ValueId input = next < node.inputs.size()
                                           ? node.inputs[next]
                                           : node.captures[next - node.inputs.size()]) {
        if (const auto producer = producers.find(*input); producer != producers.end())
          enter(producer->second);
      }
    }
  }
  return order;
}

void sort_nodes(std::vector<Node>& nodes) {
  std::vector<Node> sorted;
  for (const std::size_t position : find_order(nodes)) sorted.push_back(std::move(nodes[position]));
  nodes = std::move(sorted);
  for (Node& node : nodes) {
    for (auto& [name, body] : node.bodies) sort_nodes(body.nodes);
  }
}

// How much of a value is needed. Each level includes those before it.
enum class Need : std::uint8_t { nothing, in_graph, on_host };

class Scheduler {
 public:
  explicit Scheduler(Network& network)
      : network_(network), is_knowable_(network.value_names.size(), true) {}

  void run() {
    sort_nodes(network_.nodes);
    find_needs();
    const bool is_basic =
        std::ranges::all_of(network_.nodes, [](const Node& node) { return node.op->is_basic; });
    for (std::size_t i = 0; i < network_.inputs.size(); ++i)
      is_knowable_[i] = network_.inputs[i].is_static =
          needs_[i] == Need::on_host && (is_basic || is_a_shape(i));
    find_knowable(network_.nodes);
    find_needs();
  }

 private:
  bool is_a_shape(std::size_t value) const {
    return std::ranges::any_of(network_.nodes, [&](const Node& node) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const Slot::Use use = node.op->slot(i).use;
        if (node.inputs[i] == value && (use == Slot::Use::fixed || use == Slot::Use::either))
          return true;
      }
      return false;
    });
  }

  // A value is knowable if it depends on no data. A body's inputs may be, where it is unrolled.
  void find_knowable(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      bool is_knowable = true;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const ValueId input = node.inputs[i];
        if (input && node.op->slot(i).use == Slot::Use::data)
          is_knowable = is_knowable && is_knowable_[*input];
      }
      for (const auto& [name, body] : node.bodies) find_knowable(body.nodes);
      for (const ValueId& output : node.outputs) {
        if (output) is_knowable_[*output] = is_knowable;
      }
    }
  }

  void find_needs() {
    needs_.assign(network_.value_names.size(), Need::nothing);
    for (const Network::Output& output : network_.outputs) needs_[output.value] = Need::in_graph;
    find_needs(network_.nodes);
  }

  void need(ValueId value, Need level) {
    if (value) needs_[*value] = std::max(needs_[*value], level);
  }
  Need need_of(ValueId value) const { return value ? needs_[*value] : Need::nothing; }

  // Also drops the nodes that nothing needs.
  void find_needs(std::vector<Node>& nodes) {
    for (Node& node : nodes | std::views::reverse) {
      Need most = Need::nothing;
      bool is_knowable = true;
      for (const ValueId& output : node.outputs) {
        most = std::max(most, need_of(output));
        is_knowable = is_knowable && (!output || is_knowable_[*output]);
      }
      if (most == Need::nothing) {
        node.op = nullptr;
        continue;
      }
      node.decides_shape = most == Need::on_host && (is_knowable || node.op->name == "Concat");
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const Slot::Use use = node.op->slot(i).use;
        const bool is_on_host =
            use == Slot::Use::data ? node.decides_shape : use != Slot::Use::type_only;
        need(node.inputs[i], is_on_host ? Need::on_host : Need::in_graph);
      }
      for (auto& [name, body] : node.bodies) {
        // Only a branch gives its node's outputs as they are.
        for (std::size_t i = 0; i < body.outputs.size(); ++i) {
          need(body.outputs[i], Need::in_graph);
          if (body.inputs.empty() && i < node.outputs.size())
            need(body.outputs[i], need_of(node.outputs[i]));
        }
        find_needs(body.nodes);
      }
    }
    std::erase_if(nodes, [](const Node& node) { return node.op == nullptr; });
  }

  Network& network_;
  std::vector<bool> is_knowable_;
  std::vector<Need> needs_;
};

}  // namespace

void schedule(Network& network) { Scheduler(network).run(); }

}  // namespace braze::importer
