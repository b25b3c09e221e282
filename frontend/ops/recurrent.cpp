// Recurrent layers. All steps' inputs are multiplied by their weights at once, before the scan.

#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

using Exprs = std::vector<Expr>;

Expr logistic(const Expr& x) { return sigmoid(x); }
Expr hyperbolic(const Expr& x) { return tanh(x); }

/// What sets the three kinds of layer apart, other than their formulas.
struct LayerKind {
  const char* name = nullptr;
  int gates = 1;
  std::size_t activations = 1;
  bool has_cell = false;
};

void check_options(const Composition& c, const LayerKind& kind, const RecurrentOptions& options) {
  if (options.clip && !(*options.clip >= 0))
    c.fail("clip is {}; expected a number that is not negative", *options.clip);
  if (options.activations.size() > kind.activations)
    c.fail("{} activations are given; expected at most {}", options.activations.size(),
           kind.activations);
  for (const auto& activation : options.activations) {
    if (!activation) c.fail("an activation is an empty function");
  }
  if (!kind.has_cell && (options.cell || options.peepholes))
    c.fail("cell and peepholes are for lstm");
}

class Layer {
 public:
  Layer(const LayerKind& kind, const Operand& x, const Operand& w, const Operand& r,
        const RecurrentOptions& options)
      : c_(kind.name, x),
        has_cell_(kind.has_cell),
        options_(options),
        x_(c_.tensor(x, ir::Elements::floats)),
        dtype_(x_.dtype()) {
    check_options(c_, kind, options);
    const int gates = kind.gates;
    const Expr input_weights = c_.convert(w, dtype_);
    const Expr own_weights = c_.convert(r, dtype_);
    if (x_.rank() != 3 || own_weights.rank() != 2 ||
        length_of(own_weights, 0) != gates * length_of(own_weights, 1) ||
        symbolic::shape(input_weights) != Dims{length_of(own_weights, 0), length_of(x_, 2)}) {
      c_.fail(
          "shapes {0}, {1} and {2} do not match; expected [steps, batch, inputs], [{3} * H, "
          "inputs] and [{3} * H, H]",
          describe(x_), describe(input_weights), describe(own_weights), gates);
    }
    width_ = length_of(own_weights, 1);
    r_ = transpose(widened(own_weights));
    inputs_ = matmul(widened(x_), transpose(widened(input_weights)));
    if (options.input_bias)
      inputs_ = inputs_ + given(options.input_bias, {gates * width_}, "input_bias");
    bias_ = given(options.recurrent_bias, {gates * width_}, "recurrent_bias");
  }

  /// An optional operand, which is zero if it is absent.
  Expr given(const std::optional<Expr>& operand, const Dims& shape, const char* role) const {
    if (!operand) return widened(c_.filled(0, dtype_, shape));
    if (symbolic::shape(*operand) != shape)
      c_.fail("{} has shape {}; expected {}", role, describe(*operand),
              describe(c_.filled(0, dtype_, shape)));
    return widened(c_.convert(*operand, dtype_));
  }

  const Dim& width() const { return width_; }
  Expr gates(const Expr& all, int first, int count = 1) const {
    return symbolic::slice(all, -1, first * width_, (first + count) * width_);
  }
  /// What `hidden` adds to some gates.
  Expr feedback(const Expr& hidden, int first, int count) const {
    const Expr product = matmul(hidden, gates(r_, first, count));
    return options_.recurrent_bias ? product + gates(bias_, first, count) : product;
  }
  Expr activate(std::size_t position, Expr (*usual)(const Expr&), const Expr& x,
                bool clips = true) const {
    const Expr bounded = options_.clip && clips ? clip(x, -*options_.clip, *options_.clip) : x;
    return position < options_.activations.size() ? options_.activations[position](bounded)
                                                  : usual(bounded);
  }

