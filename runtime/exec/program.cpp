#include "runtime/exec/program.h"

namespace braze::runtime {
namespace {

bool are_of_a_kind(const Layout& a, const Layout& b) {
  if (a.rank() != b.rank() || a.is_dense() != b.is_dense()) return false;
  if (a.is_dense()) return true;
  if (a.is_tiled() != b.is_tiled() || a.is_ragged() != b.is_ragged()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.tile(axis) != b.tile(axis) || a.is_ragged(axis) != b.is_ragged(axis) ||
        (a.tile(axis) > 1 && a.stride_in_tile(axis) != b.stride_in_tile(axis)) ||
        (a.is_ragged() && a.sample_stride(axis).has_value() != b.sample_stride(axis).has_value())) {
      return false;
    }
  }
  return true;
}

}  // namespace

Shape Port::shape_at(Values values) const {
  PerAxis shape;
  for (const Number extent : extents) shape.push_back(extent.at(values));
  return shape;
}

std::string Fault::message_at(Values values) const {
  return message_with([&](Number detail) { return std::to_string(detail.at(values)); });
}

std::string Fault::message_with(const std::function<std::string(Number)>& spell) const {
  std::string text;
  auto detail = details.begin();
  for (const char c : message) {
    const bool is_detail = c == detail_mark && detail != details.end();
    text += is_detail ? spell(*detail++) : std::string{c};
  }
  return text;
}

bool Plan::suits(Layouts layouts) const {
  if (layouts.size() > inputs.size() + outputs.size()) return false;
  auto next = layouts.begin();
  for (const std::vector<Port>* ports : {&inputs, &outputs}) {
    for (const Port& port : *ports) {
      if (!(next == layouts.end() ? port.layout.is_dense() : are_of_a_kind(port.layout, **next++)))
        return false;
    }
  }
  return true;
}

std::optional<Formulas::Failure> Plan::evaluate(Layouts layouts,
                                                std::vector<std::int64_t>& values) const {
  for (const Layout* layout : layouts) {
    if (layout->is_dense()) continue;
    for (int axis = 0; axis < layout->rank(); ++axis) values.push_back(layout->stride(axis));
  }
  return formulas.evaluate(values);
}

}  // namespace braze::runtime
