#include "operator.h"

#include <algorithm>
#include <map>
#include <utility>

#include "errors.h"

namespace braze::importer {
namespace {

// By name, and then by opset.
using Table = std::map<std::pair<std::string_view, std::int64_t>, Operator>;

Table make_table() {
  Table table;
  for (const auto part : {elementwise_operators, view_operators, spatial_operators,
                          resize_operators, reduction_operators}) {
    for (const Operator& op : part()) (table[{op.name, op.since}] = op).is_basic = true;
  }
  for (const auto part :
       {attention_operators, audio_operators, control_operators, decoder_operators,
        product_operators, quantization_operators, random_operators, recurrent_operators,
        sampling_operators, selection_operators, update_operators}) {
    for (const Operator& op : part()) table[{op.name, op.since}] = op;
  }
  return table;
}

}  // namespace

Slot Operator::slot(std::size_t position) const {
  return inputs[std::min(position, inputs.size() - 1)];
}

const Operator* find_operator(std::string_view name, std::int64_t opset) {
  static const Table table = make_table();
  const auto later = table.upper_bound({name, opset});
  if (later == table.begin()) return nullptr;
  const Operator& op = std::prev(later)->second;
  return op.name == name ? &op : nullptr;
}

std::string describe(const Node& node) {
  return fmt::format("{} node {}", node.op->name, quote(node.name));
}

}  // namespace braze::importer
