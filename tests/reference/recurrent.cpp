// Recurrent layers, one step at a time, by ONNX's formulas.
#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Arrays = std::vector<Array>;
/// The next state, from the last one and from each gate's product with the input and its weights
/// for the state.
using Cell = std::function<Arrays(const Arrays& state, const Arrays& given, const Arrays& own)>;

RecurrentResult run(const Array& x, const Array& w, const Array& r, bool reverse,
                    const Cell& cell) {
  const std::int64_t width = r.extent(1);
  const std::vector<std::int64_t> gates(r.extent(0) / width, width);
  const Array zeros = broadcast(Array::of(x.dtype(), {}, {0}), {x.extent(1), width});
  const auto step = [&](const Arrays& state, const Arrays& items) {
    const Arrays next =
        cell(state, split(matmul(items[0], transpose(w)), 1, gates), split(transpose(r), 1, gates));
    return LoopStep{.state = next, .outputs = {next[0]}};
  };
  const LoopStep last = scan(step, {zeros, zeros}, {x}, {.reverse = reverse});
  return {.outputs = last.outputs[0]};
}

}  // namespace

RecurrentResult rnn(const Array& x, const Array& w, const Array& r,
                    const RecurrentOptions& options) {
  return run(x, w, r, options.reverse, [](const auto& state, const auto& given, const auto& own) {
    return Arrays{tanh(given[0] + matmul(state[0], own[0]))};
  });
}

RecurrentResult gru(const Array& x, const Array& w, const Array& r,
                    const RecurrentOptions& options) {
  return run(x, w, r, options.reverse, [&](const auto& state, const auto& given, const auto& own) {
    const Array& h = state[0];
    const Array z = sigmoid(given[0] + matmul(h, own[0]));
    const Array reset = sigmoid(given[1] + matmul(h, own[1]));
    const Array kept =
        options.linear_before_reset ? reset * matmul(h, own[2]) : matmul(reset * h, own[2]);
    return Arrays{((1 - z) * tanh(given[2] + kept)) + (z * h)};
  });
}

RecurrentResult lstm(const Array& x, const Array& w, const Array& r,
                     const RecurrentOptions& options) {
  return run(x, w, r, options.reverse, [](const auto& state, const auto& given, const auto& own) {
    const auto gate = [&](int which) { return given[which] + matmul(state[0], own[which]); };
    const Array cell = (sigmoid(gate(2)) * state[1]) + (sigmoid(gate(0)) * tanh(gate(3)));
    return Arrays{sigmoid(gate(1)) * tanh(cell), cell};
  });
}

}  // namespace braze::reference
