// Recurrent layers, as scans. Their formulas, and the order of their gates, are ONNX's.
//
// `x` is `[steps, batch, inputs]`. With `G` gates of width `H`, the input weights `w` are
// `[G * H, inputs]` and the recurrent weights `r` are `[G * H, H]`.
#pragma once

#include <braze/graph.h>

#include <functional>
#include <optional>
#include <vector>

namespace braze {

/// The optional operands and the variants of `rnn`, `gru` and `lstm`.
struct RecurrentOptions {
  /// These are `[G * H]` each, and are added to the products with `w` and with `r`.
  std::optional<Expr> input_bias = {};
  std::optional<Expr> recurrent_bias = {};
  /// The state before the first step, as `[batch, H]`, by default zero. Only an LSTM has a cell.
  std::optional<Expr> hidden = {};
  std::optional<Expr> cell = {};
  /// How many steps each sample has. Past those, its state stays and its outputs are zero.
  std::optional<Expr> lengths = {};
  bool reverse = false;
  /// These replace the first of the layer's activations, which its function lists.
  std::vector<std::function<Expr(const Expr&)>> activations = {};
  /// A bound on the magnitude of what goes into a gate's activation.
  std::optional<double> clip = {};
  /// For an LSTM: `[3 * H]` weights of the cell, for the input, output and forget gates.
  std::optional<Expr> peepholes = {};
  /// For an LSTM: whether the forget gate is one minus the input gate.
  bool input_forget = false;
  /// For a GRU: whether the reset gate applies after the product with `r`, as in PyTorch.
  bool linear_before_reset = false;
};

/// The results of a recurrent layer.
struct RecurrentResult {
  /// The hidden state after each step, as `[steps, batch, H]`.
  Expr outputs;
  /// The last state. Only an LSTM has a cell.
  Expr hidden;
  Expr cell;
};

/// One gate. Its activation is `tanh`.
BRAZE_API RecurrentResult rnn(const Operand& x, const Operand& w, const Operand& r,
                              const RecurrentOptions& options = {});
/// The update, reset and candidate gates. The activations are `sigmoid` and, for the last, `tanh`.
BRAZE_API RecurrentResult gru(const Operand& x, const Operand& w, const Operand& r,
                              const RecurrentOptions& options = {});
/// The input, output, forget and candidate gates. The activations are `sigmoid`, `tanh` for the
/// candidate, and `tanh` for the cell.
BRAZE_API RecurrentResult lstm(const Operand& x, const Operand& w, const Operand& r,
                               const RecurrentOptions& options = {});

}  // namespace braze
