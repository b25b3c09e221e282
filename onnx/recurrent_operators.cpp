// RNN, GRU and LSTM, and the running sums.

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

using Layer = RecurrentResult (*)(const Operand&, const Operand&, const Operand&,
                                  const RecurrentOptions&);
using Activation = std::function<Expr(const Expr&)>;

struct Formula {
  Expr (*apply)(const Expr& x, double alpha, double beta);
  /// The defaults of the parameters that it takes.
  std::vector<double> parameters = {};
};

std::map<std::string_view, Formula> formulas() {
  using X = const Expr&;
  return {
      {"Affine", {[](X x, double a, double b) { return (x * a) + b; }, {1, 0}}},
      {"Elu", {[](X x, double a, double) { return elu(x, a); }, {1}}},
      {"HardSigmoid", {[](X x, double a, double b) { return hard_sigmoid(x, a, b); }, {0.2, 0.5}}},
      {"LeakyRelu", {[](X x, double a, double) { return leaky_relu(x, a); }, {0.01}}},
      {"Relu", {[](X x, double, double) { return relu(x); }}},
      {"ScaledTanh", {[](X x, double a, double b) { return tanh(x * b) * a; }, {1, 1}}},
      {"Sigmoid", {[](X x, double, double) { return sigmoid(x); }}},
      {"Softplus", {[](X x, double, double) { return softplus(x); }}},
      {"Softsign", {[](X x, double, double) { return softsign(x); }}},
      {"Tanh", {[](X x, double, double) { return tanh(x); }}},
      {"ThresholdedRelu", {[](X x, double a, double) { return where(x > a, x, 0); }, {1}}}};
}

/// Each function that has parameters takes the next of each list.
std::vector<Activation> activations_of(C c) {
  std::vector<Activation> activations;
  const auto* names = c.find<std::vector<std::string>>("activations");
  const std::array lists = {c.find<std::vector<float>>("activation_alpha"),
                            c.find<std::vector<float>>("activation_beta")};
  std::array<std::size_t, 2> taken = {};
  for (const std::string& name : names != nullptr ? *names : std::vector<std::string>()) {
    auto [apply, parameters] = formulas().at(name);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (lists.at(i) != nullptr && taken.at(i) < lists.at(i)->size())
        parameters[i] = (*lists.at(i))[taken.at(i)++];
    }
    parameters.resize(2);
    activations.emplace_back(
        [apply, parameters](const Expr& x) { return apply(x, parameters[0], parameters[1]); });
  }
  return activations;
}

std::vector<Expr> recur(C c, Layer layer, int activation_count) {
  const std::string_view direction = c.word("direction", "forward");
  const int directions = direction == "bidirectional" ? 2 : 1;
  const bool is_batch_first = c.flag("layout");
  const auto swapped = [&](const Expr& x) { return is_batch_first ? transpose(x, 0, 1) : x; };
  if (length(c[2], -1) != c.integer("hidden_size", length(c[2], -1).example()))
    refuse("R has shape {}, which does not match hidden_size", to_string(example_shape(c[2])));
  const std::vector<Activation> activations = activations_of(c);
  if (!activations.empty() && std::ssize(activations) < directions * activation_count)
    refuse("has {} activations; expected {}", activations.size(), directions * activation_count);

  std::array<std::vector<Expr>, 3> results;
  for (int d = 0; d < directions; ++d) {
    const auto part = [&](std::size_t input, bool is_state = false) {
      const Expr both = is_state ? swapped(c[input]) : c[input];
      if (length(both, 0) != directions)
        refuse("input {} has shape {}, which does not match the direction {}", input,
               to_string(example_shape(c[input])), direction);
      return pick(both, 0, d);
    };
    const auto own = [&](std::size_t input, bool is_state = false) {
      return c.has(input) ? std::optional(part(input, is_state)) : std::nullopt;
    };
    RecurrentOptions options{.hidden = own(5, true),
                             .cell = own(6, true),
                             .lengths = c.optional(4),
                             .reverse = d == 1 || direction == "reverse",
                             .peepholes = own(7),
                             .input_forget = c.flag("input_forget"),
                             .linear_before_reset = c.flag("linear_before_reset")};
    if (const std::optional<Expr> biases = own(3)) {
      options.input_bias = pick(reshape(*biases, {2, -1}), 0, 0);
      options.recurrent_bias = pick(reshape(*biases, {2, -1}), 0, 1);
    }
    if (!activations.empty())
      std::copy_n(activations.begin() + (d * activation_count), activation_count,
                  std::back_inserter(options.activations));
    if (const auto* bound = c.find<float>("clip")) options.clip = *bound;
    const auto [outputs, hidden, cell] = layer(swapped(c[0]), part(1), part(2), options);
    results[0].push_back(outputs);
    results[1].push_back(hidden);
    results[2].push_back(c.wants_output(2) ? cell : hidden);
  }
  const Expr all = stack(results[0], 1);
  return {is_batch_first ? move_axis(all, 2, 0) : all, swapped(stack(results[1])),
          swapped(stack(results[2]))};
}

std::vector<AttributeRule> attributes(std::vector<AttributeRule> own) {
  AttributeRule activations{"activations", Holds::words};
  for (const auto& [name, formula] : formulas()) activations.choices.push_back(name);
  own.insert(own.end(), {activations,
                         {"activation_alpha", Holds::reals},
                         {"activation_beta", Holds::reals},
                         {"clip", Holds::real},
                         {"direction", Holds::word, {"forward", "reverse", "bidirectional"}},
                         {"hidden_size"},
                         {"layout"},
                         {"output_sequence"}});
  return own;
}

Operator running(std::string_view name, int since, decltype(&cumsum) function) {
  return {name, since, {data, fixed}, {{"exclusive"}, {"reverse"}}, [=](C c) {
            return function(c[0], c.dim(1).value(), {c.flag("exclusive"), c.flag("reverse")});
          }};
}

}  // namespace

std::vector<Operator> recurrent_operators() {
  const Slot some = optional_data;
  // clang-format off
  return {
      running("CumSum", 11, cumsum),
      running("CumProd", 26, cumprod),
      {"RNN", 1, {data, data, data, some, some, some}, attributes({}),
       [](C c) { return recur(c, rnn, 1); }, 2},
      {"GRU", 1, {data, data, data, some, some, some}, attributes({{"linear_before_reset"}}),
       [](C c) { return recur(c, gru, 2); }, 2},
      {"LSTM", 1, {data, data, data, some, some, some, some, some}, attributes({{"input_forget"}}),
       [](C c) { return recur(c, lstm, 3); }, 3},
  };
  // clang-format on
}

}  // namespace braze::importer
