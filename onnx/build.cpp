// Builds a network's graph for one signature. Whatever decides a shape is evaluated here, to
// numbers or to formulas over the dynamic axes, unless it depends on data. Then each call measures
// it.

#include <fmt/ranges.h>

#include <map>
#include <utility>

#include "errors.h"
#include "evaluate.h"
#include "network.h"
#include "operator.h"

namespace braze::importer {
namespace {

// Checks arguments against the declared inputs, and remembers what each symbol stands for.
class ArgumentChecker {
 public:
  void check(const OnnxModel::Input& input, const Value& argument) {
    if (argument.dtype() != input.dtype)
      refuse("is {}, but the model takes {}", to_string(argument.dtype()), to_string(input.dtype));
    if (!input.shape) return;

    const std::vector<OnnxModel::Dimension>& declared = *input.shape;
    const Dims shape = argument.shape();
    const auto matches = [](const OnnxModel::Dimension& axis, const Dim& length) {
      return !axis.length || *axis.length == length;
    };
    if (!std::ranges::equal(declared, shape, matches))
      refuse("has shape {}, but the model takes {}", examples_of(shape), print(declared));

    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      bind(declared[axis].symbol, shape[axis], input);
  }

 private:
  struct Binding {
    Dim length;
    std::string_view input;
  };

  static std::string print(const std::vector<OnnxModel::Dimension>& shape) {
    std::vector<std::string> axes;
    for (const auto& [length, symbol] : shape) {
      if (length) {
        axes.push_back(std::to_string(*length));
      } else {
        axes.push_back(symbol.empty() ? "?" : quote(symbol));
      }
    }
    return fmt::format("[{}]", fmt::join(axes, ", "));
  }

  void bind(const std::string& symbol, const Dim& length, const OnnxModel::Input& input) {
    if (symbol.empty()) return;
    const Binding& first = bindings_.emplace(symbol, Binding{length, input.name}).first->second;
    if (first.length == length) return;
    refuse("its shape makes {} {}, but that of input {} makes it {}", quote(symbol),
           length.example(), quote(first.input), first.length.example());
  }

  std::map<std::string_view, Binding> bindings_;
};

Expr unpacked(Graph& graph, const Tensor& bytes, const Shape& shape) {
  return reshape(slice(unpack_int4(Value{.known = bytes}.in(graph)), 0, 0, shape.elements()),
                 PerAxis(shape));
}

// An error of the graph API ends with the label, which would name the node a second time.
std::string_view without_label(std::string_view message, const Node& node) {
  const std::string label = fmt::format(" (at {})", quote(node.name));
  if (message.ends_with(label)) message.remove_suffix(label.size());
  return message;
}

bool is_stand_in(const Tensor& tensor) {
  return tensor.data() == nullptr && tensor.shape() == Tensor().shape() &&
         tensor.dtype() == Tensor().dtype();
}

class Builder {
 public:
  Builder(const Network& network, const Graph& graph) : network_(network), graph_(graph) {
    for (const Network::Output& output : network.outputs)
      output_listings_[network.value_names[output.value]] = 0;
  }
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() { graph_.set_label(""); }

  void bind(const std::vector<Expr>& inputs, const std::vector<Tensor>& statics) {
    auto next_input = inputs.begin();
    auto next_static = statics.begin();
    ArgumentChecker checker;
    for (const OnnxModel::Input& input : network_.inputs) {
      // A static argument that is too large comes as an expression, and as a stand-in without
      // memory.
      const Tensor* known = input.is_static && !statics.empty() ? &*next_static++ : nullptr;
      values_.push_back(known != nullptr && !is_stand_in(*known) ? Value{.known = *known}
                                                                 : Value{.expr = *next_input++});
      concerning("input " + quote(input.name), [&] { checker.check(input, values_.back()); });
    }
    for (const std::optional<Tensor>& initializer : network_.initializers)
      values_.push_back({.known = initializer});
    for (const auto& [id, shape] : network_.packed_shapes) {
      graph_.set_label(network_.value_names[id]);
      values_[id] = {.expr = unpacked(graph_, values_[id].known.value_or(Tensor()), shape),
                     .is_4_bit = true};
    }
    values_.resize(network_.value_names.size());
  }

  void add(const Node& node) {
    graph_.set_label(node.name);
    const bool is_on_host = measure_operands(node) && node.decides_shape && node.bodies.empty();
    std::vector<Value> results = is_on_host ? evaluate(node) : std::vector<Value>();
    if (results.empty()) results = node.op->translate(call_in_graph(node)).values;
    if (!node.bodies.empty() && results.size() < node.outputs.size())
      refuse("has {} outputs, but its graph gives {}", node.outputs.size(), results.size());
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (const ValueId output = node.outputs[i]) values_[*output] = results.at(i);
    }
  }

  void add_nodes(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      try {
        add(node);
      } catch (const UsageError& error) {
        refuse("{}: {}", describe(node), without_label(error.what(), node));
      }
    }
  }

  Expr value_of(const Network::Output& output) {
    const std::string& name = network_.value_names[output.value];
    graph_.set_label(name);
    Expr expr = in_graph(output.value);
    if (output.dtype && *output.dtype != expr.dtype()) {
      refuse("output {} is declared as {}, but computed as {}", quote(name),
             to_string(*output.dtype), to_string(expr.dtype()));
    }
    return expr;
  }

  void add(const Network::Output& output) {
    graph_.output(unused_output_name(network_.value_names[output.value]), value_of(output));
  }

