#include "frontend/ports.h"

#include "runtime/fail.h"

namespace braze::frontend {

using runtime::Port;

std::vector<std::int64_t> evaluate(const runtime::Formulas& formulas,
                                   std::span<const std::int64_t> symbols) {
  std::vector<std::int64_t> values = runtime::first_values(symbols);
  if (const auto failure = formulas.evaluate(values))
    fail("run: the graph does not hold for these sizes: {}", formulas.describe(*failure, values));
  return values;
}

void refuse_unbound_symbol(const char* operation, const std::string& symbol) {
  fail("{}: the symbol {} is not an extent of any input, so no call could give it a value",
       operation, symbol);
}

std::vector<Layout> dense_layouts(const std::vector<Port>& ports, runtime::Values values) {
  std::vector<Layout> layouts;
  layouts.reserve(ports.size());
  for (const Port& port : ports) layouts.push_back(Layout::dense(port.shape_at(values)));
  return layouts;
}

std::vector<Layout> default_layouts(const std::vector<Port>& ports, runtime::Values values,
                                    const std::vector<Layout>& given, const char* kind) {
  if (given.empty()) return dense_layouts(ports, values);
  if (given.size() != ports.size()) {
    fail("compile: {0}_layouts has {1} entries; expected none, or one for each of the {2} {0}s",
         kind, given.size(), ports.size());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!ports[i].has_shape(given[i].shape(), values)) {
      fail("compile: {0}_layouts[{1}] has shape {2}, but {0} {3} has shape {4}", kind, i,
           given[i].shape(), quote(ports[i].name), ports[i].shape_at(values));
    }
  }
  return given;
}

Tensor allocate_result(const Port& port, const Layout& layout, Device device) {
  const bool has_gaps = port.partly_written || layout.span() != layout.shape().elements();
  return has_gaps ? Tensor(port.dtype, layout, device)
                  : Tensor::uninitialized(port.dtype, layout, device);
}

}  // namespace braze::frontend