  /// `cell` takes the state and a step's share of the gates, and gives the next state.
  RecurrentResult run(const std::function<Exprs(const Exprs&, const Expr&)>& cell) const {
    const Dims shape = {length_of(x_, 1), width_};
    Exprs initial = {given(options_.hidden, shape, "hidden")};
    if (has_cell_) initial.push_back(given(options_.cell, shape, "cell"));
    Exprs sequences = {inputs_};
    if (const std::optional<Expr>& lengths = options_.lengths) {
      if (symbolic::shape(*lengths) != Dims{shape[0]})
        c_.fail("lengths has shape {}; expected [{}]", describe(*lengths), shape[0].example());
      const Expr counts = cast(c_.tensor(*lengths, ir::Elements::integers), DType::i64);
      sequences.push_back(
          with_trailing_axes(with_trailing_axes(c_.range(length_of(x_, 0)), 1) < counts, 1));
    }
    const auto step = [&](const Exprs& state, const Exprs& items) {
      Exprs next = cell(state, items[0]);
      if (!options_.lengths) return LoopStep{next, {next[0]}};
      const Expr output = where(items[1], next[0], 0);
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(items[1], next[i], state[i]);
      return LoopStep{next, {output}};
    };
    const LoopStep last = scan(step, initial, sequences, {.reverse = options_.reverse});
    return {as_type(last.outputs[0], dtype_), as_type(last.state[0], dtype_),
            has_cell_ ? as_type(last.state[1], dtype_) : Expr()};
  }

 private:
  Composition c_;
  bool has_cell_;
  const RecurrentOptions& options_;
  Expr x_;
  DType dtype_;
  Dim width_;
  Expr r_;
  Expr inputs_;
  Expr bias_;
};

}  // namespace

RecurrentResult rnn(const Operand& x, const Operand& w, const Operand& r,
                    const RecurrentOptions& options) {
  const Layer layer({.name = "rnn"}, x, w, r, options);
  return layer.run([&](const Exprs& state, const Expr& input) {
    return Exprs{layer.activate(0, hyperbolic, input + layer.feedback(state[0], 0, 1))};
  });
}

RecurrentResult gru(const Operand& x, const Operand& w, const Operand& r,
                    const RecurrentOptions& options) {
  const Layer layer({.name = "gru", .gates = 3, .activations = 2}, x, w, r, options);
  return layer.run([&](const Exprs& state, const Expr& input) {
    const Expr& hidden = state[0];
    const Expr feedback = layer.feedback(hidden, 0, options.linear_before_reset ? 3 : 2);
    const auto gate = [&](int which) {
      return layer.activate(0, logistic, layer.gates(input, which) + layer.gates(feedback, which));
    };
    const Expr update = gate(0);
    const Expr reset = gate(1);
    const Expr memory = options.linear_before_reset ? reset * layer.gates(feedback, 2)
                                                    : layer.feedback(reset * hidden, 2, 1);
    const Expr candidate = layer.activate(1, hyperbolic, layer.gates(input, 2) + memory);
    return Exprs{((1 - update) * candidate) + (update * hidden)};
  });
}

RecurrentResult lstm(const Operand& x, const Operand& w, const Operand& r,
                     const RecurrentOptions& options) {
  const Layer layer({.name = "lstm", .gates = 4, .activations = 3, .has_cell = true}, x, w, r,
                    options);
  const Expr peepholes = layer.given(options.peepholes, {3 * layer.width()}, "peepholes");
  return layer.run([&](const Exprs& state, const Expr& input) {
    const Expr all = input + layer.feedback(state[0], 0, 4);
    const auto gate = [&](int which, const Expr& cell) {
      const Expr own = layer.gates(all, which);
      return layer.activate(0, logistic,
                            options.peepholes ? own + (layer.gates(peepholes, which) * cell) : own);
    };
    const Expr admit = gate(0, state[1]);
    const Expr retain = options.input_forget ? 1 - admit : gate(2, state[1]);
    const Expr cell =
        (retain * state[1]) + (admit * layer.activate(1, hyperbolic, layer.gates(all, 3)));
    return Exprs{gate(1, cell) * layer.activate(2, hyperbolic, cell, /*clips=*/false), cell};
  });
}

}  // namespace braze