 private:
  // A model may list one value as several outputs, but the outputs of a graph differ in name.
  std::string unused_output_name(const std::string& name) {
    int& listings = output_listings_[name];
    if (++listings == 1) return name;
    const auto numbered = [&] { return fmt::format("{}#{}", name, listings); };
    while (output_listings_.contains(numbered())) ++listings;
    return numbered();
  }

  Expr in_graph(std::size_t id) {
    Value& value = values_[id];
    return *(value.expr = value.in(graph_));
  }

  // A shape is often a concatenation of formulas and of data. Measuring only the data keeps the
  // formulas. Returns whether all the elements that the node reads are known.
  bool measure_operands(const Node& node) {
    bool are_known = true;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      const Slot::Use use = node.op->slot(i).use;
      if (!id || use == Slot::Use::type_only) continue;
      Value& value = values_[*id];
      const bool is_part_of_a_shape = node.decides_shape && node.op->name == "Concat" &&
                                      value.dtype() == DType::i64 && value.shape().size() == 1 &&
                                      value.shape()[0].example() <= max_rank;
      if (use == Slot::Use::fixed || use == Slot::Use::measured || is_part_of_a_shape)
        value.measure();
      are_known = are_known && value.known;
    }
    return are_known;
  }

  std::vector<Value> add_body(const Node& node, const Body& body,
                              const std::vector<Value>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) values_[body.inputs[i]] = inputs[i];
    add_nodes(body.nodes);
    graph_.set_label(node.name);
    std::vector<Value> outputs;
    outputs.reserve(body.outputs.size());
    for (const std::size_t id : body.outputs) outputs.push_back(values_[id]);
    return outputs;
  }

  template <class F>
  NodeContext make_call(const Node& node, const Graph& graph, const F& prepare) {
    std::vector<std::optional<Value>> inputs(node.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (!id) continue;
      prepare(inputs[i].emplace(values_[*id]), *id, node.op->slot(i).use);
    }
    return {node, graph, std::move(inputs),
            std::bind_front(&Builder::add_body, this, std::cref(node))};
  }

  NodeContext call_in_graph(const Node& node) {
    return make_call(node, graph_, [&](Value& input, std::size_t id, Slot::Use use) {
      if (use == Slot::Use::data) input.expr = in_graph(id);
    });
  }

  // A formula belongs to the model's graph, so `graph` gets only its current value. A data input
  // keeps its formulas beside that value, and the caller must either use them or pin them.
  NodeContext call_on_constants(const Node& node, Graph& graph) {
    return make_call(node, graph, [&](Value& input, std::size_t /*id*/, Slot::Use use) {
      if (use != Slot::Use::data && use != Slot::Use::type_only) input.pin();
      if (use == Slot::Use::data) input.expr = Value{.known = input.known}.in(graph);
    });
  }

  // The translation, into a graph that is thrown away, checks the operands and gives the types of
  // the results. So no shape rule is written twice. It gives nothing if they are too large.
  std::vector<Value> evaluate(const Node& node) {
    if (!scratch_) scratch_.emplace();
    scratch_->set_label(node.name);
    const NodeContext context = call_on_constants(node, *scratch_);
    std::vector<Value> results = node.op->translate(context).values;
    if (results.front().known) return results;
    for (const Value& result : results) {
      if (product_of(result.shape()) > Function::max_static_elements) return {};
    }
    const TensorType type{results.front().dtype(), examples_of(results.front().shape())};
    if (std::optional<Value> value = evaluate_formulas(node.op->name, context, type))
      return {*value};
    for (std::size_t i = 0; i < context.input_count(); ++i) {
      if (context.has(i) && node.op->slot(i).use == Slot::Use::data) Value(context.input(i)).pin();
    }
    if (std::optional<Tensor> value = evaluate_on_host(node.op->name, context, type))
      return {{.known = std::move(value)}};
    return compile_and_run(node);
  }

  std::vector<Value> compile_and_run(const Node& node) {
    Graph graph;
    graph.set_label(node.name);
    std::vector<Value> results = node.op->translate(call_on_constants(node, graph)).values;
    for (std::size_t i = 0; i < results.size(); ++i)
      graph.output(std::to_string(i), results[i].in(graph));
    const std::vector<Tensor> tensors = compile(graph, {.threads = 1}).call({});
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = {.known = tensors[i]};
    return results;
  }

  const Network& network_;
  Graph graph_;
  std::optional<Graph> scratch_;
  std::vector<Value> values_;
  /// For each of the model's output names, how many times it has been added to the graph.
  std::map<std::string, int> output_listings_;
};

}  // namespace

void build(const Network& network, Graph& graph, const std::vector<Expr>& inputs,
           const std::vector<Tensor>& statics) {
  Builder builder(network, graph);
  builder.bind(inputs, statics);
  builder.add_nodes(network.nodes);
  for (const Network::Output& output : network.outputs) builder.add(output);
}

std::vector<Expr> apply(const Network& network, const std::vector<Expr>& inputs) {
  if (inputs.empty() || inputs.size() != network.inputs.size())
    refuse("apply: got {} inputs; expected the model's {}, and at least one", inputs.size(),
           network.inputs.size());
  Builder builder(network, inputs.front().graph());
  builder.bind(inputs, {});
  builder.add_nodes(network.nodes);
  std::vector<Expr> outputs;
  outputs.reserve(network.outputs.size());
  for (const Network::Output& output : network.outputs) outputs.push_back(builder.value_of(output));
  return outputs;
}

}  // namespace braze::importer
